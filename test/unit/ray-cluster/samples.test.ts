import { expect, test } from 'vitest';
import { volcano } from '../../../src/common/gang/volcano.ts';
import { simulateCluster } from '../../support/ray-cluster.ts';
import { expectRecorded, hideRayPodDifferences } from '../../support/recorded.ts';
import { describeWithUpstream, upstreamSamples } from '../../support/upstream.ts';

const clustersIn = (folder, recordedIn?) =>
  upstreamSamples(folder, recordedIn).filter(({ manifests }) => manifests[0].kind === 'RayCluster');

function run({ manifests: [manifest] }, options = {}) {
  const account = manifest.spec.headGroupSpec.template.spec.serviceAccountName;
  const before = (sim) =>
    account &&
    sim.apply({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: account, namespace: 'default' },
    });
  return simulateCluster(
    { ...manifest, metadata: { ...manifest.metadata, namespace: 'default' } },
    { before, ...options },
  );
}

function expectChildren({ sim, cluster }, recorded, deliberate = hideRayPodDifferences) {
  const children = sim.store.all().filter(({ metadata }) => metadata.ownerReferences);
  expectRecorded(children, recorded, { replace: { [cluster.metadata.uid]: '<uid>' }, deliberate });
}

describeWithUpstream("KubeRay's RayCluster samples", () => {
  const samples = ['kuberay', 'kuberay-1.1'].flatMap((folder) =>
    clustersIn(folder).map((sample) => ({ ...sample, folder })),
  );

  test.for(samples.filter(({ recorded }) => recorded))(
    '$folder $name gets the children that KubeRay makes',
    (sample) => {
      const world = run(sample);
      expect(world.status).toMatchObject({ state: 'ready' });
      expectChildren(world, sample.recorded);
    },
  );

  test.for(samples.filter(({ recorded }) => !recorded))(
    '$folder $name, for which KubeRay needs a feature gate, runs',
    (sample) => {
      const world = run(sample);
      expect([world.status.state, world.cause, world.pods().length]).toEqual(['ready', undefined, 2]);
    },
  );

  test.for(clustersIn('kuberay', 'kuberay-volcano').filter(({ recorded }) => recorded))(
    '$name gets the same gang under Volcano',
    (sample) => expectChildren(run(sample, { scheduler: volcano }), sample.recorded),
  );
});
