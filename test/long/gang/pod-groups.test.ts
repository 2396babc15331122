import { expect, test } from 'vitest';
import { coschedulingPodGroups } from '../../../src/common/gang/coscheduling.ts';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { testBed, until } from '../../support/cluster.ts';
import { installCrd, removeCrd, useCrds } from '../../support/crds.ts';
import { GANG_SIZE, WORKLOADS } from '../../support/gang-workloads.ts';
import { conditionOf } from '../../support/mpi.ts';
import { clientForTest } from '../../support/peer.ts';
import { describeWithUpstream, upstreamCrd } from '../../support/upstream.ts';

const OPTED_IN = { 'ray.io/gang-scheduling-enabled': 'true' };
const SCHEDULERS = [
  { name: 'volcano', kind: volcanoPodGroups, crd: 'scheduling.volcano.sh_podgroups' },
  { name: 'scheduler-plugins', kind: coschedulingPodGroups, crd: 'scheduling.x-k8s.io_podgroups' },
];

describeWithUpstream("PodGroups on their schedulers' own CRDs", () => {
  test.for(SCHEDULERS)(
    'under $name each kind has one of its size, until it is suspended',
    async ({ name, kind, crd }) => {
      await useCrds(upstreamCrd(crd));
      const bed = await testBed({ flags: { batchScheduler: name } });
      for (const [index, { manifest }] of WORKLOADS.entries())
        await bed.create(manifest(`gang-${index}`, OPTED_IN));

      await until(async () => (await bed.list(kind)).length === WORKLOADS.length);
      const sizes = (await bed.list(kind)).map(({ metadata, spec }) => [
        metadata.ownerReferences[0].kind,
        spec.minMember,
        spec.minResources.cpu,
        spec.minResources['nvidia.com/gpu'],
      ]);
      expect(sizes.toSorted(([a], [b]) => a.localeCompare(b))).toEqual([
        ['MPIJob', GANG_SIZE, '4', '3'],
        ['MPIJob', GANG_SIZE, '4', '3'],
        ['RayCluster', GANG_SIZE, '4', '3'],
        // With room for its submitter.
        ['RayJob', GANG_SIZE, '4500m', '3'],
      ]);

      for (const [index, workload] of WORKLOADS.entries()) {
        const spec = workload.kind.kind === 'MPIJob' ? { runPolicy: { suspend: true } } : { suspend: true };
        await bed.patch(workload.kind, `gang-${index}`, { spec });
      }
      await until(async () => (await bed.list(kind)).length === 0);
    },
  );

  test("the CRD may be absent, come and go, and a scaled group keeps its scheduler's status", async () => {
    const crd = upstreamCrd('scheduling.volcano.sh_podgroups');
    await useCrds(crd);
    const client = clientForTest();
    await removeCrd(client, crd.metadata.name);
    const bed = await testBed({ flags: { gangScheduling: 'volcano' } });
    const { kind, manifest } = WORKLOADS.at(-1);
    const untilStalled = (reason) =>
      until(async () => conditionOf(await bed.get(kind, 'pi'), 'Stalled')?.reason === reason);
    await bed.create(manifest('pi'));
    await untilStalled('GangSchedulerMissing');

    await installCrd(client, crd);
    await until(() => bed.patch(volcanoPodGroups, 'pi', { status: { phase: 'Pending' } }));
    await untilStalled('GangPending');
    await bed.patch(kind, 'pi', { spec: { mpiReplicaSpecs: { Worker: { replicas: 1 } } } });
    await until(async () => (await bed.get(volcanoPodGroups, 'pi')).spec.minMember === 2);
    expect((await bed.get(volcanoPodGroups, 'pi')).status).toEqual({ phase: 'Pending' });
    await bed.expectQuiet();

    await removeCrd(client, crd.metadata.name);
    await untilStalled('GangSchedulerMissing');
  });
});
