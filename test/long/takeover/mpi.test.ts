import { inject, onTestFinished, test } from 'vitest';
import { prepareTrainingOperator } from '../../../bench/training-operator.ts';
import { mpiJobs } from '../../../src/workloads/mpi/api.ts';
import { until } from '../../support/cluster.ts';
import { conditionOf, mpiJob } from '../../support/mpi.ts';
import { describeWithPeer, runPeer } from '../../support/peer.ts';
import { swapBed } from '../../support/swap.ts';

async function expectSwap(bed, version, startOld, sharesLease) {
  const kind = { ...mpiJobs, version };
  const stopOld = startOld();
  await bed.create(mpiJob(version));
  await until(async () => conditionOf(await bed.get(kind, 'pi'), 'Running')?.status === 'True');
  const grow = (step) =>
    bed.patch(kind, 'pi', { spec: { mpiReplicaSpecs: { Worker: { replicas: 2 + step } } } });
  await bed.swapAndBack({ stopOld, startOld, sharesLease, pods: 3, grow });
}

describeWithPeer('mpi-operator', 'MUSTER_MPI_OPERATOR')('mpi-operator', () => {
  test('a running job goes to Muster and back with no pod deleted', async () => {
    const bed = await swapBed('mpi', ['kubeflow.org_mpijobs.v2beta1']);
    const flags = [
      `--kubeConfig=${inject('kubeconfig')}`,
      `--namespace=${bed.namespace}`,
      `--lock-namespace=${bed.namespace}`,
    ];
    await expectSwap(bed, 'v2beta1', () => runPeer([process.env.MUSTER_MPI_OPERATOR, ...flags]), true);
  });
});

describeWithPeer('training-operator', 'MUSTER_TRAINING_OPERATOR')('training-operator', () => {
  test('a running job goes to Muster and back with no pod deleted', async () => {
    const bed = await swapBed('mpi', ['kubeflow.org_mpijobs.v1']);
    onTestFinished(await prepareTrainingOperator(bed.client, bed.namespace));
    const flags = [
      '--enable-scheme=mpijob',
      '--metrics-bind-address=0',
      '--health-probe-bind-address=0',
      `--namespace=${bed.namespace}`,
    ];
    const env = { KUBECONFIG: inject('kubeconfig'), MY_POD_NAMESPACE: bed.namespace };
    await expectSwap(bed, 'v1', () => runPeer([process.env.MUSTER_TRAINING_OPERATOR, ...flags], env), false);
  });
});
