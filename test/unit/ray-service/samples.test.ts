import { expect, test } from 'vitest';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { simulateService } from '../../support/ray-service.ts';
import { expectRecorded, hideRayPodDifferences } from '../../support/recorded.ts';
import { describeWithUpstream, readManifests, upstreamSamples } from '../../support/upstream.ts';

const run = (manifest) =>
  simulateService({ ...manifest, metadata: { ...manifest.metadata, namespace: 'default' } });

function deliberate(child) {
  hideRayPodDifferences(child);
  // The API server's default.
  delete child.spec?.allocateLoadBalancerNodePorts;
}

describeWithUpstream("KubeRay's RayService samples", () => {
  const samples = ['kuberay', 'kuberay-1.1'].flatMap((folder) =>
    upstreamSamples(folder)
      .filter(({ manifests }) => manifests[0].kind === 'RayService')
      .map((sample) => ({ ...sample, folder })),
  );

  test.for(samples.filter(({ recorded }) => recorded))(
    '$folder $name gets the children that KubeRay makes',
    ({ manifests, recorded }) => {
      const world = run(manifests[0]);
      expect([world.status.serviceStatus, world.cause]).toEqual(['Running', undefined]);
      expect(world.cluster(world.active).spec).toEqual(world.service.spec.rayClusterConfig);

      // The recordings were made with no proxy on the head, and leave the RayCluster out.
      world.tell(world.active, { proxyIsUp: false });
      world.sim.advance(10_000);
      const children = world.sim.store
        .all()
        .filter(({ kind, metadata }) => metadata.ownerReferences && kind !== rayClusters.kind);
      const replace = { [world.active]: `${manifests[0].metadata.name}-xxxxx` };
      expectRecorded(children, recorded, { replace, deliberate });
    },
  );

  test.for(samples.filter(({ recorded }) => !recorded))(
    '$folder $name, which has no recording, runs',
    ({ manifests }) => {
      const world = run(manifests[0]);
      expect([world.status.serviceStatus, world.cause]).toEqual(['Running', undefined]);
    },
  );
});

test('the example runs, with nothing left unapplied', () => {
  const [manifest] = readManifests(new URL('../../../examples/ray-service.yaml', import.meta.url));
  const world = run(manifest);
  expect([world.status.serviceStatus, world.condition('SpecNotApplied')]).toEqual(['Running', undefined]);
});
