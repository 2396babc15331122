import { expect, test } from 'vitest';
import { jobs, pods } from '../../../src/api/core-kinds.ts';
import { ownerReferenceTo } from '../../../src/api/objects.ts';
import { volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { jobClusterSpec, rayJob, raySimulation } from '../../support/ray-job.ts';
import { standInDashboards } from '../../support/stand-in-dashboard.ts';

const CLUSTER = 'train-raycluster-abcde';

/** A job as KubeRay 1.1 left it an hour ago, not yet planned: its names, its finalizer and a submitter without labels. */
async function leftByKubeRay({ spec = {}, status = {}, name = 'train', inRay = 'RUNNING', flags = {} } = {}) {
  const sim = await raySimulation({ flags });
  const dashboardOf = standInDashboards(sim);
  const { store } = sim;
  const made = sim.apply(
    rayJob(
      { managedBy: 'kueue.x-k8s.io/multikueue', ...spec },
      { name, finalizers: ['ray.io/rayjob-finalizer'] },
    ),
  );
  const owned = { namespace: 'ml', ownerReferences: [ownerReferenceTo(made)] };
  const cluster = sim.apply({
    apiVersion: 'ray.io/v1',
    kind: 'RayCluster',
    metadata: { ...owned, name: CLUSTER },
    spec: jobClusterSpec(),
  });
  sim.settle();
  if (!spec.submissionMode) {
    const template = {
      spec: { containers: [{ name: 'ray-job-submitter', command: ['ray', 'job', 'submit'] }] },
    };
    const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { ...owned, name }, spec: { template } };
    store.create({ ...job, status: { active: 1 } });
  }
  const ray = dashboardOf(store.list(pods)[0]);
  if (inRay) ray.setJob('theirs', inRay);
  store.patch(made, {
    spec: { managedBy: null },
    status: {
      jobDeploymentStatus: 'Running',
      jobStatus: inRay || undefined,
      jobId: 'theirs',
      rayClusterName: CLUSTER,
      dashboardURL: `${CLUSTER}-head-svc.ml.svc.cluster.local:8265`,
      startTime: '2026-01-01T00:00:00Z',
      ...status,
    },
  });
  sim.now += 3_600_000;
  sim.writes.length = 0;
  const job = () => store.get(rayJobs, name, 'ml');
  const edit = (changes) => {
    store.patch(job(), { spec: changes });
    sim.settle();
  };
  /** All but the job's own bookkeeping and the Service that KubeRay 1.1 did not make. */
  const changes = () =>
    sim.writes
      .filter(({ object }) => !['RayJob', 'Service'].includes(object.kind))
      .map(({ verb, object }) => `${verb} ${object.kind}`);
  return { sim, store, ray, cluster, job, edit, changes };
}

test.for([undefined, 'HTTPMode'])(
  'a running job is followed to its end and never submitted again (%s)',
  async (submissionMode) => {
    const { sim, store, ray, job, changes } = await leftByKubeRay({
      spec: { submissionMode, backoffLimit: 1 },
    });
    for (const submitter of store.list(jobs))
      store.patch(submitter, {
        status: {
          conditions: [{ type: 'Complete', status: 'True', lastTransitionTime: '2026-01-01T00:00:09Z' }],
        },
      });
    sim.settle();
    expect(job().status).toMatchObject({
      jobDeploymentStatus: 'Running',
      jobId: 'theirs',
      rayClusterName: CLUSTER,
    });
    ray.setJob('theirs', 'SUCCEEDED');
    sim.settle();
    expect(job().status.jobDeploymentStatus).toBe('Complete');
    expect(changes()).toEqual([]);
  },
);

test('a job that KubeRay submitted but had not yet seen in Ray is not submitted again', async () => {
  const { sim, ray, job } = await leftByKubeRay({
    spec: { submissionMode: 'HTTPMode' },
    status: { jobStatus: undefined },
  });
  sim.settle();
  expect(job().status.jobStatus).toBe('RUNNING');
  expect(ray.submissions).toEqual([]);
});

