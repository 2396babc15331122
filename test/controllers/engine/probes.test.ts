import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { pods, secrets } from '../../../src/api/core-kinds.ts';
import { loopbackOf } from '../../../src/sandbox/addresses.ts';
import { until } from '../../support/cluster.ts';
import { flockBed } from '../../support/flock-bed.ts';
import { flock } from '../../support/flock.ts';

/** Starts a Flock of one pod, with a stand-in server at that pod's address, and has the operator ask it. */
async function flockWithServer(bed, name, handler) {
  await bed.create(flock(name, { size: 1 }));
  await bed.untilReady(name, 1);
  const [pod] = await bed.list(pods, `flock=${name}`);
  const server = createServer(handler);
  await once(server.listen(0, loopbackOf(pod.status.podIP)), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  await bed.edit(name, { ask: server.address().port });
}

const untilAnswer = (bed, name, pattern) =>
  until(async () => (await bed.statusOf(name)).answer?.match(pattern));

test.for([true, false])(
  'a pod is asked and told once, with its token (through the API server: %s)',
  async (useKubernetesProxy) => {
    const bed = await flockBed({ flags: { useKubernetesProxy } });
    let word = 'first';
    const told = [];
    await flockWithServer(bed, 'a', async (request, response) => {
      if (request.method === 'PUT') told.push((word = JSON.parse(await text(request))));
      response.end(word);
    });
    await untilAnswer(bed, 'a', /^first$/);
    await bed.edit('a', { tell: 'second' });
    await untilAnswer(bed, 'a', /^second$/);
    expect(told).toEqual(['second']);
    expect(bed.proxy.count('PUT', /\/proxy\/word$/)).toBe(Number(useKubernetesProxy));
  },
);

test('a pod that hangs, floods, redirects or echoes the token is reported and delays no other', async () => {
  const bed = await flockBed({ flags: { useKubernetesProxy: false } });
  const tokens = [];
  const flood = (response) => response.write(Buffer.alloc(2 ** 20), (error) => error || flood(response));
  await Promise.all([
    flockWithServer(bed, 'hung', () => {}),
    flockWithServer(bed, 'flood', (_, response) => flood(response)),
    flockWithServer(bed, 'moved', ({ url }, response) =>
      response.writeHead(302, { location: '/elsewhere' }).end(url),
    ),
    flockWithServer(bed, 'echo', ({ headers }, response) => {
      tokens.push(headers['x-token']);
      response.writeHead(500).end(headers['x-token']);
    }),
  ]);
  await untilAnswer(bed, 'flood', /^failed: the answer is longer than/);
  await untilAnswer(bed, 'moved', /^\/word$/);
  await untilAnswer(bed, 'echo', /^Bearer \[token\]$/);
  expect(tokens[0]).toBe(`Bearer ${atob((await bed.get(secrets, 'echo')).data.token)}`);
});
