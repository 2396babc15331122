// `muster submit` and the commands around it, on real Ray and real MPI, with only the edit role.
import { randomBytes, createHash } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { configMaps, pods } from '../../src/api/core-kinds.ts';
import { attemptsOf } from '../../src/common/recovery/history.ts';
import { pathOf } from '../../src/kube/client.ts';
import { claimGpus } from '../../src/sandbox/gpus.ts';
import { rayJobs } from '../../src/workloads/ray/job/api.ts';
import { testBed, until } from '../support/cluster.ts';
import { userWith } from '../support/user-roles.ts';
import { folderWith } from '../support/files.ts';
import { RAY_IMAGE } from '../support/ray-image.ts';

const ODD_ARGS = [
  '$(HOME)',
  '$HOME',
  'a  b',
  "it's",
  '"q"',
  '`id`',
  ';',
  ':',
  '*',
  '',
  'é\\n',
  'two\nlines',
  '-x',
];
const ODD_NAME = `-odd $(name) 'é"\\\n${'long'.repeat(30)}.txt`;

const MODEL = 'def square(x):\n    return x * x\n\ndef broken():\n    raise ValueError("no such layer")\n';
const REPORT = `
import hashlib, json, os, sys
def report(**more):
    with open("weights.bin", "rb") as file:
        digest = hashlib.sha256(file.read()).hexdigest()
    names = sorted(name for name in os.listdir(".") if name != "__pycache__")
    print(json.dumps(dict(args=sys.argv[1:], files=names, digest=digest, note=os.environ["NOTE"], **more)))
`;
const ON_RAY = `${REPORT}
import ray
@ray.remote(num_gpus=1)
class Worker:
    def work(self, x):
        import model
        return os.uname().nodename, model.square(x)
workers = [Worker.remote() for _ in range(4)]
results = ray.get([worker.work.remote(x) for x, worker in enumerate(workers)])
report(hosts=len({host for host, _ in results}), total=sum(y for _, y in results))
`;
const ON_MPI = `${REPORT}
from mpi4py import MPI
import model
world = MPI.COMM_WORLD
results = world.gather((os.uname().nodename, model.square(world.rank)))
if world.rank == 0:
    report(hosts=len({host for host, _ in results}), total=sum(y for _, y in results))
`;
const FAILING = 'import model\nmodel.broken()\n';

async function editor() {
  const bed = await testBed();
  return { bed, user: await userWith(bed, 'edit') };
}

/** What the script reports of its arguments, files and variable must be what was given. */
async function expectIntact(user, script, weights, ...flags) {
  const folder = folderWith({
    'train.py': script,
    'model.py': MODEL,
    'weights.bin': weights,
    [ODD_NAME]: '',
    '.gitignore': '*.log\n',
    'old.log': '',
    '.env': 'TOKEN=1',
    '.git/HEAD': '',
  });
  const note = ODD_ARGS.join(' ');
  const args = ['submit', ...flags, '-e', `NOTE=${note}`, '--', 'python', 'train.py', ...ODD_ARGS];
  const { code, stdout, stderr } = await user.start(folder, ...args).result;
  expect(stderr).toMatch(/job\/train-\w{5} succeeded/);
  expect(code).toBe(0);
  expect(JSON.parse(stdout.split('\n').find((line) => line.startsWith('{')))).toEqual({
    args: ODD_ARGS,
    files: [ODD_NAME, '.gitignore', 'model.py', 'train.py', 'weights.bin'],
    digest: createHash('sha256').update(weights).digest('hex'),
    note,
    hosts: 4,
    total: 14,
  });
}

function expectTraceback({ code, stdout, stderr }) {
  expect(stdout).toMatch(/Traceback[^]*model\.py[^]*ValueError: no such layer/);
  expect(stderr).toMatch(/job\/\S+ failed/);
  expect(code).toBe(1);
}

