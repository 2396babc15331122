import { expect, inject, test } from 'vitest';
import { modelServings } from '../../../src/workloads/model-serving/api.ts';
import { until } from '../../support/cluster.ts';
import { modelServing, role } from '../../support/model-serving.ts';
import { describeWithPeer, runPeer } from '../../support/peer.ts';
import { swapBed } from '../../support/swap.ts';

describeWithPeer('Kthena', 'MUSTER_KTHENA')('Kthena', () => {
  test('running groups go to Muster and back with no pod deleted', async () => {
    const bed = await swapBed('modelserving', ['workload.serving.volcano.sh_modelservings']);
    const flags = [
      `--kubeconfig=${inject('kubeconfig')}`,
      '--enable-webhook=false',
      '--controllers=modelserving',
    ];
    const startOld = () => runPeer([process.env.MUSTER_KTHENA, ...flags]);
    const untilAvailable = (count) =>
      until(async () => {
        const { status } = await bed.get(modelServings, 'llm');
        return status?.availableReplicas === count && status;
      });

    const stopOld = startOld();
    await bed.create(
      modelServing({
        replicas: 2,
        schedulerName: 'default-scheduler',
        roles: [role('prefill'), role('decode')],
      }),
    );
    const { updateRevision } = await untilAvailable(2);
    const grow = (step) => bed.patch(modelServings, 'llm', { spec: { replicas: 2 + step } });
    await bed.swapAndBack({ stopOld, startOld, sharesLease: false, pods: 8, each: 4, grow });
    expect(await untilAvailable(4)).toMatchObject({ updateRevision, updatedReplicas: 4 });
    await bed.untilPods(16);
  });
});
