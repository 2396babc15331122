import { describe, expect, test } from 'vitest';
import { pods, services } from '../../../src/api/core-kinds.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { rayJobGauges } from '../../../src/workloads/ray/job/metrics.ts';
import { summarize } from '../../../src/workloads/ray/job/status.ts';
import {
  jobClusterSpec,
  ON_SHARED,
  rayJob,
  raySimulation,
  sharedCluster,
  simulatedJob,
} from '../../support/ray-job.ts';

const SUBMITTING_MODES = ['K8sJobMode', 'HTTPMode', 'SidecarMode'];

test.for([
  [true, 'Complete'],
  [false, 'Running'],
])(
  "with shutdownAfterJobFinishes %s, a job is %s between its submitter's exit and the Job's end",
  async ([shutdownAfterJobFinishes, phase]) => {
    const run = await simulatedJob({ shutdownAfterJobFinishes });
    run.raySays('RUNNING');
    const containerStatuses = [{ name: 'ray-job-submitter', state: { terminated: { exitCode: 0 } } }];
    run.store.patch(run.submitterPod, { status: { containerStatuses } });
    run.raySays('SUCCEEDED');
    expect(run.status).toMatchObject({ jobStatus: 'SUCCEEDED', jobDeploymentStatus: phase });
  },
);

test.for(SUBMITTING_MODES)(
  'a job in %s runs to its end and its cluster is deleted',
  async (submissionMode) => {
    const run = await simulatedJob({ submissionMode, shutdownAfterJobFinishes: true });
    const { jobId, rayClusterName } = run.status;
    expect([jobId, rayClusterName]).toEqual(Array(2).fill(expect.stringMatching(/^train-\w{5}$/)));
    expect(run.status).toMatchObject({
      dashboardURL: `${rayClusterName}-head-svc.ml.svc.cluster.local:8265`,
      rayClusterStatus: { state: 'ready' },
    });
    expect(run.job.metadata.finalizers).toEqual(['ray.io/rayjob-finalizer']);
    expect(run.created('Job')).toHaveLength(Number(submissionMode === 'K8sJobMode'));
    expect(run.ray.submissions).toHaveLength(Number(submissionMode === 'HTTPMode'));

    run.raySays('RUNNING');
    run.wait(90);
    run.ends('SUCCEEDED');
    expect(run.phases).toEqual(['Initializing', 'Running', 'Complete']);
    expect(run.status).toMatchObject({
      jobStatus: 'SUCCEEDED',
      succeeded: 1,
      message: 'Job finished successfully.',
      endTime: '2026-01-01T00:01:30Z',
      rayJobInfo: { startTime: '2026-01-01T00:00:00Z', endTime: '2026-01-01T00:01:30Z' },
    });
    expect(summarize(run.job)).toEqual({ state: 'Complete', outcome: 'succeeded' });
    expect(run.cluster).toBeUndefined();
    expect(run.events).toEqual(
      expect.arrayContaining(['CreatedRayCluster', 'CreatedService', 'DeletedRayCluster']),
    );
    expect(run.job.metadata.annotations?.['muster.dev/stopping']).toBeUndefined();
  },
);

test.for([...SUBMITTING_MODES, 'InteractiveMode'])(
  'a job in %s reaches its pods with no Ray to answer',
  async (submissionMode) => {
    const sim = await raySimulation();
    sim.apply(rayJob({ submissionMode }));
    sim.settle();
    expect(sim.store.list(pods)).toHaveLength(submissionMode === 'K8sJobMode' ? 3 : 2);
  },
);

test("the cluster gets the job's labels and annotations, and no later edit", async () => {
  const run = await simulatedJob({}, { metadata: { labels: { team: 'a' }, annotations: { note: 'b' } } });
  expect(run.cluster.metadata.annotations).toMatchObject({ note: 'b' });
  expect(run.cluster.metadata.labels).toEqual({
    team: 'a',
    'ray.io/originated-from-cr-name': 'train',
    'ray.io/originated-from-crd': 'RayJob',
    'ray.io/job-submission-mode': 'K8sJobMode',
  });
  run.edit({ rayClusterSpec: jobClusterSpec({ workers: 3 }), submissionMode: 'HTTPMode' });
  expect(run.cluster.spec.workerGroupSpecs[0].replicas).toBe(1);
  expect(run.ray.submissions).toEqual([]);
});

test('nothing is submitted until every worker is ready', async () => {
  const run = await simulatedJob({}, { starts: (pod) => pod.metadata.labels['ray.io/node-type'] === 'head' });
  expect(run.phase).toBe('Initializing');
  expect(run.status.message).toMatch(/waiting for RayCluster train-\w+ to become ready/);
  expect(run.submitter).toBeUndefined();
});

