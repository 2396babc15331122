// The job commands from the built bundle, on a real API server with simulated pods, with one role in one namespace.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { CHART, helm } from '../../../scripts/helm.ts';
import { configMaps, pods } from '../../../src/api/core-kinds.ts';
import { partsOf, tidyAbandonedCode, uploadCode } from '../../../src/manage/submit/stored-code.ts';
import { packageFile } from '../../../src/sandbox/paths.ts';
import { mpiJobs } from '../../../src/workloads/mpi/api.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { testBed, until } from '../../support/cluster.ts';
import { userWith } from '../../support/user-roles.ts';
import { folderWith } from '../../support/files.ts';
import { modelServing } from '../../support/model-serving.ts';
import { exited, mpiJob } from '../../support/mpi.ts';
import { rayCluster } from '../../support/ray-cluster.ts';
import { rayJob } from '../../support/ray-job.ts';

const saying = (code, stream, text) => ({ code, [stream]: expect.stringContaining(text) });
const submit = (user, ...flags) =>
  user.start(folderWith({ 'train.py': 'import ray' }), 'submit', ...flags, '--', 'python', 'train.py');
const storedCode = (bed) => bed.list(configMaps, 'muster.dev/code');

test('submit writes nothing unless the job can start, and names every right that is missing', async () => {
  const bed = await testBed({ operator: false });
  const [editor, viewer] = [await userWith(bed, 'edit'), await userWith(bed, 'view')];
  await bed.create(rayJob({}, { name: 'taken' }));
  const results = await Promise.all([
    submit(viewer).result,
    viewer.run('dashboard', 'rayjob/taken'),
    editor.run('logs', 'rayjob/taken', '-n', 'default'),
    submit(editor, '--secret', 'hf', '--volume', 'data:/data').result,
    submit(editor, '--name', 'taken').result,
  ]);
  expect(results).toMatchObject([
    saying(
      2,
      'stderr',
      `you may not create rayjobs.ray.io, create configmaps, or patch configmaps in namespace ${bed.namespace}`,
    ),
    saying(1, 'stderr', 'you may not get pods/proxy'),
    saying(1, 'stderr', 'you may not get rayjobs.ray.io in namespace default'),
    saying(2, 'stderr', 'has no PersistentVolumeClaim data and no Secret hf'),
    saying(2, 'stderr', 'rayjob/taken exists already'),
  ]);
  expect([await storedCode(bed), (await bed.list(rayJobs)).length]).toEqual([[], 1]);
});

test('submit tells what the job waits for, and that it was deleted; wait times out with the cause', async () => {
  const bed = await testBed();
  const user = await userWith(bed, 'edit');
  const running = submit(
    user,
    '--name',
    'big',
    '--cpus',
    '9999',
    '--workers',
    '1',
    '--node-selector',
    'no=such',
  );
  await running.said(/cannot be scheduled[^]*muster why rayjob\/big/);
  expect(await user.run('wait', 'big', '--timeout', '1s')).toMatchObject(
    saying(3, 'stdout', 'cannot be scheduled'),
  );
  await bed.delete(rayJobs, 'big');
  expect(await running.result).toMatchObject(saying(4, 'stderr', 'rayjob/big was deleted'));
  await until(async () => (await storedCode(bed)).length === 0);

  const example = user.start(
    folderWith({ 'a.py': '' }),
    'submit',
    '-d',
    '-f',
    packageFile('examples/ray-job.yaml'),
  );
  expect(await example.result).toMatchObject({ code: 0, stdout: 'rayjob/primes\n' });
  expect(await bed.get(configMaps, 'primes')).toBeDefined();
});

test('suspend frees every pod of each kind, and resume brings them back', async () => {
  const bed = await testBed();
  const user = await userWith(bed, 'edit');
  const targets = ['raycluster/demo', 'modelserving/llm', 'mpijob/pi'];
  await bed.create(rayCluster());
  await bed.create(modelServing({ replicas: 2, schedulerName: 'default-scheduler' }));
  await bed.create(mpiJob('v2beta1'));
  const onAll = async (command, ...flags) => {
    const results = await Promise.all(targets.map((target) => user.run(command, target, ...flags)));
    expect(results).toMatchObject(targets.map(() => ({ code: 0 })));
    return results;
  };
  await onAll('wait', '--for', 'running');
  const { length } = await bed.list(pods);
  expect((await user.run('suspend', 'llm', '--dry-run')).stdout).toMatch(/replicas.*2.*0/);
  await onAll('suspend');
  await until(async () => (await bed.list(pods)).length === 0);
  await onAll('resume');
  await until(async () => (await bed.list(pods)).length === length);
});