describe.runIf(inject('realPods'))('muster submit', () => {
  test('runs two modules on four Ray workers with a GPU each', async () => {
    const { user } = await editor();
    await claimGpus(inject('kubeconfig'), 4);
    onTestFinished(() => claimGpus(inject('kubeconfig'), 0));
    await expectIntact(user, ON_RAY, randomBytes(100), '--workers', '4', '--gpus', '1');
  });

  test('runs 15 MiB on four MPI workers; a failing rank gives its traceback, and a rerun shares the code', async () => {
    const { bed, user } = await editor();
    await expectIntact(
      user,
      ON_MPI,
      randomBytes(15 * 2 ** 20),
      '--mpi',
      '--workers',
      '4',
      '--image',
      RAY_IMAGE,
    );
    await bed.kubectl('delete', 'mpijobs', '--all');

    const folder = folderWith({ 'train.py': FAILING, 'model.py': MODEL });
    expectTraceback(
      await user.start(folder, 'submit', '--mpi', '--name', 'bad', '--', 'python', 'train.py').result,
    );
    const again = user.start(undefined, 'rerun', 'bad');
    await again.said(/Submitted/);
    await bed.kubectl('delete', 'mpijob/bad');
    expectTraceback(await again.result);
    await bed.kubectl('delete', 'mpijobs', '--all');
    await until(async () => (await bed.list(configMaps, 'muster.dev/code')).length === 0);
  });

  test('a failing script on Ray gives its traceback, also once the pods are gone', async () => {
    const { bed, user } = await editor();
    const folder = folderWith({ 'train.py': FAILING, 'model.py': MODEL });
    const first = await user.start(folder, 'submit', '--name', 'bad', '--', 'python', 'train.py').result;
    expectTraceback(first);
    expect((await user.run('logs', 'bad')).stdout).toBe(first.stdout);
    expect(await user.run('wait', 'bad')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('no such layer'),
    });

    await bed.kubectl('delete', 'job/bad', '--cascade=foreground');
    const kept = await user.run('logs', 'bad');
    expect(kept.stderr).toContain("the job's history");
    expect(kept.stdout).toContain('ValueError: no such layer');
  });

  test('after Ctrl-C, the dashboard is served, and the job outlives the eviction of its head', async () => {
    const { bed, user } = await editor();
    const script =
      'import os, time\nn = os.environ["MUSTER_ATTEMPT"]\nprint("attempt", n)\ntime.sleep(600 if n == "1" else 0)\n';
    const spec = {
      shutdownAfterJobFinishes: true,
      rayClusterSpec: {
        rayVersion: '2.61.0',
        authOptions: { mode: 'token' },
        headGroupSpec: { template: { spec: { containers: [{ name: 'head', image: RAY_IMAGE }] } } },
      },
    };
    const folder = folderWith({
      'train.py': script,
      'job.json': { apiVersion: 'ray.io/v1', kind: 'RayJob', spec },
    });
    const submit = user.start(
      folder,
      'submit',
      '-f',
      'job.json',
      '--name',
      'long',
      '--memory',
      '2Gi',
      '--',
      'python',
      'train.py',
    );
    await until(() => submit.output.stdout.includes('attempt 1'));
    submit.child.kill('SIGINT');
    expect(await submit.result).toMatchObject({
      code: 130,
      stderr: expect.stringContaining('muster logs rayjob/long -f'),
    });

    const dashboard = user.start(undefined, 'dashboard', 'long', '--port', '0');
    const url = await until(() => dashboard.output.stdout.trim());
    const [{ submission_id: id }] = await (await fetch(`${url}api/jobs/`)).json();
    const page = await (await fetch(url)).text();
    const [, bundle] = /src="([^"]+\.js)"/.exec(page);
    expect((await (await fetch(new URL(bundle, url))).text()).length).toBeGreaterThan(100_000);
    const headers = {
      connection: 'Upgrade',
      upgrade: 'websocket',
      'sec-websocket-version': 13,
      'sec-websocket-key': randomBytes(16).toString('base64'),
    };
    const [, socket, first] = await once(
      request(`${url}api/jobs/${id}/logs/tail`, { headers }).end(),
      'upgrade',
      { signal: AbortSignal.timeout(30_000) },
    );
    let frames = String(first);
    socket.on('error', () => {}).on('data', (chunk) => (frames += chunk));
    await until(() => frames.includes('attempt 1'), 30_000);
    dashboard.child.kill('SIGINT');
    expect((await dashboard.result).code).toBe(0);

    const logs = user.start(undefined, 'logs', 'long', '-f');
    await until(() => logs.output.stdout.includes('attempt 1'));
    const [{ metadata }] = await bed.list(pods, 'ray.io/node-type=head');
    const eviction = {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name: metadata.name },
      deleteOptions: { gracePeriodSeconds: 1 },
    };
    await bed.client.text({
      method: 'POST',
      path: pathOf(pods, metadata, 'eviction'),
      body: JSON.stringify(eviction),
    });
    const waited = await user.run('wait', 'long');
    const { stdout, stderr } = await logs.result;
    expect(waited).toMatchObject({ code: 0, stdout: expect.stringMatching(/^rayjob\/long succeeded/) });
    expect(attemptsOf(await bed.get(rayJobs, 'long')).map(({ outcome }) => outcome)).toEqual([
      'disrupted',
      'succeeded',
    ]);
    expect(stdout).toBe('attempt 1\nattempt 2\n');
    expect(stderr).toContain('Attempt 1 was disrupted');
  });
});
