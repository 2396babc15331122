import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { raySimulation, sharedCluster } from '../../support/ray-job.ts';
import { expectRecorded, hideRayPodDifferences } from '../../support/recorded.ts';
import { describeWithUpstream, upstreamSamples } from '../../support/upstream.ts';

const jobsIn = (folder, recordedIn?) =>
  upstreamSamples(folder, recordedIn).filter(({ manifests }) => /^Ray(Cron)?Job$/.test(manifests[0].kind));

async function run({ manifests: [manifest] }, flags = {}) {
  const sim = await raySimulation({ flags, serves: ({ kind }) => kind !== 'Route' });
  const { name, generateName } = manifest.metadata;
  const metadata = { ...manifest.metadata, name: name ?? `${generateName}named`, namespace: 'default' };
  // The API server converts the deprecated version.
  sim.apply({ ...manifest, apiVersion: 'ray.io/v1', metadata });
  const selected = manifest.spec.clusterSelector?.['ray.io/cluster'];
  if (selected) sim.apply({ ...sharedCluster(), metadata: { name: selected, namespace: 'default' } });
  sim.settle();
  return sim;
}

function expectChildren(sim, recorded) {
  const [{ metadata, status }] = sim.store.list(rayJobs);
  const children = sim.store
    .all()
    .filter(
      ({ kind, metadata }) => kind !== 'RayCluster' && metadata.ownerReferences?.[0].kind.startsWith('Ray'),
    );
  const replace = { [status.jobId]: '<job id>', [status.rayClusterName]: `${metadata.name}-xxxxx` };
  const deliberate = (child) => {
    // The API server adds these to a Job's template.
    for (const label of ['job-name', 'batch.kubernetes.io/job-name'])
      delete child.spec?.template?.metadata.labels[label];
    hideRayPodDifferences(child);
  };
  expectRecorded(children, recorded, { replace, deliberate });
}

describeWithUpstream("KubeRay's RayJob and RayCronJob samples", () => {
  const samples = ['kuberay', 'kuberay-1.1'].flatMap((folder) =>
    jobsIn(folder).map((sample) => ({ ...sample, folder })),
  );

  test.for(samples.filter(({ recorded }) => recorded))(
    '$folder $name gets the children that KubeRay makes',
    async (sample) => expectChildren(await run(sample), sample.recorded),
  );

  test.for(samples.filter(({ recorded }) => !recorded))(
    '$folder $name, which has no recording, runs',
    async (sample) => {
      const sim = await run(sample);
      while (sim.store.list(rayJobs).length === 0 && sim.now < Date.UTC(2026, 0, 3)) sim.advance(60_000);
      expect(sim.store.list(rayJobs)).toMatchObject([{ status: { jobDeploymentStatus: 'Running' } }]);
      expect(sim.store.list(pods).length).toBeGreaterThan(1);
    },
  );

  test.for(jobsIn('kuberay', 'kuberay-volcano').filter(({ recorded }) => recorded))(
    '$name gets the same gang under Volcano',
    async (sample) => expectChildren(await run(sample, { batchScheduler: 'volcano' }), sample.recorded),
  );
});
