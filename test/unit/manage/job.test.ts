import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { plannersFor } from '../../../src/cli/commands/setup.ts';
import { checkJob, readJobFile } from '../../../src/manage/submit/check.ts';
import { selectFiles } from '../../../src/manage/submit/files.ts';
import { buildJob, checkCommand, doubtsAbout, stemFor } from '../../../src/manage/submit/job.ts';
import { codeOf } from '../../../src/manage/submit/stored-code.ts';
import { packageFile } from '../../../src/sandbox/paths.ts';
import { folderWith } from '../../support/files.ts';
import { jobClusterSpec, ON_SHARED, rayJob } from '../../support/ray-job.ts';

const planners = await plannersFor({}, {});
const code = [{ name: 'code-0', key: 'part-000' }];
const build = (request, base?) =>
  buildJob({ command: ['python', 'train.py'], image: 'ray:1', code, ...request }, 'train', base);
const demandOf = (job) => checkJob(job, undefined, planners).demand;
const ODD = ['$(HOME)', '$HOME', 'a  b', "it's", '"', '`id`', ';', ':', '*', '', 'two\nlines', ' '];
const PRINT = ['printf', '%s\\0', ...ODD];
const wordsIn = (output) => output.toString().split('\0').slice(0, -1);

test('without workers the head gets the GPUs, and with them only the workers do', () => {
  expect(demandOf(build({ gpus: 2 }))).toMatchObject({ pods: 2, gpus: 2 });
  const job = build({ workers: 4, gpus: 1, cpus: '8' });
  expect(demandOf(job)).toMatchObject({ pods: 6, gpus: 4, cpu: 33.5 });
  expect(job.metadata.annotations['muster.dev/disruption-retries']).toBe('10');
  const mpi = build({ mpi: true, workers: 3, gpus: 2 });
  expect([demandOf(mpi).gpus, mpi.spec.slotsPerWorker]).toEqual([6, 2]);
});

test("Ray's shell gives the command its words as they were typed", () => {
  expect(wordsIn(execFileSync('bash', ['-c', build({ command: PRINT }).spec.entrypoint]))).toEqual(ODD);
});

test("MPI's launcher does too, and has Open MPI pass on the variables that are not the pod's own", () => {
  const { command } = build({ mpi: true, command: PRINT }).spec.mpiReplicaSpecs.Launcher.template.spec
    .containers[0];
  const [program, ...args] = command.map((word) => word.replaceAll('$$', '$'));
  const standIn =
    '#!/bin/sh\n[ "$1" = --version ] && exec echo "Open MPI"\nwhile [ "$1" != /bin/sh ]; do printf "%s " "$1"; shift; done\nprintf "\\0"\nexec "$@"';
  const env = {
    PATH: `${folderWith({ mpirun: standIn })}:/usr/bin:/bin`,
    RATE: 'a\nFAKE=1',
    NVIDIA_VISIBLE_DEVICES: '',
  };
  const [flags, ...words] = wordsIn(execFileSync(program, args, { env }));
  expect(words).toEqual(ODD);
  expect(flags.match(/(?<=-x )\w+/g).sort()).toEqual(['PATH', 'RATE']);
});

test.each([{}, { mpi: true }])('what --dry-run prints can be given to -f, for the same job: %o', (kind) => {
  const request = {
    workers: 2,
    gpus: 1,
    env: { A: '1' },
    secret: ['s'],
    volume: [{ claim: 'c', path: '/c' }],
    imagePullSecret: 'p',
    ...kind,
  };
  const job = build(request);
  expect(build(request, job)).toEqual(job);
  expect(codeOf(build({ code: [{ name: 'other', key: 'part-000' }] }, job))).toBe('other');
  expect(JSON.stringify(build({ code: undefined }, job))).not.toMatch(/muster[-/](code|archive)/);
});

test('flags go on top of a manifest, and the rest of it stays', async () => {
  const file = await readJobFile(packageFile('examples/ray-job.yaml'), planners);
  const job = buildJob(
    { command: [], workers: 5, cpus: '2', retries: 3, pip: ['torch'] },
    'primes',
    file.job,
  );
  expect(job.spec).toMatchObject({
    entrypoint: 'python /job/primes.py',
    backoffLimit: 3,
    runtimeEnvYAML: 'pip:\n  - torch\n',
  });
  expect(job.spec.rayClusterSpec.workerGroupSpecs[0].rayStartParams).toEqual({
    'object-store-memory': '100000000',
  });
  expect(checkJob(job, file, planners)).toMatchObject({ demand: { pods: 7, cpu: 10.75 }, warnings: [] });
});

test("a manifest's mistake is told with its line", async () => {
  const text = 'apiVersion: ray.io/v1\nkind: RayJob\nspec:\n  rayClusterSpec: 3\n';
  await expect(readJobFile(join(folderWith({ f: text }), 'f'), planners)).rejects.toThrow(
    /f:4:\d+: spec\.rayClusterSpec: /,
  );
});

const [group] = jobClusterSpec().workerGroupSpecs;
const twoGroups = rayJob({
  rayClusterSpec: jobClusterSpec({ workerGroupSpecs: [group, { ...group, groupName: 'b' }] }),
});

test.each([
  [{ command: [] }, undefined, 'say what to run'],
  [{ mpi: true, image: undefined }, undefined, '--mpi needs an --image'],
  [{ mpi: true, workers: 0 }, undefined, 'needs workers'],
  [{ mpi: true, pip: ['x'] }, undefined, '--pip is for a Ray job'],
  [{ slots: 2 }, undefined, '--slots is for an MPI job'],
  [{ mpi: true }, rayJob(), '--mpi does not fit'],
  [{ gpus: 1 }, twoGroups, 'the manifest has work, b'],
  [{}, rayJob(ON_SHARED), '--image cannot apply'],
  [{ image: undefined }, rayJob(ON_SHARED), 'the folder cannot be shipped'],
])('no flag is ignored: %o', (request, base, message) => {
  expect(() => build(request, base)).toThrow(message);
});

test('a command that could not start is refused, and one that would leave the workers idle is doubted', () => {
  const selection = selectFiles(
    folderWith({ 'train.py': 'import torch', 'old.py': '', '.gitignore': 'old.py' }),
  );
  const check =
    (...command) =>
    () =>
      checkCommand(command, selection);
  expect(check('python', '-u', './train.py')).not.toThrow();
  expect(check('python', '/app/other.py')).not.toThrow();
  expect(check('python', 'trian.py')).toThrow('did you mean "train.py"');
  expect(check('python', 'old.py')).toThrow('add --include old.py');
  expect(check('a && b')).toThrow("-- sh -c 'a && b'");
  expect(check('A=1', 'python')).toThrow('--env A=VALUE');
  const request = { command: ['python', 'train.py'], workers: 2 };
  expect([...doubtsAbout(build(request), request, selection)]).toEqual([
    expect.stringContaining('may stay idle'),
  ]);
  expect([
    ...doubtsAbout(build(request), request, selectFiles(folderWith({ 'train.py': 'import ray' }))),
  ]).toEqual([]);
});

test.each([
  [['python', 'src/Fine_Tüne.py'], 'fine-tune'],
  [['python', '-m', 'llm.train'], 'llm-train'],
  [['make'], 'my-project'],
  [['python', '训练.py'], 'job'],
])('%o is named %s', (command, stem) => {
  expect(stemFor({ command }, undefined, '/home/2 My Project')).toBe(stem);
});
