// RayJobs for tests, and a Simulation that runs them against stand-in dashboards.
import { jobs, pods } from '../../src/api/core-kinds.ts';
import { isOwnedBy } from '../../src/api/objects.ts';
import { timestamp } from '../../src/lib/time.ts';
import { assumeHealthy } from '../../src/simulate/assumed-health.ts';
import { Simulation } from '../../src/simulate/simulation.ts';
import { rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { rayFamily } from '../../src/workloads/ray/index.ts';
import { rayJobs } from '../../src/workloads/ray/job/api.ts';
import { standInDashboards } from './stand-in-dashboard.ts';

export function jobClusterSpec({ workers = 1, image = 'ray:2.54.0', ...more } = {}) {
  const template = () => ({
    spec: { containers: [{ name: 'ray', image, resources: { requests: { cpu: '1' } } }] },
  });
  return {
    headGroupSpec: { rayStartParams: {}, template: template() },
    workerGroupSpecs: [
      {
        groupName: 'work',
        replicas: workers,
        minReplicas: 0,
        maxReplicas: 10,
        rayStartParams: {},
        template: template(),
      },
    ],
    ...more,
  };
}

export function rayJob(spec = {}, metadata = {}) {
  return {
    apiVersion: 'ray.io/v1',
    kind: 'RayJob',
    metadata: { name: 'train', namespace: 'ml', ...metadata },
    spec: {
      entrypoint: 'python train.py',
      ...(!spec.clusterSelector && { rayClusterSpec: jobClusterSpec() }),
      ...spec,
    },
  };
}

export const ON_SHARED = { clusterSelector: { 'ray.io/cluster': 'shared' } };

/** By default its jobs wait for a cluster named `shared`. */
export function rayCronJob(spec = {}, metadata = {}) {
  return {
    apiVersion: 'ray.io/v1',
    kind: 'RayCronJob',
    metadata: { name: 'report', namespace: 'ml', ...metadata },
    spec: { schedule: '0 * * * *', timeZone: 'UTC', jobTemplate: rayJob(ON_SHARED).spec, ...spec },
  };
}

export function sharedCluster(more = {}) {
  const metadata = { name: 'shared', namespace: 'ml' };
  return { apiVersion: 'ray.io/v1', kind: 'RayCluster', metadata, spec: jobClusterSpec(more) };
}

export async function raySimulation({ flags = {}, env = {}, ...assume } = {}) {
  const controllers = rayFamily.controllers({ flags, env });
  return new Simulation({ controllers, definitions: rayFamily.definitions, ...assume });
}

/** Applies a job, and a cluster named `shared` if it selects one, and settles. Each method that changes something settles too. */
export async function simulatedJob(spec = {}, { metadata = {}, shared = {}, ...setup } = {}) {
  const sim = await raySimulation(setup);
  const dashboardOf = standInDashboards(sim);
  const { store } = sim;
  const manifest = rayJob(spec, metadata);
  const { name } = manifest.metadata;
  const settled =
    (change) =>
    (...args) => {
      change(...args);
      sim.settle();
    };

  const run = {
    sim,
    store,
    get job() {
      return store.get(rayJobs, name, 'ml');
    },
    get status() {
      return run.job.status;
    },
    get phase() {
      return run.status.jobDeploymentStatus;
    },
    get cause() {
      return sim.causeOf(run.job);
    },
    get cluster() {
      return store.get(rayClusters, run.status.rayClusterName, 'ml');
    },
    get head() {
      return store.list(pods).find(({ metadata }) => metadata.labels['ray.io/node-type'] === 'head');
    },
    get ray() {
      return dashboardOf(run.head);
    },
    get submitter() {
      return store.get(jobs, name, 'ml');
    },
    get submitterPod() {
      return store.list(pods).find(({ metadata }) => metadata.labels['job-name'] === name);
    },
    /** The reasons of the job's events. */
    get events() {
      return sim.events.filter(({ about }) => about === `RayJob/${name}`).map(({ reason }) => reason);
    },
    /** Each phase that was saved, in order. */
    get phases() {
      const saved = sim.writes.filter(({ verb, object }) => verb === 'status' && object.kind === 'RayJob');
      const all = saved.map(({ object }) => object.status.jobDeploymentStatus);
      return all.filter((phase, index) => index === 0 || phase !== all[index - 1]);
    },
    created: (kind) =>
      sim.writes
        .filter(({ verb, object }) => verb === 'create' && object.kind === kind)
        .map(({ object }) => object),

    edit: settled((changes) => store.patch(run.job, { spec: changes })),
    remove: settled((object) => store.delete(object)),
    wait: settled((seconds) => sim.advance(seconds * 1000)),
    raySays: settled((status, message) => run.ray.setJob(run.status.jobId, status, message)),
    rayGoesDown: settled(() => {
      run.ray.intercept = () => {
        throw new Error('connection refused');
      };
    }),
    submitterEnds: settled((failed = false) => endSubmitter(run, failed)),
    /** The job ends in Ray, and its submitter, if it has one, with it. */
    ends: settled((status) => {
      run.ray.setJob(run.status.jobId, status);
      endSubmitter(run, spec.submissionMode === 'SidecarMode' && status === 'FAILED');
    }),
  };
  if (spec.clusterSelector && shared) sim.apply(sharedCluster(shared));
  sim.apply(manifest);
  sim.settle();
  return run;
}

/** Does not settle, so that it can happen while the operator is down. */
export function endSubmitter({ sim, store, submitter, head }, failed = false) {
  const at = timestamp(sim.now);
  if (submitter) {
    const end = failed ? { type: 'Failed', reason: 'BackoffLimitExceeded' } : { type: 'Complete' };
    store.patch(submitter, {
      status: { active: null, conditions: [{ ...end, status: 'True', lastTransitionTime: at }] },
    });
    return;
  }
  const state = { terminated: { exitCode: Number(failed), finishedAt: at } };
  const containerStatuses = head.status.containerStatuses.map((status) =>
    status.name === 'ray-job-submitter' ? { ...status, ready: false, state } : status,
  );
  store.patch(head, { status: { containerStatuses } });
}

/** An object as it is exported and applied again: without its identity, owners and status. */
export function copyOf({ status, metadata: { name, namespace, labels, annotations }, ...object }, more = {}) {
  return { ...object, metadata: { name, namespace, labels, annotations, ...more } };
}

/** Loses every object, brings back those `wanted` as Velero does, and settles. Pods are left to their controllers. */
export function restore(sim, wanted = ({ kind }) => kind !== 'Pod') {
  const { store } = sim;
  const backup = store.all();
  for (const object of backup) store.patch(object, { metadata: { finalizers: null } });
  for (const object of backup) store.delete(object);
  for (const object of backup.filter(wanted)) {
    const labels = { ...object.metadata.labels, 'velero.io/restore-name': 'nightly' };
    assumeHealthy(store.create(copyOf(object, { labels })), store, sim.now, () => true);
  }
  sim.settle();
}

/** Deletes as `--cascade=orphan` does, and settles. */
export function orphan(sim, owner) {
  for (const child of sim.store.all().filter((object) => isOwnedBy(object, owner.metadata)))
    sim.store.patch(child, { metadata: { ownerReferences: null } });
  sim.store.delete(owner);
  sim.settle();
}
