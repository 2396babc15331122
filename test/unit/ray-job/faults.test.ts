import { describe, expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { summarize } from '../../../src/workloads/ray/job/status.ts';
import { endSubmitter, ON_SHARED, simulatedJob } from '../../support/ray-job.ts';

const GRACE_EXCEEDED = 'JobDeploymentStatusTransitionGracePeriodExceeded';

/** The kubelet is to kill its pod, and the Job is to make no other. Both stay, for the log. */
function expectSubmitterKilled(run) {
  expect(run.submitter.spec.backoffLimit).toBe(0);
  expect(run.submitterPod.spec.activeDeadlineSeconds).toBe(1);
}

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

  test.for([
    ['nothing else', 0, () => {}],
    ['a restart of the operator', 0, (run) => run.sim.restart()],
    ['kubectl replace', 60, (run) => run.store.patch(run.job, { metadata: { annotations: null } })],
  ])(
    'when a job that outlived its submitter has a minute of silence, after %s',
    async ([, later, mishap]) => {
      const run = await simulatedJob();
      run.raySays('RUNNING');
      run.submitterEnds();
      run.wait(later);
      mishap(run);
      run.rayGoesDown();
      run.wait(60);
      run.ray.intercept = undefined;
      run.raySays('SUCCEEDED');
      expect(run.phase).toBe('Complete');
      expect(run.status.jobStatusCheckFailureStartTime).toBeUndefined();
    },
  );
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
      if (submissionMode === 'K8sJobMode') expectSubmitterKilled(run);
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

describe('the failure says what became of the head', () => {
  const disrupted = (reason) => ({ conditions: [{ type: 'DisruptionTarget', status: 'True', reason }] });

  test.for([
    ['K8sJobMode', disrupted('EvictionByEvictionAPI'), 'evicted, and Ray no longer knows'],
    ['HTTPMode', disrupted('PreemptionByScheduler'), 'preempted, and Ray no longer knows'],
    ['HTTPMode', { phase: 'Failed', reason: 'Evicted', message: 'low on memory' }, 'evicted (low on memory)'],
    ['SidecarMode', disrupted('EvictionByEvictionAPI'), 'evicted'],
    ['K8sJobMode', {}, 'deleted'],
  ])('in %s, after the pod and the operator have gone: %j', async ([submissionMode, status, fate]) => {
    const run = await simulatedJob({ submissionMode });
    run.raySays('RUNNING');
    const { head } = run;
    run.store.patch(head, { metadata: { finalizers: ['test/terminating'] }, status });
    run.remove(head);
    run.sim.restart();
    run.store.patch(head, { metadata: { finalizers: null } });
    run.wait(0);
    expect(run.phase).toBe('Failed');
    expect(run.status.message.split(`head pod ${head.metadata.name} was `)[1]).toContain(fate);
  });

  test('when nobody saw the pod go', async () => {
    const run = await simulatedJob({ submissionMode: 'HTTPMode' });
    run.wait(60);
    run.remove(run.head);
    expect(run.status.message).toContain(`the head pod was replaced by ${run.head.metadata.name}`);
  });

  test('when its container was restarted', async () => {
    const run = await simulatedJob({ submissionMode: 'HTTPMode' });
    const terminated = { exitCode: 137, reason: 'OOMKilled', finishedAt: '2026-01-01T00:01:00Z' };
    run.store.patch(run.head, {
      status: { containerStatuses: [{ name: 'ray', lastState: { terminated } }] },
    });
    run.ray.jobs.clear();
    run.wait(60);
    expect(run.status.message).toMatch(/^Ray exited in head pod \S+ with code 137 \(OOMKilled\)/);
  });

  test('but not of a loss that the job survived', async () => {
    const run = await simulatedJob({ submissionMode: 'HTTPMode' });
    const { head, ray } = run;
    run.sim.assume.reply = (request) => ray.reply(request);
    run.store.patch(head, { metadata: { finalizers: ['test/terminating'] } });
    run.remove(head);
    run.store.patch(head, { metadata: { finalizers: null } });
    run.wait(0);
    ray.setJob(run.status.jobId, 'FAILED', 'a bug');
    run.wait(0);
    expect(run.status.message).toBe('a bug');
  });
});

describe.for(['cluster', 'submitter'])('a pod of the %s that is slow to end', (owner) => {
  test.for([
    ['Suspending', (run) => run.edit({ suspend: true }), 'Suspended', 0],
    ['Retrying', (run) => run.ends('FAILED'), 'Running', 1],
  ])('keeps the job %s (kueue#1146, kuberay#5211)', async ([phase, begin, next, clusters]) => {
    const run = await simulatedJob({ shutdownAfterJobFinishes: true, backoffLimit: 1 });
    const pod = owner === 'cluster' ? run.head : run.submitterPod;
    run.store.patch(pod, { metadata: { finalizers: ['test/terminating'] } });
    begin(run);
    run.sim.advance(61_000);
    expect([run.phase, run.cluster]).toEqual([phase, undefined]);
    expect(run.cause).toMatchObject({ stuck: true, about: { name: pod.metadata.name } });
    run.store.patch(pod, { metadata: { finalizers: null } });
    run.wait(0);
    expect([run.phase, run.created('RayCluster').length]).toEqual([next, 1 + clusters]);
  });
});

describe('the submitter', () => {
  test('that is gone, like the head, may have run the job, which is not run again', async () => {
    const run = await simulatedJob({ backoffLimit: 1 });
    run.sim.now += 600_000;
    run.store.delete(run.submitter);
    run.remove(run.head);
    expect(run.status).toMatchObject({ jobDeploymentStatus: 'Failed', reason: 'SubmitterLost' });
    expect(run.created('Job')).toHaveLength(1);
  });

  test('that is gone after the job ended unseen is not made again', async () => {
    const run = await simulatedJob();
    run.ray.setJob(run.status.jobId, 'SUCCEEDED');
    run.remove(run.submitter);
    expect([run.phase, run.created('Job').length]).toEqual(['Complete', 1]);
  });

  test.for(['K8sJobMode', 'SidecarMode'])('whose token is refused says so in %s', async (submissionMode) => {
    const run = await simulatedJob({ submissionMode });
    const containerStatuses = [{ name: 'ray-job-submitter', state: { terminated: { exitCode: 77 } } }];
    if (run.submitter) endSubmitter(run, true);
    run.store.patch(run.submitterPod ?? run.head, { status: { containerStatuses } });
    run.wait(0);
    expect(run.status.reason).toBe('SubmissionFailed');
    expect(run.status.message).toContain("Ray refused the submitter's token");
  });

  test('that outlasts being killed is deleted', async () => {
    const run = await simulatedJob({ activeDeadlineSeconds: 60 });
    run.raySays('RUNNING');
    run.sim.advance(129_000);
    expectSubmitterKilled(run);
    run.sim.advance(1000);
    expect(run.submitter).toBeUndefined();
  });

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

  test('gets a while to print the log, and is then killed', async () => {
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
    expectSubmitterKilled(run);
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
    expectSubmitterKilled(run);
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
  test.for([
    ['its own cluster is deleted', {}, false],
    ['a shared cluster stays, with a warning', ON_SHARED, true],
  ])('if Ray cannot be asked to stop the job, %s', async ([, spec, stays]) => {
    const run = await simulatedJob({ ...spec, submissionMode: 'HTTPMode', activeDeadlineSeconds: 60 });
    run.rayGoesDown();
    run.sim.advance(359_000);
    expect([run.status.reason, run.cluster.kind]).toEqual(['DeadlineExceeded', 'RayCluster']);
    run.sim.advance(1000);
    expect([Boolean(run.cluster), run.events.includes('RayJobLeftRunning')]).toEqual([stays, stays]);
  });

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
    expectSubmitterKilled(run);
    expect(run.cluster).toEqual(before);
    run.submitterEnds(true);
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
