import { once } from 'node:events';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openDashboard } from '../../../src/manage/dashboard.ts';
import { jobClusterSpec, simulatedJob } from '../../support/ray-job.ts';
import { standInApi } from '../../support/stand-in-api.ts';

async function opened() {
  const rayClusterSpec = jobClusterSpec({
    rayVersion: '2.61.0',
    authOptions: { mode: 'token', secretName: 'key' },
  });
  const run = await simulatedJob({ rayClusterSpec });
  const secret = { kind: 'Secret', metadata: { name: 'key' }, data: { auth_token: btoa('sesame') } };
  const api = await standInApi([...run.store.all(), secret]);
  const seen = [];
  api.subresource = async (incoming, response) => {
    seen.push({ url: incoming.url, headers: incoming.headers, body: await buffer(incoming) });
    const prefix = incoming.url.slice(0, incoming.url.indexOf('/proxy') + '/proxy'.length);
    response.writeHead(200, { 'content-type': 'text/html' }).end(`<script src="${prefix}/main.js">`);
  };
  const dashboard = await openDashboard(api.snapshot, run.job, { port: 0 });
  onTestFinished(() => dashboard.close());
  async function send(path, headers = {}, body?) {
    const sent = request(dashboard.url, { path, headers, method: body ? 'PUT' : 'GET' }).end(body);
    const [response] = await once(sent, 'response');
    return { status: response.statusCode, text: String(await buffer(response)) };
  }
  return { run, api, dashboard, seen, send };
}

test("it passes a request on to the head with the token, and none of the API server's own headers", async () => {
  const { run, dashboard, seen, send } = await opened();
  const body = Buffer.from([0, 255, 128]);
  const answer = await send(
    '/api/x?y=1',
    { 'impersonate-user': 'admin', authorization: 'Bearer mine' },
    body,
  );
  expect(dashboard.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
  expect(answer).toEqual({ status: 200, text: '<script src="/main.js">' });
  expect(seen).toMatchObject([
    {
      url: `/api/v1/namespaces/ml/pods/${run.head.metadata.name}:8265/proxy/api/x?y=1`,
      body,
      headers: { 'x-ray-authorization': 'Bearer sesame' },
    },
  ]);
  expect(Object.keys(seen[0].headers).filter((name) => /^(impersonate|authorization)/.test(name))).toEqual(
    [],
  );
});

test('it refuses pages of other sites, and paths that leave the dashboard', async () => {
  const { seen, send } = await opened();
  const answers = await Promise.all([
    send('/', { host: 'other.example' }),
    send('/api/jobs/', { origin: 'http://other.example' }, 'x'),
    send('/api/jobs/', { 'sec-fetch-site': 'cross-site' }),
    send('/../../../secrets'),
    send('/%2e%2e/%2E%2E/secrets'),
  ]);
  expect(answers.map(({ status }) => status)).toEqual([403, 403, 403, 400, 400]);
  expect(seen).toEqual([]);
});

test('it follows the workload to its next head', async () => {
  const { run, api, seen, send } = await opened();
  const { head } = run;
  const others = run.store.all().filter(({ metadata }) => metadata.uid !== head.metadata.uid);
  api.set(others);
  await vi.waitFor(async () => expect((await send('/')).status).toBe(503), 10_000);
  const secret = { kind: 'Secret', metadata: { name: 'key' }, data: { auth_token: btoa('new') } };
  api.set([...others, secret, { ...head, metadata: { ...head.metadata, name: 'next', uid: 'next' } }]);
  await vi.waitFor(async () => expect((await send('/')).status).toBe(200), 10_000);
  expect(seen.at(-1)).toMatchObject({
    url: expect.stringContaining('/next:8265/'),
    headers: { 'x-ray-authorization': 'Bearer new' },
  });
});
