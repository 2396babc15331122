import { describe, expect, test } from 'vitest';
import { pods } from '../../../src/model/core-kinds.ts';
import { summarize } from '../../../src/workloads/ray/job/status.ts';
import { endSubmitter, ON_SHARED, simulatedJob } from '../../support/ray-job.ts';

const GRACE_EXCEEDED = 'JobDeploymentStatusTransitionGracePeriodExceeded';

describe("Ray's answer decides (kuberay#4921)", () => {
  test.for([
    ['ends', (run) => run.submitterEnds()],
    ['uses up its retries', (run) => run.submitterEnds(true)],
    ['is deleted', (run) => run.remove(run.submitter)],
  ])('when the submitter %s while the job runs', async ([, mishap]) => {
    const run = await simulatedJob({ backoffLimit: 1 });
    run.raySays('RUNNING');
    mishap(run);
    run.wait(3600);
    expect(run.phase).toBe('Running');
    run.raySays('SUCCEEDED');
    expect(run.phase).toBe('Complete');
    expect(run.created('Job')).toHaveLength(1);
  });

  test('when the job succeeded while the operator was down, even past the deadline', async () => {
    const run = await simulatedJob({ backoffLimit: 1, activeDeadlineSeconds: 30 });
    run.raySays('RUNNING');
    run.sim.restart();
    run.ray.setJob(run.status.jobId, 'SUCCEEDED');
    endSubmitter(run);
    run.ray.intercept = () => 'hang';
    run.wait(40);
    expect(run.phase).toBe('Running');
    run.ray.intercept = undefined;
    run.sim.settle();
    expect(run.status).toMatchObject({ jobDeploymentStatus: 'Complete', succeeded: 1 });
    expect(run.created('RayCluster')).toHaveLength(1);
  });

  test('when a job that outlived its submitter has a minute of silence', async () => {
    const run = await simulatedJob();
    run.raySays('RUNNING');
    run.submitterEnds();
    run.rayGoesDown();
    run.wait(60);
    run.ray.intercept = undefined;
    run.raySays('SUCCEEDED');
    expect(run.phase).toBe('Complete');
    expect(run.status.jobStatusCheckFailureStartTime).toBeUndefined();
  });
});

describe('a lost job is a failed attempt', () => {
  test.for(['K8sJobMode', 'HTTPMode', 'SidecarMode'])(
    'in %s, when the head restarts (kuberay#3860)',
    async (submissionMode) => {
      const run = await simulatedJob({ submissionMode, backoffLimit: 1 });
      for (const failed of [1, 2]) {
        run.raySays('RUNNING');
        run.remove(run.head);
        expect(run.status.failed).toBe(failed);
      }
      expect(run.status).toMatchObject({
        jobDeploymentStatus: 'Failed',
        jobStatus: 'FAILED',
        reason: 'AppFailed',
      });
      expect(run.sim.writes.filter(({ verb }) => verb === 'call')).toHaveLength(
        submissionMode === 'HTTPMode' ? 2 : 0,
      );
      expect(run.submitter).toBeUndefined();
    },
  );

  test('when the cluster is deleted, which is not made again', async () => {
    const run = await simulatedJob({ submissionMode: 'HTTPMode' });
    run.remove(run.cluster);
    expect(run.status).toMatchObject({
      jobDeploymentStatus: 'Failed',
      message: expect.stringContaining('was deleted'),
    });
    expect(run.created('RayCluster')).toHaveLength(1);
  });

  test.for(['cluster', 'head'])(
    "when a sidecar's %s is deleted before the workers are ready",
    async (lost) => {
      const starts = (pod) => pod.metadata.labels['ray.io/node-type'] === 'head';
      const run = await simulatedJob({ submissionMode: 'SidecarMode' }, { starts });
      run.remove(run[lost]);
      expect(run.phase).toBe('Failed');
    },
  );

  test('when a submitter has already given it to the new head, whose copy is stopped', async () => {
    const run = await simulatedJob();
    run.raySays('RUNNING');
    run.wait(60);
    run.ray.jobs.clear();
    run.raySays('RUNNING');
    expect(run.status).toMatchObject({ jobDeploymentStatus: 'Failed', jobStatus: 'STOPPED' });
  });
});