test('an edit of a finished job draws a warning from diff, kubectl and the operator, and a rerun has it', async () => {
  const bed = await testBed();
  const user = await userWith(bed, 'edit');
  const policy = join(
    folderWith({
      policy: await helm('template', 'muster', CHART, '--show-only=templates/ignored-edits.yaml'),
    }),
    'policy',
  );
  await bed.kubectl('apply', `--filename=${policy}`);
  onTestFinished(() => bed.kubectl('delete', `--filename=${policy}`));
  const warningOf = (target, spec, ...flags) => {
    const args = [
      'patch',
      target,
      '--type=merge',
      '-p',
      JSON.stringify({ spec }),
      `--kubeconfig=${user.kubeconfig}`,
      `--cache-dir=${inject('sandboxDir')}/kubectl`,
    ];
    const { status, stderr } = spawnSync(inject('kubectl'), [...args, ...flags], { encoding: 'utf8' });
    expect(status, stderr).toBe(0);
    return stderr;
  };

  await bed.create(mpiJob('v1', { launcher: { restartPolicy: 'Never' } }));
  await bed.create(rayJob({ activeDeadlineSeconds: 1, clusterSelector: { 'ray.io/cluster': 'none' } }));
  const launcher = await until(async () =>
    (await bed.list(pods)).find(
      ({ metadata, status }) => metadata.name === 'pi-launcher' && status.phase === 'Running',
    ),
  );
  await until(() =>
    warningOf('rayjob/train', { entrypoint: 'other' }, '--dry-run=server').includes(
      'muster rerun rayjob/train',
    ),
  );
  expect(warningOf('rayjob/train', { shutdownAfterJobFinishes: true })).toBe('');
  expect(warningOf('mpijob/pi', { runPolicy: { backoffLimit: 0 } })).toBe('');
  await bed.patch(pods, 'pi-launcher', { status: exited(launcher, 3) }, { subresource: 'status' });
  expect(await user.run('wait', 'mpijob/pi')).toMatchObject(saying(1, 'stdout', 'code 3'));

  const edited = join(
    folderWith({ job: mpiJob('v1', { launcher: { restartPolicy: 'Never' }, slotsPerWorker: 4 }) }),
    'job',
  );
  expect((await user.run('diff', '-f', edited)).stdout).toContain(
    'the edit of spec.slotsPerWorker has no effect',
  );
  expect(warningOf('mpijob/pi', { runPolicy: { cleanPodPolicy: 'All' } })).toBe('');
  expect(warningOf('mpijob/pi', { runPolicy: { backoffLimit: 5 } })).toContain('muster rerun mpijob/pi');
  await until(async () => (await bed.events('pi')).some(({ reason }) => reason === 'EditIgnored'));
  const { stdout } = await user.run('rerun', 'pi', '--detach');
  expect((await bed.get(mpiJobs, stdout.trim().split('/')[1])).spec).toMatchObject({
    runtime: 'v1',
    runPolicy: { backoffLimit: 5 },
  });
});

test("code that a killed submit left goes to its job, or is deleted, but not while it may be another's upload", async () => {
  const bed = await testBed({ operator: false });
  const { client, namespace } = bed;
  for (const prefix of ['used', 'lost'])
    await uploadCode(client, namespace, partsOf(Buffer.alloc(1_500_000), prefix));
  const volumes = [{ name: 'muster-archive', projected: { sources: [{ configMap: { name: 'used-0' } }] } }];
  const job = await bed.create(mpiJob('v1', { launcher: { spec: { volumes } } }));
  const owners = async () =>
    (await storedCode(bed)).map(
      ({ metadata }) => `${metadata.name} of ${metadata.ownerReferences?.[0].name}`,
    );
  await tidyAbandonedCode(client, namespace, Date.now(), async () => [job]);
  expect(await owners()).toHaveLength(4);
  await tidyAbandonedCode(client, namespace, Date.now() + 25 * 3_600_000, async () => [job]);
  await until(async () => (await owners()).length === 2);
  expect(await owners()).toEqual(['used-0 of pi', 'used-1 of used-0']);
});
