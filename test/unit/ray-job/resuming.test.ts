import { describe, expect, test } from 'vitest';
import { jobs, services } from '../../../src/api/core-kinds.ts';
import { isOwnedBy } from '../../../src/api/objects.ts';
import { TAKEN_OVER_AT } from '../../../src/common/takeover.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { copyOf, ON_SHARED, orphan, rayJob, restore, simulatedJob } from '../../support/ray-job.ts';

const MODES = ['K8sJobMode', 'HTTPMode', 'SidecarMode'];

function expectAdopted({ job, cluster, submitter, store }) {
  const children = [cluster, submitter, store.get(services, 'train-head-svc', 'ml')].filter(Boolean);
  expect(children.filter((child) => !isOwnedBy(child, job.metadata))).toEqual([]);
}

async function onSecondAttempt(submissionMode) {
  const run = await simulatedJob({ submissionMode, backoffLimit: 1 });
  run.ends('FAILED');
  run.raySays('RUNNING');
  const { jobId, rayClusterName } = run.status;
  run.sim.writes.length = 0;
  return { run, same: { jobDeploymentStatus: 'Running', jobId, rayClusterName, failed: 1 } };
}

describe('a restore from backup', () => {
  test.for(MODES)('goes on with the same cluster, ID and count of failures (%s)', async (mode) => {
    const { run, same } = await onSecondAttempt(mode);
    restore(run.sim);
    expect(run.status).toMatchObject(same);
    expect([...run.created('RayCluster'), ...run.created('Job')]).toEqual([]);
    expectAdopted(run);
  });

  test('makes no second cluster when the job comes back first', async () => {
    const { run, same } = await onSecondAttempt('HTTPMode');
    restore(run.sim, ({ kind }) => kind === 'RayJob');
    expect(run.status).toMatchObject(same);
  });

  test.for(MODES)(
    'leaves a finished job finished, and nothing that would run it again (%s)',
    async (mode) => {
      const run = await simulatedJob({ submissionMode: mode });
      run.ends('SUCCEEDED');
      const { status } = run;
      run.wait(3600);
      restore(run.sim);
      expect(run.status).toEqual(status);
      expect(run.submitter).toBeUndefined();
      expect(Boolean(run.cluster)).toBe(mode !== 'SidecarMode');
      expect(run.head ? run.ray.submissions : []).toEqual([]);
      expectAdopted(run);
    },
  );

  test('deletes the restored pod of the submitter, whose Job has made another', async () => {
    const run = await simulatedJob();
    const pod = run.submitterPod;
    restore(run.sim);
    const labels = { ...pod.metadata.labels, 'velero.io/restore-name': 'nightly' };
    const restored = run.store.create(copyOf(pod, { name: 'train-old', labels }));
    const mine = run.store.create(copyOf(pod, { name: 'mine' }));
    run.sim.settle();
    expect([run.store.find(restored), run.store.find(mine)]).toEqual([undefined, mine]);
    expect(isOwnedBy(run.submitterPod, run.submitter.metadata)).toBe(true);
  });

  test('keeps the submitter of a job that finishes after it', async () => {
    const run = await simulatedJob();
    restore(run.sim);
    run.ends('SUCCEEDED');
    expect([run.phase, run.submitter.kind]).toEqual(['Complete', 'Job']);
  });
});

