import { expect, test } from 'vitest';
import { jobs } from '../../../src/api/core-kinds.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { testBed, until } from '../../support/cluster.ts';
import { useCrds } from '../../support/crds.ts';
import { finishSubmitter, untilJob, untilRunning } from '../../support/ray-job-bed.ts';
import { rayJob } from '../../support/ray-job.ts';
import { describeWithUpstream, upstreamCrd, upstreamSamples } from '../../support/upstream.ts';

describeWithUpstream('RayJob and KubeRay', () => {
  test("Muster's CRDs accept every RayJob and RayCronJob sample", async () => {
    const bed = await testBed({ operator: false });
    const manifests = ['kuberay', 'kuberay-1.1']
      .flatMap((folder) => upstreamSamples(folder))
      .flatMap((sample) => sample.manifests)
      .filter(({ kind }) => /^Ray(Cron)?Job$/.test(kind));
    expect(manifests.length).toBeGreaterThan(20);
    const strictly = (manifest) => bed.create(manifest, { dryRun: 'All', fieldValidation: 'Strict' });
    // One v1alpha1 sample still has `runtimeEnv`, which no version in KubeRay's own CRDs has either.
    const outdated = manifests.find(({ spec }) => spec.runtimeEnv);
    await expect(strictly(outdated)).rejects.toThrow('unknown field "spec.runtimeEnv"');
    delete outdated.spec.runtimeEnv;
    for (const manifest of manifests) expect((await strictly(manifest)).kind).toBe(manifest.kind);
  });

  test.for(['', 'kuberay-1.1/'])('a job runs on the CRDs in crds/%s, through a restart', async (folder) => {
    await useCrds(upstreamCrd(`${folder}ray.io_rayjobs`), upstreamCrd(`${folder}ray.io_rayclusters`));
    const bed = await testBed();
    await bed.create(rayJob({ shutdownAfterJobFinishes: true, runtimeEnvYAML: '[' }));
    await untilJob(bed, 'train', { message: expect.stringMatching(/^spec.runtimeEnvYAML/) });
    await bed.patch(rayJobs, 'train', { spec: { runtimeEnvYAML: null } });

    const { ray, jobId } = await untilRunning(bed, 'train');
    ray.setJob(jobId, 'RUNNING');
    await untilJob(bed, 'train', { jobStatus: 'RUNNING', rayClusterStatus: { state: 'ready' } });
    const submitter = await bed.get(jobs, 'train');
    await bed.operator.stop();
    // All that tells KubeRay's status from Muster's.
    await bed.patch(rayJobs, 'train', { status: { observedGeneration: null } }, { subresource: 'status' });
    await bed.startOperator();

    ray.setJob(jobId, 'SUCCEEDED');
    await finishSubmitter(bed, 'train');
    await untilJob(bed, 'train', { jobDeploymentStatus: 'Complete', jobStatus: 'SUCCEEDED', jobId });
    await until(async () => (await bed.list(rayClusters)).length === 0);
    expect((await bed.get(jobs, 'train')).metadata.uid).toBe(submitter.metadata.uid);
    await bed.expectQuiet();
  });
});
