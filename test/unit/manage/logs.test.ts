import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { forTerminal } from '../../../src/cli/jobs/screen.ts';
import { HISTORY } from '../../../src/common/recovery/history.ts';
import { Position } from '../../../src/manage/logs/container-log.ts';
import { readLogs } from '../../../src/manage/logs/read.ts';
import { simulatedJob } from '../../support/ray-job.ts';
import { expectAlways } from '../../support/seeded.ts';
import { standInApi } from '../../support/stand-in-api.ts';

const stamped = (milliseconds, text) =>
  `${new Date(1e12 + milliseconds).toISOString().replace('Z', '000000Z')} ${text}`;
/** As the kubelet filters. */
const since = (lines, time) =>
  lines.filter((line) => !time || Date.parse(line.split(' ')[0]) >= Date.parse(time));

test('wherever a stream breaks, each line is given once, even with equal or unordered times', () => {
  const steps = fc.array(fc.tuple(fc.constantFrom(0, 0, 400, 3000), fc.constantFrom(0, 0, -300)), {
    maxLength: 30,
  });
  const property = fc.property(steps, fc.array(fc.nat(30), { maxLength: 5 }), (gaps, cuts) => {
    let clock = 0;
    const lines = gaps.map(([gap, lag], index) => stamped((clock += gap) + lag, index));
    const position = new Position();
    const given = [...cuts, Infinity].flatMap((cut) =>
      since(lines, position.resume().sinceTime)
        .slice(0, cut)
        .flatMap((line) => position.take(line)?.text ?? []),
    );
    expect(given).toEqual(gaps.map((_, index) => String(index)));
  });
  return expectAlways(property, 300);
});

async function served(spec = {}) {
  const run = await simulatedJob(spec);
  run.raySays('RUNNING');
  const api = await standInApi(run.store.all());
  const entries = [];
  const read = (options = {}) =>
    readLogs(api.snapshot, run.job, options, (more) => void entries.push(...more));
  const texts = (type = 'line') => entries.filter((entry) => entry.type === type).map(({ text }) => text);
  return { run, api, entries, read, texts };
}

function endContainer({ store }, pod) {
  const containerStatuses = pod.status.containerStatuses.map((status) => ({
    ...status,
    state: { terminated: { exitCode: 0 } },
  }));
  store.patch(pod, { status: { containerStatuses } });
}

test("-f gives a job's own lines once through broken connections, and ends with the job", async () => {
  const { run, api, read, texts } = await served();
  const log = ["Job 'x' submitted successfully", 'one', 'two', 'three', 'no newline'].map((text, index) =>
    stamped(index * 900, text),
  );
  let requests = 0;
  api.subresource = (_, response, { searchParams }) => {
    const text = since(log, searchParams.get('sinceTime')).join('\n');
    if (++requests === 1) response.write(text.slice(0, text.indexOf('two') + 1), () => response.destroy());
    else if (requests === 2) response.writeHead(500).end();
    else response.end(text);
  };
  const reading = read({ follow: true });
  await vi.waitFor(() => expect(texts()).toEqual(['one', 'two', 'three']), 10_000);
  endContainer(run, run.submitterPod);
  run.ends('SUCCEEDED');
  api.set(run.store.all());
  await reading;
  expect(texts()).toEqual(['one', 'two', 'three', 'no newline']);
});

test('a second submitter repeats nothing', async () => {
  const { run, api, read, texts } = await served();
  const first = run.submitterPod;
  api.set([...run.store.all(), { ...first, metadata: { ...first.metadata, name: 'zz', uid: 'zz' } }]);
  api.subresource = (_, response, { pathname }) =>
    response.end(
      ['a', 'b', ...(pathname.includes('/zz/') ? ['c'] : [])].map((text) => `${stamped(0, text)}\n`).join(''),
    );
  await read();
  expect(texts()).toEqual(['a', 'b', 'c']);
});

test("a role's lines carry their pods' names, and a misspelt role is told", async () => {
  const { api, entries, read } = await served();
  api.subresource = (_, response) => response.end(`${stamped(0, 'hello')}\n`);
  await read({ role: 'work' });
  expect(entries).toMatchObject([
    { text: 'hello', pod: expect.stringContaining('-work-worker-'), isOneOfMany: true },
  ]);
  await expect(read({ role: 'wroker' })).rejects.toThrow('did you mean "worker"');
});

test('without a submitter, Ray is asked', async () => {
  const { run, api, read, texts } = await served({ submissionMode: 'HTTPMode' });
  api.subresource = (_, response, { pathname }) =>
    response.end(
      JSON.stringify({
        logs: pathname.endsWith(`/proxy/api/jobs/${run.status.jobId}/logs`) ? 'a\nb\nc' : '',
      }),
    );
  await read({ tail: 2 });
  expect(texts()).toEqual(['b', 'c']);
});

test.for(['K8sJobMode', 'HTTPMode'])(
  "in %s, Ray's echo of an entrypoint is left out with all of its lines",
  async (submissionMode) => {
    const entrypoint = "sh -c '\necho\n\ncat $0'\n";
    const { api, read, texts } = await served({ submissionMode, entrypoint });
    const logs = `Running entrypoint for job x: ${entrypoint}\necho\n`;
    const lines = logs.trimEnd().split('\n');
    const ofPod = lines.map((text, index) => `${stamped(index, text)}\n`).join('');
    api.subresource = (_, response, { pathname }) =>
      response.end(pathname.includes('/proxy/') ? JSON.stringify({ logs }) : ofPod);
    await read();
    expect(texts()).toEqual(['', 'echo']);
  },
);

test('once the pods are gone, it gives what history kept', async () => {
  const { run, api, read, texts } = await served();
  run.ends('FAILED');
  const attempt = (number) => ({
    number,
    endedAt: '',
    outcome: 'failed',
    logs: [{ pod: 'p', container: 'c', text: `of ${number}\n` }],
  });
  run.store.patch(run.job, {
    metadata: {
      annotations: HISTORY.write({ attempts: [attempt(1), attempt(2)], disruptions: 0, failures: 2 }),
    },
  });
  api.set([run.job]);
  await read();
  await read({ attempt: 1 });
  expect(texts()).toEqual(['of 2', 'of 1']);
  await expect(read({ attempt: 3 })).rejects.toThrow('it has logs of 1, 2');
});

test('a missing right is named', async () => {
  const { api, read } = await served();
  const message =
    'pods "p" is forbidden: User "u" cannot get resource "pods/log" in API group "" in the namespace "ml"';
  api.subresource = (_, response) => response.writeHead(403).end(JSON.stringify({ kind: 'Status', message }));
  await expect(read({ follow: true })).rejects.toThrow('you may not get pods/log in namespace ml');
});

test('on a terminal, output keeps its colours and progress bars, and controls nothing else', () => {
  expect(forTerminal('\u001b[31mred\u001b[2J\u001b]0;title\u0007\u202e')).toBe(
    '\u001b[31mred\\u202e\u001b[0m',
  );
  expect(forTerminal('1%\r2%\r', '[p] ')).toBe('[p] 1%\r[p] 2%');
});
