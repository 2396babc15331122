import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { until } from '../../support/cluster.ts';
import { servingBed } from '../../support/model-serving-bed.ts';
import { label, role } from '../../support/model-serving.ts';
import { useGpuNodes } from '../../support/peer.ts';
import { describeWithVolcano, useVolcano } from '../../support/volcano.ts';

function rolesWith(gpusPerPod) {
  const container = { resources: { limits: { 'nvidia.com/gpu': gpusPerPod } } };
  return [role('prefill', { container }), role('decode', { container, workers: 0 })];
}

describeWithVolcano("under Volcano's scheduler", () => {
  test('a group that does not fit binds no pod, and starts once it does', async () => {
    await useVolcano();
    // Twelve GPUs admit both groups to the queue, but a node holds one pod: there is room for four of the six.
    await useGpuNodes(4, 3);
    const bed = await servingBed();
    await bed.serve({ schedulerName: 'volcano', roles: rolesWith(2) });
    await bed.untilAvailable(1);

    await bed.edit({ replicas: 2 });
    const second = () => bed.list(pods, `${label('group-name')}=llm-1`);
    const wasTried = ({ status }) => status.conditions?.some(({ type }) => type === 'PodScheduled');
    await until(async () => (await second()).filter(wasTried).length === 3);
    await until(async () =>
      /volcano has not placed PodGroup llm-1: .*gang/.test((await bed.untilStalled()).message),
    );
    expect((await second()).map(({ spec }) => spec.nodeName)).toEqual([undefined, undefined, undefined]);
    expect(await bed.status()).toMatchObject({ replicas: 2, availableReplicas: 1 });

    await bed.edit({ template: { roles: rolesWith(1) } });
    await bed.untilAvailable(2);
  });
});
