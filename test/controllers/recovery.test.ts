import { expect, test } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { attemptsOf } from '../../src/common/recovery/history.ts';
import { timestamp } from '../../src/lib/time.ts';
import { mpiJobs } from '../../src/workloads/mpi/api.ts';
import { testBed, until } from '../support/cluster.ts';
import { attemptEnv, avoidedBy } from '../support/failing-pods.ts';
import { mpiJob, statesOf } from '../support/mpi.ts';

test('a job goes on without a pod on a dead node, if it asks to, and its new pods avoid the node', async () => {
  const bed = await testBed();
  const annotations = { 'muster.dev/disruption-retries': '1', 'muster.dev/force-delete-after': '0s' };
  const worker = { spec: { terminationGracePeriodSeconds: 1 } };
  await bed.create(mpiJob('v2beta1', { metadata: { annotations }, worker }));
  const job = () => bed.get(mpiJobs, 'pi');
  await until(async () => statesOf(await job()).includes('Running'));

  // The stand-in kubelet no longer confirms its deletion, and it is marked as Kubernetes marks a dead node's pods.
  const lost = await bed.patch(pods, 'pi-worker-1', {
    metadata: { annotations: { 'muster.dev/simulate': 'stuck' } },
  });
  const conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: timestamp(Date.now()) }];
  await bed.patch(
    pods,
    'pi-worker-1',
    { status: { conditions } },
    { subresource: 'status', type: 'strategic' },
  );

  await until(async () => {
    const all = await bed.list(pods);
    expect(all.map(attemptEnv)).toEqual(['2', '2', '2']);
    expect(all.map(avoidedBy)).toEqual(all.map(() => [lost.spec.nodeName]));
    return (
      statesOf(await job()).includes('Running') && (await job()).status.replicaStatuses.Worker.active === 2
    );
  });
  const verdict = { reason: 'NodeLost', pod: 'pi-worker-1', node: lost.spec.nodeName };
  expect(attemptsOf(await job())).toMatchObject([{ outcome: 'disrupted', verdict }]);
  await bed.expectQuiet();
});