test("a submitter that KubeRay made just before it stopped is the job's only one", async () => {
  const { sim, store, job } = await leftByKubeRay({
    inRay: '',
    status: { jobDeploymentStatus: 'Initializing' },
  });
  const [before] = store.list(jobs);
  sim.settle();
  expect(job().status.jobDeploymentStatus).toBe('Running');
  expect(store.list(jobs)).toMatchObject([{ metadata: { uid: before.metadata.uid }, spec: before.spec }]);
});

test('a name and a TTL that an older release accepted are not held against the job, even on a retry', async () => {
  const name = `7.${'a'.repeat(55)}`;
  const spec = { submissionMode: 'HTTPMode', ttlSecondsAfterFinished: 60, backoffLimit: 1 };
  const { sim, job } = await leftByKubeRay({ name, spec, inRay: 'FAILED' });
  sim.settle();
  expect(job().status).toMatchObject({ jobDeploymentStatus: 'Running', failed: 1, jobStatus: 'RUNNING' });
  expect(job().status.conditions).toBeUndefined();
});

test('a Ray job that KubeRay failed and left running is reported once, and stopped at the next edit', async () => {
  const status = { jobDeploymentStatus: 'Failed', endTime: '2026-01-01T00:10:00Z' };
  const { sim, ray, job, edit, changes } = await leftByKubeRay({ status });
  sim.settle();
  sim.restart();
  sim.settle();
  expect(sim.events.filter(({ reason }) => reason === 'RayJobLeftRunning')).toHaveLength(1);
  expect(changes()).toEqual([]);
  edit({ metadata: { edited: 'yes' } });
  expect([ray.jobs.get('theirs').status, job().status.jobStatus]).toEqual(['STOPPED', 'STOPPED']);
});

test('a job that KubeRay let wait past its deadline keeps its cluster until the next edit', async () => {
  const spec = {
    submissionMode: 'InteractiveMode',
    activeDeadlineSeconds: 60,
    shutdownAfterJobFinishes: true,
  };
  const { sim, job, edit, changes } = await leftByKubeRay({
    spec,
    inRay: '',
    status: { jobDeploymentStatus: 'Waiting', jobId: undefined },
  });
  sim.settle();
  expect(sim.causeOf(job()).reason).toBe('HeldSinceTakeover');
  expect(changes()).toEqual([]);
  edit({ activeDeadlineSeconds: 61 });
  expect(job().status.reason).toBe('DeadlineExceeded');
});

test.for([
  [{}, 'RUNNING', 'Running'],
  [{ endTime: '2026-01-01T00:10:00Z' }, 'SUCCEEDED', 'Complete'],
  [{ endTime: '2026-01-01T00:10:00Z' }, 'FAILED', 'Failed'],
])(
  'a job that KubeRay rejected late (%j, %s) goes back to %s at the next edit, with no second run',
  async ([more, inRay, phase]) => {
    const status = { jobDeploymentStatus: 'ValidationFailed', reason: 'ValidationFailed', ...more };
    const { sim, job, edit, changes } = await leftByKubeRay({ status, inRay });
    sim.settle();
    expect(sim.causeOf(job()).reason).toBe('HeldSinceTakeover');
    edit({ metadata: { edited: 'yes' } });
    expect(job().status.jobDeploymentStatus).toBe(phase);
    expect(changes()).toEqual([]);
  },
);

test("a cluster with a group of its own gets no second one to hold the queue's quota", async () => {
  const { sim, store, cluster } = await leftByKubeRay({ flags: { batchScheduler: 'volcano' } });
  const metadata = {
    name: `ray-${CLUSTER}-pg`,
    namespace: 'ml',
    ownerReferences: [ownerReferenceTo(cluster)],
  };
  store.create({
    apiVersion: 'scheduling.volcano.sh/v1beta1',
    kind: 'PodGroup',
    metadata,
    spec: { minMember: 2 },
  });
  sim.settle();
  expect(store.list(volcanoPodGroups)).toMatchObject([{ metadata }]);
});
