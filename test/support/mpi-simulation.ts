// One MPIJob in a `Simulation`, with a stand-in for the part of Kubernetes' Job controller that suspends and resumes.
import { jobs, pods } from '../../src/api/core-kinds.ts';
import { compareText, isOwnedBy } from '../../src/api/objects.ts';
import { defaultScheduler } from '../../src/common/gang/scheduler.ts';
import { withCommonCauses } from '../../src/common/pods/common-causes.ts';
import { isFinished } from '../../src/common/pods/state.ts';
import { withBadNodes } from '../../src/common/recovery/bad-nodes.ts';
import { timestamp } from '../../src/lib/time.ts';
import { assumeHealthy, healthyStatus } from '../../src/simulate/assumed-health.ts';
import { Simulation } from '../../src/simulate/simulation.ts';
import { mpiJobDefinition, mpiJobs } from '../../src/workloads/mpi/api.ts';
import { mpiJobController } from '../../src/workloads/mpi/controller.ts';
import { DEFAULT_MPI_SETTINGS } from '../../src/workloads/mpi/index.ts';
import { conditionOf, exited, statesOf } from './mpi.ts';

const ENDING = 'example.com/ending';

/** A Job goes at once, and its running pod a little later. */
export function deleteChild({ store }, object) {
  const running = store.list(pods).filter((pod) => isOwnedBy(pod, object.metadata) && !isFinished(pod));
  if (object.kind === 'Job')
    for (const pod of running) store.patch(pod, { metadata: { finalizers: [ENDING] } });
  store.delete(object);
}

function followSuspension(sim) {
  for (const pod of sim.store.list(pods))
    if (pod.metadata.finalizers?.includes(ENDING)) sim.store.patch(pod, { metadata: { finalizers: null } });
  for (const job of sim.store.list(jobs)) {
    const own = sim.store.list(pods).filter((pod) => isOwnedBy(pod, job.metadata));
    if (job.spec.suspend) for (const pod of own.filter((each) => !isFinished(each))) sim.store.delete(pod);
    else if (own.length === 0 && !job.status?.conditions)
      assumeHealthy(job, sim.store, sim.now, sim.assume.starts ?? (() => true));
  }
}

/** Applies the manifest and settles. `before` runs first, and `definitions: []` is like an upstream CRD. */
export function simulateMpi(
  manifest,
  { scheduler = defaultScheduler, settings = {}, before = (_sim) => {}, ...more } = {},
) {
  const schedulers = { v1: scheduler, v2beta1: scheduler };
  const controller = mpiJobController({ ...DEFAULT_MPI_SETTINGS, schedulers, ...settings });
  const sim = new Simulation({
    controllers: [
      withCommonCauses(withBadNodes(controller, settings.recovery ?? DEFAULT_MPI_SETTINGS.recovery)),
    ],
    definitions: [mpiJobDefinition],
    ...more,
  });
  const { name } = manifest.metadata;
  const world = {
    sim,
    controller,
    get job() {
      return sim.store.get(mpiJobs, name, 'default');
    },
    get states() {
      return statesOf(world.job);
    },
    get cause() {
      return sim.causeOf(world.job);
    },
    get launcher() {
      return sim.store.list(pods).find(({ metadata }) => metadata.name.startsWith(`${name}-launcher`));
    },
    get launcherJob() {
      return world.get(jobs, `${name}-launcher`);
    },
    get children() {
      return sim.store.all().filter(({ metadata }) => metadata.ownerReferences?.[0].kind === 'MPIJob');
    },
    /** Without the job's name, and the launcher's without its suffix. */
    get podNames() {
      const short = ({ metadata }) => metadata.name.slice(name.length + 1).replace(/^launcher.*/, 'launcher');
      return sim.store.list(pods).map(short).toSorted(compareText);
    },
    worker: (index) => world.get(pods, `${name}-worker-${index}`),
    get: (kind, child) => sim.store.get(kind, child, 'default'),
    condition: (type) => conditionOf(world.job, type),
    writes: (verb, kind = 'Pod') =>
      sim.writes
        .filter((write) => write.verb === verb && write.object.kind === kind)
        .map(({ object }) => object.metadata.name),
    events: (reason) => sim.events.filter((event) => event.reason === reason),

    settle() {
      for (let version; version !== sim.store.version;) {
        sim.settle();
        version = sim.store.version;
        followSuspension(sim);
      }
    },
    patch(object, patch) {
      sim.store.patch(object, patch);
      world.settle();
    },
    edit: (spec) => world.patch(world.job, { spec }),
    delete(object) {
      deleteChild(sim, object);
      world.settle();
    },
    start: (pod) =>
      world.patch(pod, { status: { ...healthyStatus(pod, sim.now), initContainerStatuses: null } }),
    exit: (pod, code) => world.patch(pod, { status: exited(pod, code) }),
    evict: (pod) =>
      world.patch(pod, { status: { phase: 'Failed', reason: 'Evicted', message: 'low on memory' } }),
    /** Keeps a pod, once deleted, until the function that it returns is called. */
    linger(pod) {
      sim.store.patch(pod, { metadata: { finalizers: ['example.com/slow'] } });
      return () => world.patch(pod, { metadata: { finalizers: null } });
    },
    /** As `kubectl replace` does. */
    replace: () => world.patch(world.job, { metadata: { annotations: null } }),
    /** Shows the launcher's init container at work. */
    showLauncherWaiting() {
      const state = { running: { startedAt: timestamp(sim.now) } };
      const initContainerStatuses = [{ name: 'wait-for-workers', ready: false, restartCount: 0, state }];
      world.patch(world.launcher, {
        status: { phase: 'Pending', conditions: null, containerStatuses: null, initContainerStatuses },
      });
    },
    /** Ends the launcher, for good. */
    finish(code = 0, { settle = true } = {}) {
      sim.store.patch(world.launcher, { status: exited(world.launcher, code) });
      const status =
        code === 0
          ? {
              succeeded: 1,
              completionTime: timestamp(sim.now),
              conditions: [{ type: 'Complete', status: 'True' }],
            }
          : { failed: 1, conditions: [{ type: 'Failed', status: 'True', reason: 'BackoffLimitExceeded' }] };
      if (world.launcherJob) sim.store.patch(world.launcherJob, { status: { ...status, active: null } });
      if (settle) world.settle();
    },
    /** Restarts the operator, and returns what it then writes or announces. */
    noise() {
      const [writes, events] = [sim.writes.length, sim.events.length];
      sim.restart();
      world.settle();
      return [...sim.writes.slice(writes), ...sim.events.slice(events)];
    },
  };
  sim.apply({ ...manifest, metadata: { ...manifest.metadata, namespace: 'default' } });
  before(sim);
  world.settle();
  return world;
}
