// Simulates what follows an edit of a live workload. New pods turn ready together, once no plan has more to do: a wave.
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
import { summaryOf } from '../live/reported-status.ts';
import { OwnerGraph } from '../owner-graph.ts';
import { isWorkload, type Planners, podsAmong } from '../planners.ts';
import { type OfflineOptions, offlineSimulation, settleWithPeers } from '../simulate-offline.ts';

export interface SimulatedEdit {
  /** What the workload owns now, and in the end. */
  before: KubeObject[];
  after: KubeObject[];
  /** How many of the present pods go in each wave that takes any. */
  waves: number[];
  /** The UIDs of pods that others own, and replace. */
  evicted: Set<string>;
  /** The workload in the end, unless it is deleted. */
  workload?: KubeObject;
  cause?: Cause;
  warnings: string[];
  /** The purposes of the requests that Muster sends to pods. */
  calls: string[];
}

const MAX_WAVES = 5000;
const HORIZON = 30 * 24 * 60 * MINUTE;

/** What an edit affects: its workload, whatever that writes to, such as a pool's workloads, and all that those own. */
class AffectedObjects {
  readonly #roots = new Map<string, KubeObject>();
  readonly #uids = new Set<string>();

  /** Returns whether the object is new here. */
  add(object: KubeObject): boolean {
    if (this.has(object)) return false;
    this.#roots.set(object.metadata.uid, object);
    this.#uids.add(object.metadata.uid);
    return true;
  }

  has({ metadata }: KubeObject): boolean {
    if (metadata.ownerReferences?.some(({ uid }) => this.#uids.has(uid))) this.#uids.add(metadata.uid);
    return this.#uids.has(metadata.uid);
  }

  /** Those of `objects` that are affected, apart from the edited workload itself. */
  among(objects: readonly KubeObject[]): KubeObject[] {
    const graph = new OwnerGraph(objects);
    const [first, ...others] = this.#roots.keys();
    const uids = new Set(others);
    for (const root of this.#roots.values())
      for (const { metadata } of graph.descendantsOf(root)) uids.add(metadata.uid);
    return objects.filter(({ metadata: { uid } }) => uids.has(uid) && uid !== first);
  }
}

/** Other workloads can be read, but are not planned. */
function confinedTo(affected: AffectedObjects, planners: Planners): Planners {
  const confined = (controller: Controller): Controller => ({
    ...controller,
    manages: (resource) => affected.has(resource) && controller.manages?.(resource) !== false,
  });
  return { ...planners, controllers: planners.controllers.map(confined) };
}

/** Whoever holds a pod's finalizer, such as its Job's controller, is assumed to remove it. */
function load(object: KubeObject, store: MemoryStore): void {
  if (!isOfKind(pods, object)) store.create(object);
  else if (!isTerminating(object))
    store.create({ ...object, metadata: { ...object.metadata, finalizers: undefined } });
}

/** A pod that is stuck now stays so; one that is merely starting gets ready. */
function startPods({ store, now }: Simulation, owned: readonly KubeObject[]): boolean {
  const starting = podsAmong(owned).filter(
    (pod) => !isReady(pod) && !isFinished(pod) && !isTerminating(pod) && !whyStuck(pod),
  );
  for (const pod of starting) store.patch(pod, { status: healthyStatus(pod, now) });
  return starting.length > 0;
}

/** Time passes only for a rollout, so that no deadline or schedule that the edit has nothing to do with comes due. */
function isRolling(owned: readonly KubeObject[], present: ReadonlySet<string>, planners: Planners): boolean {
  const workloads = owned.filter((object) => isWorkload(planners, object));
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
export function simulateEdit(
  objects: readonly KubeObject[],
  workload: Manifest,
  planners: Planners,
  options: OfflineOptions,
): SimulatedEdit {
  const affected = new AffectedObjects();
  const calls = new Set<string>();
  const simulation = offlineSimulation(confinedTo(affected, planners), {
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
  affected.add(root);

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
      const added = writes.slice(known).filter(({ verb, object }) => verb !== 'call' && affected.add(object));
      hasGrown = added.length > 0;
    }
    if (presentPods() < had) waves.push(had - presentPods());
    const owned = affected.among(store.all());
    if (startPods(simulation, owned)) continue;
    const current = store.find(root);
    const wakeAt = simulation.nextWake();
    if (!current || !wakeAt || wakeAt > end || simulation.causeOf(current)?.stuck) break;
    if (!isRolling([current, ...owned], present, planners)) break;
    simulation.now = wakeAt;
  }
  const warnings = simulation.events.filter(({ type }) => type === 'Warning').map(({ message }) => message);
  return {
    before: affected.among(initial),
    after: affected.among(store.all()),
    waves,
    evicted: new Set(writes.flatMap(({ verb, object }) => (verb === 'evict' ? object.metadata.uid : []))),
    workload: store.find(root),
    cause: simulation.causeOf(root),
    warnings: [...new Set(warnings)],
    calls: [...calls],
  };
}
