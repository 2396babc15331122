// Plays a live workload forward in memory, with pods turning ready a wave at a time.
import { pods } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { isTerminating, type KubeObject } from '../../api/objects.ts';
import { whyStuck } from '../../common/pods/diagnosis.ts';
import { isFinished, isReady } from '../../common/pods/state.ts';
import { MINUTE } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Cause } from '../../plan/cause.ts';
import type { Controller } from '../../plan/controller.ts';
import { healthyStatus } from '../../simulate/assumed-health.ts';
import type { Simulation } from '../../simulate/simulation.ts';
import type { Manifest, MemoryStore } from '../../simulate/store.ts';
import { isWorkload, type Planners } from '../planners.ts';
import { projection, type ProjectionOptions, settleWithPeers } from '../projection.ts';
import { Reach } from './reach.ts';
import { summaryOf } from './standing.ts';

export interface Forecast {
  /** What the workload owns now, and in the end. */
  before: KubeObject[];
  after: KubeObject[];
  /** How many of the present pods go in each wave that takes any. */
  waves: number[];
  /** The UIDs of pods that others own, and replace. */
  evicted: string[];
  /** The workload in the end, unless it is deleted. */
  workload?: KubeObject;
  cause?: Cause;
  warnings: string[];
  /** The purposes of the requests that Muster sends to pods. */
  calls: string[];
}

const MAX_WAVES = 5000;
const HORIZON = 30 * 24 * 60 * MINUTE;

/** Other workloads are there to be read, and stand still. */
function confinedTo(reach: Reach, planners: Planners): Planners {
  const confined = (controller: Controller): Controller => ({
    ...controller,
    manages: (resource) => reach.has(resource) && controller.manages?.(resource) !== false,
  });
  return { ...planners, controllers: planners.controllers.map(confined) };
}

/** Whoever holds a pod's finalizer, such as its Job's controller, is taken to let go of it. */
function load(object: KubeObject, store: MemoryStore): void {
  if (!isOfKind(pods, object)) store.create(object);
  else if (!isTerminating(object))
    store.create({ ...object, metadata: { ...object.metadata, finalizers: undefined } });
}

/** A pod that is stuck now stays so; one that is merely starting gets ready. */
function startPods({ store, now }: Simulation, family: readonly KubeObject[]): boolean {
  const starting = family
    .filter((object) => isOfKind(pods, object))
    .filter((pod) => !isReady(pod) && !isFinished(pod) && !isTerminating(pod) && !whyStuck(pod));
  for (const pod of starting) store.patch(pod, { status: healthyStatus(pod, now) });
  return starting.length > 0;
}

/** Time passes only for a rollout, so that no deadline or schedule that the edit has nothing to do with comes due. */
function isRolling(family: readonly KubeObject[], present: ReadonlySet<string>, planners: Planners): boolean {
  const workloads = family.filter((object) => isWorkload(planners, object));
  const isSuperseded = (old: KubeObject) =>
    present.has(old.metadata.uid) &&
    workloads.some(({ kind, metadata }) => kind === old.kind && !present.has(metadata.uid));
  return workloads.some((each) => summaryOf(each, planners).rollout !== undefined || isSuperseded(each));
}

function edit(store: MemoryStore, workload: Manifest): KubeObject {
  const live = store.find(workload);
  if (!live) return store.create(workload);
  const { labels, annotations } = workload.metadata;
  return store.replace({ ...live, metadata: { ...live.metadata, labels, annotations }, spec: workload.spec });
}

/** `objects` is the cluster as it is, and `workload` as it is to be stored. */
export function forecast(
  objects: readonly KubeObject[],
  workload: Manifest,
  planners: Planners,
  options: ProjectionOptions,
): Forecast {
  const reach = new Reach();
  const calls = new Set<string>();
  const simulation = projection(confinedTo(reach, planners), {
    ...options,
    starts: () => false,
    reply(request) {
      if ('purpose' in request) calls.add(request.purpose);
      return undefined;
    },
  });
  const { store, writes } = simulation;
  for (const object of objects) load(object, store);
  const root = edit(store, workload);
  reach.add(root);

  const initial = store.all();
  const present = new Set(initial.map(({ metadata }) => metadata.uid));
  const presentPods = () => store.list(pods).filter(({ metadata }) => present.has(metadata.uid)).length;
  const end = simulation.now + HORIZON;
  const waves: number[] = [];
  for (let wave = 0, known = 0; ; wave++) {
    if (wave === MAX_WAVES)
      throw new UserError(`the change takes more than ${MAX_WAVES} steps, too many to play through`);
    const had = presentPods();
    for (let hasGrown = true; hasGrown; known = writes.length) {
      settleWithPeers(simulation);
      hasGrown =
        writes.slice(known).filter(({ verb, object }) => verb !== 'call' && reach.add(object)).length > 0;
    }
    if (presentPods() < had) waves.push(had - presentPods());
    const family = reach.among(store.all());
    if (startPods(simulation, family)) continue;
    const current = store.find(root);
    const wakeAt = simulation.nextWake();
    if (!current || !wakeAt || wakeAt > end || simulation.causeOf(current)?.stuck) break;
    if (!isRolling([current, ...family], present, planners)) break;
    simulation.now = wakeAt;
  }
  const warnings = simulation.events.filter(({ type }) => type === 'Warning').map(({ message }) => message);
  return {
    before: reach.among(initial),
    after: reach.among(store.all()),
    waves,
    evicted: writes.filter(({ verb }) => verb === 'evict').map(({ object }) => object.metadata.uid),
    workload: store.find(root),
    cause: simulation.causeOf(root),
    warnings: [...new Set(warnings)],
    calls: [...calls],
  };
}