test.for(['InteractiveMode', 'UserMode'])(
  '%s waits for spec.jobId, and follows a correction of it',
  async (submissionMode) => {
    const run = await simulatedJob({ submissionMode, entrypoint: undefined });
    expect(run.phase).toBe('Waiting');
    run.ray.setJob('mine 1', 'RUNNING');
    run.edit({ jobId: 'typo' });
    expect(run.cause.reason).toBe('JobNotFound');
    run.edit({ jobId: 'mine 1' });
    expect(run.status).toMatchObject({ jobId: 'mine 1', jobStatus: 'RUNNING' });
    run.raySays('SUCCEEDED');
    expect(run.phase).toBe('Complete');
    expect(run.ray.submissions).toEqual([]);
  },
);

test('a job that was stopped in Ray is Complete, and is not counted as a success', async () => {
  const run = await simulatedJob({ backoffLimit: 1 });
  run.ends('STOPPED');
  expect(run.status).toMatchObject({ jobDeploymentStatus: 'Complete', succeeded: 0 });
  expect(summarize(run.job).outcome).toBe('failed');
});

test("a change of Ray's message alone is saved", async () => {
  const run = await simulatedJob();
  run.raySays('PENDING', 'installing');
  run.raySays('PENDING', 'waiting for a GPU');
  expect(run.status.message).toBe('waiting for a GPU');
});

describe('retries', () => {
  test.for(SUBMITTING_MODES)(
    'in %s each gets a new cluster, and Failed shows only at the end',
    async (submissionMode) => {
      const run = await simulatedJob({ submissionMode, backoffLimit: 2 });
      const ids = new Set();
      for (const seconds of [10, 20, 30]) {
        ids.add(run.status.jobId);
        expect(run.store.list(rayClusters)).toHaveLength(1);
        const { selector } = run.store.get(services, 'train-head-svc', 'ml').spec;
        expect(selector['ray.io/cluster']).toBe(run.status.rayClusterName);
        run.wait(seconds);
        run.ends('FAILED');
      }
      expect([ids.size, run.created('RayCluster').length]).toEqual([3, 3]);
      const retried = ['Initializing', 'Running', 'Retrying', undefined];
      expect(run.phases).toEqual([...retried, ...retried, 'Initializing', 'Running', 'Failed']);
      expect(run.status).toMatchObject({ failed: 3, reason: 'AppFailed', jobStatus: 'FAILED' });
      expect(run.events.filter((reason) => reason === 'RetryingRayJob')).toHaveLength(2);

      const durations = rayJobGauges.find(({ name }) => name === 'kuberay_job_execution_duration_seconds');
      expect(
        durations
          .samples(run.job)
          .map(({ labels, value }) => [labels.job_deployment_status, labels.retry_count, value]),
      ).toEqual([
        ['Retrying', '0', 10],
        ['Retrying', '1', 20],
        ['Failed', '2', 30],
      ]);
    },
  );

  test("a given jobId is used again, and the event leaves out the job's log", async () => {
    const run = await simulatedJob({ submissionMode: 'HTTPMode', backoffLimit: 1, jobId: 'fixed' });
    run.raySays('FAILED', 'exit code 1, last available logs:\npassword=hunter2');
    expect(run.ray.submissions).toMatchObject([{ submission_id: 'fixed' }]);
    expect(run.sim.events.find(({ reason }) => reason === 'RetryingRayJob').message).toBe(
      'attempt 1 failed with AppFailed: exit code 1, last available logs:',
    );
  });
});