describe('the submitter', () => {
  test.for([
    [true, 'SubmissionFailed', /BackoffLimitExceeded/],
    [false, 'AppFailed', /Ray has no job/],
  ])('ending without a job in Ray fails the attempt (it failed: %s)', async ([failed, reason, message]) => {
    const run = await simulatedJob();
    run.submitterEnds(failed);
    expect(run.status).toMatchObject({
      jobDeploymentStatus: 'Failed',
      reason,
      message: expect.stringMatching(message),
    });
  });

  test('is made again if it is deleted before it has submitted', async () => {
    const run = await simulatedJob();
    run.remove(run.submitter);
    expect(run.created('Job')).toHaveLength(2);
  });

  test('gets a while to print the log, and is then removed', async () => {
    const env = { RAYJOB_DEPLOYMENT_STATUS_TRANSITION_GRACE_PERIOD_SECONDS: '60' };
    const run = await simulatedJob({}, { env });
    run.raySays('SUCCEEDED');
    run.wait(59);
    expect(run.status).toMatchObject({ jobDeploymentStatus: 'Running', jobStatus: 'SUCCEEDED' });
    run.wait(11);
    expect(run.status).toMatchObject({
      jobDeploymentStatus: 'Complete',
      reason: GRACE_EXCEEDED,
      succeeded: 1,
    });
    expect(run.submitter).toBeUndefined();
  });

  test('ending while Ray is silent fails the attempt after 30 s', async () => {
    const run = await simulatedJob();
    run.raySays('RUNNING');
    run.rayGoesDown();
    run.submitterEnds();
    run.wait(29);
    expect(run.phase).toBe('Running');
    run.wait(1);
    expect(run.status).toMatchObject({
      jobDeploymentStatus: 'Failed',
      jobStatus: 'FAILED',
      reason: GRACE_EXCEEDED,
    });
  });
});

describe('a Ray that cannot answer', () => {
  test.for([
    [{ status: 500, body: '{"error": "overloaded"}' }, /answered 500/],
    [{ status: 200, body: '{}' }, /does not describe a job/],
    [{ status: 401, body: 'Unauthorized' }, /answered 401/],
  ])('is told from one that has no job: %j', async ([reply, message]) => {
    const run = await simulatedJob({ submissionMode: 'HTTPMode' });
    run.ray.intercept = () => reply;
    run.sim.settle();
    expect(run.status).toMatchObject({ jobStatus: 'RUNNING', message: expect.stringMatching(message) });
    expect(summarize(run.job).cause.message).toMatch(/^Ray cannot be asked/);
    expect(run.ray.submissions).toHaveLength(1);
  });

  test('fails the job for good after the timeout, counted across a restart', async () => {
    const run = await simulatedJob({ backoffLimit: 3 });
    run.raySays('RUNNING');
    run.rayGoesDown();
    run.wait(200);
    run.sim.restart();
    run.sim.settle();
    run.wait(99);
    expect(run.phase).toBe('Running');
    run.wait(1);
    expect(run.status).toMatchObject({
      jobDeploymentStatus: 'Failed',
      reason: 'JobStatusCheckTimeoutExceeded',
      jobStatus: 'FAILED',
    });
    expect(run.submitter).toBeUndefined();
  });

  test('or that refuses the submission, is quoted until the timeout', async () => {
    const env = { RAYJOB_STATUS_CHECK_TIMEOUT_SECONDS: '40' };
    const run = await simulatedJob(
      { submissionMode: 'HTTPMode', clusterSelector: { 'ray.io/cluster': 'later' } },
      { env },
    );
    run.ray.intercept = ({ method }) =>
      method === 'POST' && { status: 400, body: 'Traceback\nValueError: bad pip\n' };
    run.edit(ON_SHARED);
    expect(run.status.message).toBe('could not submit the job: Ray answered 400: ValueError: bad pip');
    run.wait(40);
    expect(run.status.reason).toBe('JobStatusCheckTimeoutExceeded');
  });
});

