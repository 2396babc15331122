import { expect, test } from 'vitest';
import { jobs, pods, secrets } from '../../../src/api/core-kinds.ts';
import { mpiJobs } from '../../../src/workloads/mpi/api.ts';
import { metric, testBed, until } from '../../support/cluster.ts';
import { conditionOf, mpiJob, statesOf, VERSIONS } from '../../support/mpi.ts';

const asVersion = (version) => ({ ...mpiJobs, version });
const untilState = (bed, name, state) =>
  until(async () => statesOf(await bed.get(mpiJobs, name)).at(-1) === state);

async function succeed(bed, name) {
  const { metadata } = (await bed.list(pods)).find((pod) => pod.metadata.name.startsWith(`${name}-launcher`));
  await bed.patch(pods, metadata.name, { status: { phase: 'Succeeded' } }, { subresource: 'status' });
}

test('both versions run side by side, each in the one that it was written in', async () => {
  const bed = await testBed();
  for (const name of VERSIONS) await bed.create(mpiJob(name, { name }));
  for (const name of VERSIONS) await untilState(bed, name, 'Running');

  expect((await bed.list(jobs)).map(({ metadata }) => metadata.name)).toEqual(['v2beta1-launcher']);
  expect(Object.keys((await bed.get(secrets, 'v2beta1-ssh')).data)).toEqual([
    'ssh-privatekey',
    'ssh-publickey',
  ]);
  expect((await bed.get(asVersion('v2beta1'), 'v1')).spec).toEqual({
    mpiReplicaSpecs: expect.anything(),
    runtime: 'v1',
  });
  expect((await bed.get(asVersion('v1'), 'v2beta1')).spec).toMatchObject({
    runtime: 'v2beta1',
    sshAuthMountPath: '/root/.ssh',
  });
  await expect(bed.patch(mpiJobs, 'v2beta1', { spec: { runtime: null } })).rejects.toThrow(
    'runtime is immutable',
  );
  expect(await bed.kubectl('get', 'mpijobs', '--output=wide')).toMatch(/^v2beta1 +\S+ +Running +v2beta1$/m);
  expect(await metric(bed.operator, 'training_operator_jobs_created_total')).toBe(1);
  expect(
    await metric(bed.operator, 'mpi_operator_job_info', ({ launcher }) => launcher === 'v2beta1-launcher'),
  ).toBe(1);
  await bed.expectQuiet();

  for (const name of VERSIONS) await succeed(bed, name);
  for (const name of VERSIONS) await untilState(bed, name, 'Succeeded');
  for (const operator of ['training', 'mpi'])
    await until(async () => (await metric(bed.operator, `${operator}_operator_jobs_successful_total`)) === 1);
});

test('a v1 launcher may exec into its own workers and nothing else', async () => {
  const bed = await testBed();
  await bed.create(mpiJob('v1'));
  await bed.create(mpiJob('v1', { name: 'alone', worker: { replicas: 0 } }));
  for (const name of ['pi', 'alone']) await untilState(bed, name, 'Running');
  const mayExec = async (job, name) => {
    const resourceAttributes = {
      namespace: bed.namespace,
      verb: 'create',
      resource: 'pods',
      subresource: 'exec',
      name,
    };
    const spec = { user: `system:serviceaccount:${bed.namespace}:${job}-launcher`, resourceAttributes };
    return (await bed.create({ apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec }))
      .status.allowed;
  };

  await until(() => mayExec('pi', 'pi-worker-1'));
  for (const name of ['pi-worker-2', 'pi-launcher', 'alone-launcher'])
    expect(await mayExec('pi', name), name).toBe(false);
  expect(await mayExec('alone', 'pi-worker-0')).toBe(false);
  await bed.patch(mpiJobs, 'pi', { spec: { mpiReplicaSpecs: { Worker: { replicas: 1 } } } });
  await until(async () => !(await mayExec('pi', 'pi-worker-1')));
});

test('with a TTL of 0, a launcher that ends while the operator is down is not run again', async () => {
  const bed = await testBed();
  await bed.create(mpiJob('v2beta1', { runPolicy: { ttlSecondsAfterFinished: 0 } }));
  await untilState(bed, 'pi', 'Running');
  await bed.operator.stop();
  await succeed(bed, 'pi');
  const { status } = await until(async () => {
    const job = await bed.get(jobs, 'pi-launcher');
    return job.status.completionTime && job;
  });

  await bed.startOperator();
  await untilState(bed, 'pi', 'Succeeded');
  await until(async () => (await bed.list(jobs)).length === 0);
  expect((await bed.get(mpiJobs, 'pi')).status.completionTime).toBe(status.completionTime);
  await bed.expectQuiet();
});

test('an invalid job is stored, says which field is wrong, and runs once corrected', async () => {
  const bed = await testBed();
  await bed.create(mpiJob('v2beta1', { launcher: { replicas: 2 } }));
  await untilState(bed, 'pi', 'Stalled');
  expect(conditionOf(await bed.get(mpiJobs, 'pi'), 'Stalled').message).toBe(
    'spec.mpiReplicaSpecs.Launcher.replicas: must be 1',
  );
  await until(async () => (await bed.events('pi')).some(({ reason }) => reason === 'ValidationError'));
  expect(await bed.list(pods)).toEqual([]);
  await bed.patch(mpiJobs, 'pi', { spec: { mpiReplicaSpecs: { Launcher: { replicas: 1 } } } });
  await untilState(bed, 'pi', 'Running');
  expect(statesOf(await bed.get(mpiJobs, 'pi'))).toEqual(['Created', 'Running']);
});