describe('suspend', () => {
  const suspendable = { shutdownAfterJobFinishes: true };

  test('a job created suspended has no pod, and resumes with the templates as they are then', async () => {
    const run = await simulatedJob({ ...suspendable, suspend: true });
    expect(run.phase).toBe('Suspended');
    expect(run.created('RayCluster')).toEqual([]);

    const rayClusterSpec = jobClusterSpec();
    const placed = { nodeSelector: { flavor: 'spot' } };
    Object.assign(rayClusterSpec.headGroupSpec.template.spec, placed);
    const submitterPodTemplate = {
      spec: { ...placed, restartPolicy: 'Never', containers: [{ name: 's', image: 'ray' }] },
    };
    run.edit({ suspend: false, rayClusterSpec, submitterPodTemplate });
    expect(run.head.spec).toMatchObject(placed);
    expect(run.submitter.spec.template.spec).toMatchObject(placed);
  });

  test('it removes the attempt, keeps the counters, and restarts the deadline', async () => {
    const run = await simulatedJob({ ...suspendable, backoffLimit: 1, activeDeadlineSeconds: 100 });
    run.ends('FAILED');
    run.raySays('RUNNING');
    run.edit({ suspend: true });
    expect(run.status).toEqual({
      jobDeploymentStatus: 'Suspended',
      failed: 1,
      startTime: expect.any(String),
      observedGeneration: 2,
    });
    expect(run.store.list(pods)).toEqual([]);
    run.wait(500);
    run.edit({ suspend: false });
    run.wait(99);
    expect(run.phase).toBe('Running');
  });

  test('once begun it runs to the end, even if it is called off', async () => {
    const run = await simulatedJob(suspendable);
    const first = run.store.patch(run.cluster, { metadata: { finalizers: ['test/slow'] } });
    run.edit({ suspend: true });
    run.edit({ suspend: false });
    expect(run.phase).toBe('Suspending');
    run.store.patch(first, { metadata: { finalizers: null } });
    run.sim.settle();
    expect(run.phases.slice(-5)).toEqual(['Suspending', 'Suspended', undefined, 'Initializing', 'Running']);
  });

  test('it is honoured while Waiting, and ignored once the job has ended', async () => {
    const waiting = await simulatedJob({ ...suspendable, submissionMode: 'InteractiveMode' });
    waiting.edit({ suspend: true });
    expect(waiting.phase).toBe('Suspended');

    const ended = await simulatedJob(suspendable);
    ended.raySays('SUCCEEDED');
    ended.edit({ suspend: true });
    expect(ended.phase).toBe('Complete');
  });
});

describe('clusterSelector', () => {
  test('a job waits for its cluster, and follows a corrected name', async () => {
    const run = await simulatedJob({ clusterSelector: { 'ray.io/cluster': 'typo' } });
    expect(run.cause).toMatchObject({ reason: 'RayClusterNotFound', stuck: true });
    run.edit(ON_SHARED);
    expect(run.status).toMatchObject({ jobDeploymentStatus: 'Running', rayClusterName: 'shared' });
  });

  test('a job whose selector is removed gets a cluster under a name of its own', async () => {
    const run = await simulatedJob(ON_SHARED, { shared: false });
    run.edit({ clusterSelector: null, rayClusterSpec: jobClusterSpec() });
    expect(run.cluster.metadata.name).toMatch(/^train-\w{5}$/);
  });

  test('the selected cluster wins over rayClusterSpec, and is never changed or deleted', async () => {
    const run = await simulatedJob({
      ...ON_SHARED,
      rayClusterSpec: jobClusterSpec(),
      shutdownAfterJobFinishes: true,
    });
    const before = run.cluster;
    run.ends('SUCCEEDED');
    expect(run.store.get(services, 'train-head-svc', 'ml')).toBeUndefined();
    run.remove(run.job);
    expect(run.store.list(rayClusters)).toEqual([before]);
  });
});

describe('deleting a RayJob', () => {
  test('stops its job on a shared cluster', async () => {
    const run = await simulatedJob(ON_SHARED);
    run.raySays('RUNNING');
    const { jobId } = run.status;
    run.remove(run.job);
    expect(run.job).toBeUndefined();
    expect(run.ray.jobs.get(jobId).status).toBe('STOPPED');
  });

  test('is not held up by a Ray that cannot be reached', async () => {
    const run = await simulatedJob();
    run.rayGoesDown();
    run.remove(run.job);
    expect(run.store.all()).toEqual([]);
  });
});

test('a job that MultiKueue manages is left entirely alone', async () => {
  const sim = await raySimulation();
  sim.apply(rayJob({ managedBy: 'kueue.x-k8s.io/multikueue' }));
  sim.settle();
  expect(sim.writes).toEqual([]);
});

test("a cluster that holds the job's name, and is somebody else's, is not used", async () => {
  const sim = await raySimulation();
  const job = sim.apply(rayJob());
  sim.round(2);
  const { rayClusterName: name } = sim.store.find(job).status;
  sim.apply({ ...sharedCluster(), metadata: { name, namespace: 'ml' } });
  sim.settle();
  expect(sim.store.list(rayJobs)[0].status.jobDeploymentStatus).toBe('Initializing');
  expect(sim.causeOf(job).reason).toBe('NameTaken');
});

test("the job's Service does not ask for the node port or the address of the cluster's", async () => {
  const rayClusterSpec = jobClusterSpec();
  rayClusterSpec.headGroupSpec.headService = {
    spec: {
      type: 'NodePort',
      clusterIP: '10.96.7.7',
      ports: [{ name: 'dashboard', port: 80, nodePort: 30080 }],
    },
  };
  const run = await simulatedJob({ rayClusterSpec });
  expect(run.status.dashboardURL).toMatch(/:80$/);
  expect(JSON.stringify(run.store.get(services, 'train-head-svc', 'ml'))).not.toMatch(/30080|10\.96\.7\.7/);
});