describe('a pod that cannot start is named in the message at once (kuberay#4178)', () => {
  const noImage = { ready: false, restartCount: 0, state: { waiting: { reason: 'ImagePullBackOff' } } };
  const crashing = { ready: false, restartCount: 2, lastState: { terminated: { exitCode: 3 } } };

  test.for([
    ['ray.io/group', { containerStatuses: [{ name: 'ray', ...noImage }] }, /cannot pull image ray:2.54.0/],
    [
      'ray.io/group',
      { initContainerStatuses: [{ name: 'fetch', ...crashing }] },
      /container fetch .* code 3/,
    ],
    [
      'job-name',
      { containerStatuses: [{ name: 'ray-job-submitter', ...noImage }] },
      /ray-job-submitter .* cannot pull/,
    ],
  ])('with the label %s: %j', async ([label, status, message]) => {
    const isTarget = ({ metadata }) => ['work', 'train'].includes(metadata.labels[label]);
    const run = await simulatedJob({}, { starts: (pod) => !isTarget(pod) });
    run.store.patch(run.store.list(pods).find(isTarget), { status });
    run.sim.settle();
    expect(run.status.message).toMatch(message);
    expect(run.status.conditions).toMatchObject([{ type: 'Stalled', status: 'True' }]);
  });
});

describe('deadlines', () => {
  test('on a shared cluster the Ray job is stopped and the cluster is untouched (kuberay#2314)', async () => {
    const run = await simulatedJob({ ...ON_SHARED, activeDeadlineSeconds: 60 });
    const before = run.cluster;
    run.raySays('RUNNING');
    run.wait(70);
    expect(run.status).toMatchObject({
      jobDeploymentStatus: 'Failed',
      reason: 'DeadlineExceeded',
      jobStatus: 'STOPPED',
    });
    expect(run.ray.jobs.get(run.status.jobId).status).toBe('STOPPED');
    expect(run.submitter).toBeUndefined();
    expect(run.cluster).toEqual(before);
    expect(run.job.metadata.annotations).not.toHaveProperty(['muster.dev/stopping']);
  });

  test('a submitter that ends with the stopped job is kept for its log', async () => {
    const run = await simulatedJob({ activeDeadlineSeconds: 60 });
    run.raySays('RUNNING');
    run.wait(61);
    run.submitterEnds();
    run.wait(60);
    expect(run.submitter).toBeDefined();
  });

  test('a job that a sidecar submits after the deadline is stopped too', async () => {
    const run = await simulatedJob({ submissionMode: 'SidecarMode', activeDeadlineSeconds: 60 });
    run.wait(100);
    run.raySays('RUNNING');
    expect(run.status.jobStatus).toBe('STOPPED');
  });

  test('the active deadline includes the start, says what was awaited, and is not retried', async () => {
    const run = await simulatedJob({ activeDeadlineSeconds: 60, backoffLimit: 2 }, { starts: () => false });
    run.wait(60);
    expect(run.status).toMatchObject({
      jobDeploymentStatus: 'Failed',
      reason: 'DeadlineExceeded',
      failed: 1,
    });
    expect(run.status.message).toMatch(/activeDeadlineSeconds of 60: waiting for RayCluster/);
  });

  test('the pre-running deadline is retried, and does not apply once Running', async () => {
    const run = await simulatedJob(
      { preRunningDeadlineSeconds: 60, backoffLimit: 2 },
      { starts: () => false },
    );
    run.wait(60);
    run.sim.assume.starts = undefined;
    run.wait(1000);
    expect(run.status).toMatchObject({ jobDeploymentStatus: 'Running', failed: 2 });
  });

  test.for([
    ['activeDeadlineSeconds', 'DeadlineExceeded'],
    ['preRunningDeadlineSeconds', 'PreRunningDeadlineExceeded'],
  ])('%s applies while Waiting', async ([field, reason]) => {
    const run = await simulatedJob({ submissionMode: 'InteractiveMode', [field]: 60 });
    run.sim.advance(60_000);
    expect(run.status).toMatchObject({ jobDeploymentStatus: 'Failed', reason });
  });
});

test('Ray is asked every second, and anew when the submitter ends', async () => {
  const run = await simulatedJob();
  const { reply } = run.sim.assume;
  let probe;
  run.sim.assume.reply = (request) => reply((probe = request));
  run.raySays('RUNNING');
  expect(probe.every).toBe(1000);
  const { epoch } = probe;
  run.submitterEnds();
  expect(probe.epoch).not.toBe(epoch);
});
