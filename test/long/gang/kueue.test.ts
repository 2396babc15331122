import { expect, test } from 'vitest';
import { findCondition, isTrue } from '../../../src/api/conditions.ts';
import { testBed, until } from '../../support/cluster.ts';
import { finish, untilStopped, untilWhole } from '../../support/gang-bed.ts';
import { membersOf, WORKLOADS } from '../../support/gang-workloads.ts';
import { describeWithKueue, kueueObject, kueueWorkloads, useKueue } from '../../support/kueue.ts';
import { useGpuNodes } from '../../support/peer.ts';

const POOL = { pool: 'gpu' };
const QUOTA = { cpu: 100, memory: '100Gi', 'nvidia.com/gpu': 4 };

async function addQueue(bed, name) {
  const resources = Object.entries(QUOTA).map(([resource, nominalQuota]) => ({
    name: resource,
    nominalQuota,
  }));
  const spec = {
    namespaceSelector: {},
    preemption: { withinClusterQueue: 'LowerPriority' },
    resourceGroups: [{ coveredResources: Object.keys(QUOTA), flavors: [{ name: 'gpu', resources }] }],
  };
  await bed.create(kueueObject('ClusterQueue', name, { spec }));
  await bed.create(kueueObject('LocalQueue', name, { spec: { clusterQueue: name } }));
}

async function expectAdmittedPreemptedAndAdmitted(bed, workload, queue) {
  const [low, high] = [`${queue}-low`, `${queue}-high`];
  const inQueue = { 'kueue.x-k8s.io/queue-name': queue };
  const kueueSays = async (name) =>
    (await bed.list(kueueWorkloads)).find(({ metadata }) => metadata.ownerReferences[0].name === name).status
      .conditions;
  const expectOnFlavor = (members) =>
    expect(members.map(({ spec }) => spec.nodeSelector)).toEqual(members.map(() => POOL));
  await addQueue(bed, queue);

  // The API server takes a moment to start calling a new webhook.
  const manifest = workload.manifest(low, inQueue);
  await until(async () => workload.suspension(await bed.create(manifest, { dryRun: 'All' })).suspend);
  await bed.create(manifest);
  const before = await untilWhole(bed, workload, low);
  expectOnFlavor(before);
  const runtime = workload.kind.kind === 'MPIJob' ? workload.kind.version : undefined;
  expect((await bed.get(workload.kind, low)).spec.runtime).toBe(runtime);

  await bed.create(workload.manifest(high, { ...inQueue, 'kueue.x-k8s.io/priority-class': 'urgent' }));
  await untilStopped(bed, workload, low);
  expectOnFlavor(await untilWhole(bed, workload, high));
  expect(findCondition(await kueueSays(low), 'Evicted')).toMatchObject({
    status: 'True',
    reason: 'Preempted',
  });
  expect(await membersOf(bed, low)).toEqual([]);

  if (workload.title === 'RayCluster') await bed.delete(workload.kind, high);
  else await finish(bed, workload, high);
  expectOnFlavor(await untilWhole(bed, workload, low));
  expect(isTrue(await kueueSays(low), 'Admitted')).toBe(true);
  if (workload.title === 'RayCluster') return;
  await finish(bed, workload, low);
  await until(async () => isTrue(await kueueSays(low), 'Finished'));
}

describeWithKueue("Kueue's real controller", () => {
  test('admits each kind, preempts it for a more urgent one, and admits it again', async () => {
    await useKueue();
    await useGpuNodes(1, 100, POOL);
    const bed = await testBed();
    await bed.create(kueueObject('ResourceFlavor', 'gpu', { spec: { nodeLabels: POOL } }));
    await bed.create(kueueObject('WorkloadPriorityClass', 'urgent', { value: 100 }));
    await Promise.all(
      WORKLOADS.map((workload) =>
        expectAdmittedPreemptedAndAdmitted(bed, workload, workload.title.toLowerCase().replace(' ', '-')),
      ),
    );
  });
});
