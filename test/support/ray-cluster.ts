// Small RayCluster manifests, and one cluster in a `Simulation`.
import { pods } from '../../src/api/core-kinds.ts';
import { defaultScheduler } from '../../src/common/gang/scheduler.ts';
import { timestamp } from '../../src/lib/time.ts';
import { Simulation } from '../../src/simulate/simulation.ts';
import { rayClusterDefinition, rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { rayClusterController } from '../../src/workloads/ray/cluster/controller.ts';
import { DEFAULT_RAY_SETTINGS } from '../../src/workloads/ray/settings.ts';
import { settling } from './settling.ts';

export const rayTemplate = (container = {}, spec = {}) => ({
  spec: { containers: [{ name: 'ray', image: 'ray:1', ...container }], ...spec },
});

export const workerGroup = (groupName, replicas, more = {}) => ({
  groupName,
  replicas,
  template: rayTemplate(),
  ...more,
});

export const rayCluster = ({
  head = {},
  groups = [workerGroup('small', 2)],
  metadata = {},
  ...spec
} = {}) => ({
  apiVersion: 'ray.io/v1',
  kind: 'RayCluster',
  metadata: { name: 'demo', namespace: 'default', ...metadata },
  spec: { headGroupSpec: { template: rayTemplate(), ...head }, workerGroupSpecs: groups, ...spec },
});

export const conditionOf = (resource, type) =>
  resource.status?.conditions?.find((each) => each.type === type);

export const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).toSorted();

/** Applies the manifest and settles. `before` runs first, to put other objects in the store. */
export function simulateCluster(
  manifest,
  { settings = {}, scheduler = defaultScheduler, before = (_sim) => {}, ...assume } = {},
) {
  const sim = new Simulation({
    controllers: [rayClusterController({ ...DEFAULT_RAY_SETTINGS, ...settings }, scheduler)],
    definitions: [rayClusterDefinition],
    serves: ({ kind }) => kind !== 'Route',
    ...assume,
  });
  const { name, namespace } = manifest.metadata;
  const world = {
    ...settling(sim),
    sim,
    get cluster() {
      return sim.store.get(rayClusters, name, namespace);
    },
    get status() {
      return world.cluster.status;
    },
    get cause() {
      return sim.causeOf(world.cluster);
    },
    get head() {
      return world.pods('headgroup')[0];
    },
    condition: (type) => conditionOf(world.cluster, type),
    get: (kind, child) => sim.store.get(kind, child, namespace),
    /** In order of creation, without those that are terminating. */
    pods: (group?) =>
      sim.store
        .list(pods)
        .filter(
          ({ metadata }) =>
            !metadata.deletionTimestamp && (!group || metadata.labels?.['ray.io/group'] === group),
        ),
    writes: (verb, kind = 'Pod') =>
      sim.writes
        .filter((write) => write.verb === verb && write.object.kind === kind)
        .map(({ object }) => object),
    events: (reason) => sim.events.filter((event) => event.reason === reason),

    /** `change` is given a copy of the spec and of the metadata. */
    edit(change, { settle = true } = {}) {
      const edited = structuredClone(world.cluster);
      change(edited.spec, edited.metadata);
      sim.store.replace(edited);
      if (settle) sim.settle();
    },
    /** Ends the Ray container, and with it the pod unless `phase` says otherwise. */
    kill(pod, { exitCode = 1, phase = 'Failed' } = {}) {
      const terminated = {
        exitCode,
        reason: 'Error',
        startedAt: pod.metadata.creationTimestamp,
        finishedAt: timestamp(sim.now),
      };
      const containerStatuses = [{ name: 'ray', ready: false, restartCount: 0, state: { terminated } }];
      const conditions = [{ type: 'Ready', status: 'False', reason: 'ContainersNotReady' }];
      world.patch(pod, { status: { phase, conditions, containerStatuses } });
    },
    /** Keeps a pod from going when it is deleted. Returns how to let it go. */
    pin(pod) {
      sim.store.patch(pod, { metadata: { finalizers: ['example.com/pinned'] } });
      return () => world.patch(pod, { metadata: { finalizers: null } });
    },
  };
  before(sim);
  sim.apply(manifest);
  sim.settle();
  return world;
}
