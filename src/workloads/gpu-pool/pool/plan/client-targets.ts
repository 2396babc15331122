// The client rollout evicts pods, their owners make new ones, and the webhook gives those the new config. A replacement
// is a new object, so what a batch has admitted is counted by owner, in a config assignment on the owner's workload.
import { pods } from '../../../../api/core-kinds.ts';
import {
  controllerOf,
  createdAt,
  isTerminating,
  labelOf,
  oldestFirst,
  type Pod,
} from '../../../../api/objects.ts';
import { isAvailable, isLive } from '../../../../common/pods/state.ts';
import { sortedBy } from '../../../../common/replicas.ts';
import { earliest, SECOND } from '../../../../lib/time.ts';
import { type Action, annotate, evict } from '../../../../plan/actions.ts';
import { waiting } from '../../../../plan/cause.ts';
import type { Seen } from '../../../../plan/seen.ts';
import {
  assign,
  assignmentKey,
  assignmentOf,
  assignmentsOf,
  type ConfigAssignment,
} from '../../client/config-assignment.ts';
import { clientsOf, isInjected, workloadNameOf } from '../../client/observe.ts';
import { ENABLED } from '../../names.ts';
import { configOfPod, presumedBatch, type RolloutState } from '../../rollout-state.ts';
import { type Workload, workloads } from '../../workload/api.ts';
import { SCALED_OWNERS } from '../api.ts';
import type { Observed } from '../observe.ts';
import { isSkipped, podTarget, type Target, type Targets } from './targets.ts';

/** Creation times are in whole seconds, and from another clock. */
const CLOCK_TOLERANCE = 2 * SECOND;
/** The count comes from an annotation that a workload's users can edit. One is enough to keep the batch open. */
const MAX_MISSING_LISTED = 100;

/** The client pods of one owner. */
interface OwnerPods {
  workload: Workload;
  owner: ConfigAssignment['owner'];
  clients: Pod[];
}

/** How many clients an owner that `had` so many is short of. */
function countMissing({ workload, owner, clients }: OwnerPods, had: number, seen: Seen): number {
  const shortOf = (wanted: number) => Math.max(Math.min(wanted, had) - clients.length, 0);
  const kind = SCALED_OWNERS.find((each) => each.kind === owner.kind);
  if (!kind || shortOf(had) === 0) return shortOf(had);
  const live = seen.lookUp(kind, owner.name, workload.metadata.namespace);
  return live?.metadata.uid === owner.uid && !isTerminating(live) ? shortOf(live.spec.replicas ?? 1) : 0;
}

/**
 * Replacements that were created while the webhook was away, and so are no clients. The rollout caused them, so it
 * evicts them again. Each lives as long as the batch had lasted before it, which doubles the wait if the webhook stays away.
 */
function missedByWebhook({ workload, owner }: OwnerPods, missing: number, batchBegan: number, seen: Seen) {
  if (missing === 0) return [];
  // The owner may come from an annotation, in which a tenant can name another namespace's.
  const isInNamespace = (pod: Pod) => pod.metadata.namespace === workload.metadata.namespace;
  return seen
    .list(pods, { owner: owner.uid })
    .filter((pod) => isInNamespace(pod) && isLive(pod) && createdAt(pod) >= batchBegan - CLOCK_TOLERANCE)
    .filter((pod) => labelOf(pod, ENABLED) === 'true' && !isInjected(pod))
    .sort(oldestFirst)
    .slice(-missing)
    .map((pod) => ({
      pod,
      evictAt: createdAt(pod) + Math.max(createdAt(pod) - batchBegan, CLOCK_TOLERANCE),
    }));
}

