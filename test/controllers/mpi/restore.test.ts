import { expect, test } from 'vitest';
import { jobs, pods } from '../../../src/api/core-kinds.ts';
import { mpiJobs } from '../../../src/workloads/mpi/api.ts';
import { testBed, until } from '../../support/cluster.ts';
import { conditionOf, mpiJob, statesOf, VERSIONS } from '../../support/mpi.ts';

const untilState = (bed, state) => until(async () => statesOf(await bed.get(mpiJobs, 'pi')).at(-1) === state);

test.for(VERSIONS)('a %s job that is applied over its orphans adopts them all', async (version) => {
  const bed = await testBed();
  const children = async () => {
    const kinds = 'pods,jobs,configmaps,services,secrets,serviceaccounts,roles,rolebindings';
    const { items } = JSON.parse(await bed.kubectl('get', kinds, '--output=json'));
    return items.map(({ metadata }) => metadata).filter(({ name }) => name.startsWith('pi'));
  };
  await bed.create(mpiJob(version));
  await untilState(bed, 'Running');
  const before = await children();
  await bed.kubectl('delete', 'mpijob', 'pi', '--cascade=orphan');
  await bed.create(mpiJob(version));
  await untilState(bed, 'Running');
  expect((await children()).filter(({ ownerReferences }) => !ownerReferences)).toEqual([]);
  expect(conditionOf(await bed.get(mpiJobs, 'pi'), 'Stalled')).toBeUndefined();
  expect((await children()).map(({ uid }) => uid)).toEqual(before.map(({ uid }) => uid));
  await bed.expectQuiet();
});

test('a launcher Job is made again if it is deleted while it runs, and not if it goes unseen', async () => {
  const bed = await testBed();
  const launcher = async () => (await bed.list(pods, 'training.kubeflow.org/job-role=launcher'))[0];
  await bed.create(mpiJob('v2beta1'));
  await untilState(bed, 'Running');
  const first = await launcher();
  const isLaunched = async () =>
    JSON.parse((await bed.get(mpiJobs, 'pi')).metadata.annotations['muster.dev/attempt']).launched;
  // A simulated pod would end at once.
  await bed.patch(pods, first.metadata.name, { metadata: { finalizers: ['example.com/slow'] } });
  await bed.kubectl('delete', 'job', 'pi-launcher');
  await until(async () => !(await isLaunched()));
  await bed.patch(pods, first.metadata.name, { metadata: { finalizers: null } });
  await until(async () => {
    const { metadata, status } = await launcher();
    return metadata.uid !== first.metadata.uid && status.phase === 'Running';
  });
  await until(isLaunched);

  await bed.operator.stop();
  const { metadata } = await launcher();
  await bed.patch(pods, metadata.name, { status: { phase: 'Succeeded' } }, { subresource: 'status' });
  await bed.patch(jobs, 'pi-launcher', { spec: { ttlSecondsAfterFinished: 0 } });
  await until(async () => !(await bed.get(jobs, 'pi-launcher')));
  await bed.startOperator();
  await untilState(bed, 'Failed');
  expect(conditionOf(await bed.get(mpiJobs, 'pi'), 'Failed').reason).toBe('LauncherLost');
  expect(await bed.list(jobs)).toEqual([]);
});