describe('applying the manifest again after an orphaning delete', () => {
  test.for(MODES)('follows the job that still runs (%s)', async (submissionMode) => {
    const { run, same } = await onSecondAttempt(submissionMode);
    orphan(run.sim, run.job);
    run.sim.apply(rayJob({ submissionMode, backoffLimit: 1 }));
    run.sim.settle();
    expect(run.status).toMatchObject({ ...same, jobStatus: 'RUNNING' });
    expect(run.sim.writes.filter(({ verb }) => verb === 'create' || verb === 'call')).toEqual([]);
    expectAdopted(run);
  });

  test.for([{}, { submissionMode: 'SidecarMode' }, ON_SHARED])(
    'takes the ID from the submitter where the cluster has no record: %j',
    async (spec) => {
      const run = await simulatedJob(spec);
      run.raySays('RUNNING');
      const { jobId } = run.status;
      run.store.patch(run.cluster, { metadata: { annotations: { 'muster.dev/attempt': null } } });
      orphan(run.sim, run.job);
      run.sim.apply(rayJob(spec));
      run.sim.settle();
      expect(run.status).toMatchObject({ jobId, jobStatus: 'RUNNING' });
    },
  );

  test('runs anew if only the submitter of a finished run is left', async () => {
    const spec = { shutdownAfterJobFinishes: true };
    const run = await simulatedJob(spec);
    run.ends('SUCCEEDED');
    orphan(run.sim, run.job);
    run.sim.apply(rayJob(spec));
    run.sim.settle();
    expect([run.phase, run.submitter.status.active]).toEqual(['Running', 1]);
  });
});

describe("a user's copy", () => {
  test("of a finished job runs, and is not KubeRay's", async () => {
    const run = await simulatedJob();
    run.ends('SUCCEEDED');
    run.store.patch(run.job, { metadata: { annotations: { [TAKEN_OVER_AT]: '1' } } });
    run.sim.apply(copyOf(run.job, { name: 'again' }));
    run.sim.settle();
    const { status, metadata } = run.store.get(rayJobs, 'again', 'ml');
    expect(status).toMatchObject({ jobDeploymentStatus: 'Running', jobId: expect.stringMatching(/^again-/) });
    expect(metadata.annotations).not.toHaveProperty([TAKEN_OVER_AT]);
    expect(run.store.list(jobs)).toHaveLength(2);
  });

  test("of a job's cluster is not adopted", async () => {
    const run = await simulatedJob();
    run.sim.apply(copyOf(run.cluster, { name: 'train-debugging' }));
    run.remove(run.job);
    run.sim.apply(rayJob());
    run.sim.settle();
    expect(run.store.get(rayClusters, 'train-debugging', 'ml').metadata.ownerReferences).toBeUndefined();
  });
});

describe('after kubectl replace', () => {
  const replace = ({ store, job }) => store.patch(job, { metadata: { annotations: null, finalizers: null } });

  test('deleting the job still stops it', async () => {
    const run = await simulatedJob({ ...ON_SHARED, submissionMode: 'HTTPMode' });
    replace(run);
    run.sim.settle();
    run.remove(run.job);
    expect([...run.ray.jobs.values()]).toMatchObject([{ status: 'STOPPED' }]);
  });

  test('a submitter that has yet to submit is still stopped by the deadline', async () => {
    const run = await simulatedJob(
      { activeDeadlineSeconds: 60 },
      { starts: (pod) => !pod.metadata.labels['job-name'] },
    );
    run.sim.now += 60_000;
    run.sim.round();
    expect([run.phase, run.submitter.status.active]).toEqual(['Failed', 1]);
    replace(run);
    run.sim.settle();
    expect(run.submitter).toBeUndefined();
  });

  test('a job that passed its deadline while Ray was silent is stopped once Ray answers', async () => {
    const run = await simulatedJob({ submissionMode: 'HTTPMode', activeDeadlineSeconds: 60 });
    run.rayGoesDown();
    run.wait(61);
    replace(run);
    run.ray.intercept = undefined;
    run.sim.settle();
    expect(run.ray.jobs.get(run.status.jobId).status).toBe('STOPPED');
  });
});

test("the record is not rewritten for the API server's default of status.failed", async () => {
  const run = await simulatedJob();
  const { annotations } = run.job.metadata;
  run.store.patch(run.job, { status: { failed: 0 } });
  run.sim.settle();
  expect(run.job.metadata.annotations).toEqual(annotations);
});