/** One owner's targets, and what the open batch has yet to do to them. */
function planOwner(group: OwnerPods, state: RolloutState, seen: Seen) {
  const { workload, owner, clients } = group;
  const assignment = assignmentOf(workload, owner);
  const move = assignment?.move;
  const isOpen = state.open !== undefined && move?.to === state.target && move.batch === state.lastBatch;
  const open = isOpen ? move : undefined;

  const isCurrent = (pod: Pod) => configOfPod(pod, state) === state.target;
  const current = clients.sort(oldestFirst).filter(isCurrent);
  const outdated = clients.filter((pod) => !isCurrent(pod));
  const isBehind = outdated.length > 0;
  // Of the admitted pods that are not yet current, `missing` were evicted and not replaced. The rest are to be evicted.
  const pending = open && !isSkipped(workload) ? Math.max(open.count - current.length, 0) : 0;
  const missing = open && pending > 0 ? Math.min(countMissing(group, open.of, seen), pending) : 0;
  const evictable = outdated.filter((pod) => !isSkipped(pod));
  const toEvict = new Set(sortedBy(evictable, (pod) => [isAvailable(pod)]).slice(0, pending - missing));
  const missed = missedByWebhook(group, missing, state.lastBatch, seen);

  // A new owner starts on the entry config. One that has the target otherwise was admitted, and has lost the record.
  const wasAdmitted = state.entry !== state.target || isBehind;
  const batch = move?.batch ?? (wasAdmitted ? presumedBatch(state.target, state) : 0);
  const inEarlierBatches = open ? open.count - open.added : 0;
  const running = (pod: Pod, itsBatch: number): Target => {
    const skipped = isSkipped(pod) || isSkipped(workload);
    return { ...podTarget(pod, state), batch: itsBatch, skipped };
  };
  const awaited = { hash: state.target, batch, ready: false, skipped: false };
  const message = `${owner.kind} ${owner.name} has not replaced an evicted pod with a client`;
  const replacement = { ...awaited, object: workload, cause: waiting('ReplacementMissing', message) };
  const targets: Target[] = [
    ...current.map((pod, index) => running(pod, index < inEarlierBatches ? batch - 1 : batch)),
    ...outdated.map((pod) => (toEvict.has(pod) ? { ...awaited, object: pod } : running(pod, 0))),
    ...Array.from({ length: Math.min(missing, MAX_MISSING_LISTED) }, () => replacement),
  ];

  const from = assignment?.from ?? (outdated[0] ? configOfPod(outdated[0], state) : state.entry);
  return {
    key: assignmentKey(owner),
    isBehind,
    targets,
    evictions: [...[...toEvict].map((pod) => ({ pod, evictAt: seen.now })), ...missed],
    /** Notes the config that its pods have, so that one which is lost before its batch comes back the same. */
    pin: isBehind && !assignment ? [assign(workload, { owner, from })] : [],
    /** Lets the chosen pods have the new config. They are evicted once this is saved, where the webhook reads it. */
    admit(chosen: ReadonlySet<Target>, newBatch: number): Action[] {
      const more = targets.filter((target) => chosen.has(target)).length;
      if (more === 0) return [];
      const [to, of] = [state.target, targets.length];
      const count = targets.filter(({ hash }) => hash === to).length + more;
      const next = { to, count, of, added: (open?.added ?? 0) + more, batch: newBatch };
      return [assign(workload, { owner, from: count >= of ? to : from, move: next })];
    },
  };
}

export function clientTargets({ pool, workloads: members, seen }: Observed, state: RolloutState): Targets {
  const groups = new Map<string, OwnerPods>();
  const groupOf = (workload: Workload, owner: OwnerPods['owner']) => {
    const key = `${workload.metadata.uid}/${owner.uid}`;
    const group = groups.get(key) ?? { workload, owner, clients: [] };
    groups.set(key, group);
    return group;
  };
  const assignments = members.flatMap((workload) =>
    assignmentsOf(workload).map(([key, { owner, from }]) => ({ workload, key, owner, from })),
  );
  // An owner whose pods have all been evicted is known by its assignment alone.
  for (const { workload, owner } of assignments) groupOf(workload, owner);

  const left: Target[] = [];
  for (const pod of clientsOf(pool, seen)) {
    const [owner, name] = [controllerOf(pod), workloadNameOf(pod)];
    const workload = name === undefined ? undefined : seen.get(workloads, name, pod.metadata.namespace);
    const leave = (unreplaceable: string) => left.push({ ...podTarget(pod, state), unreplaceable });
    if (!owner) leave('has no owner to replace it');
    else if (owner.kind === 'Job') leave('belongs to a Job, which would lose its work');
    else if (!workload) leave('has no workload');
    else groupOf(workload, owner).clients.push(pod);
  }

  const owners = [...groups.values()].map((group) => planOwner(group, state, seen));
  const evictions = owners.flatMap((owner) => owner.evictions);
  return {
    all: [...owners.flatMap(({ targets }) => targets), ...left],
    alsoInUse: assignments.map(({ from }) => from),
    wakeAt: earliest(...evictions.map(({ evictAt }) => evictAt).filter((at) => at > seen.now)),
    admit(chosen, batch) {
      const all = new Set(chosen);
      return owners.flatMap((owner) => owner.admit(all, batch));
    },
    followUp({ rolling, finished }) {
      const pins = owners.flatMap(({ pin }) => pin);
      const due = evictions.filter(({ evictAt }) => rolling && evictAt <= seen.now);
      if (!finished) return [...pins, ...due.map(({ pod }) => evict(pod))];
      const needed = new Set(owners.filter(({ isBehind }) => isBehind).map(({ key }) => key));
      // An owner that has no pods just now keeps its config, unless a rollout would have replaced that anyway.
      const unused = assignments.filter(
        ({ key, from }) => !needed.has(key) && (rolling || from === state.target),
      );
      return [...pins, ...unused.map(({ workload, key }) => annotate(workloads, workload, { [key]: null }))];
    },
  };
}
