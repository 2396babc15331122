import { pods } from '../../../api/core-kinds.ts';
import { annotationOf, isTerminating } from '../../../api/objects.ts';
import { memoize } from '../../../lib/memoize.ts';
import { earliest } from '../../../lib/time.ts';
import { type Action, annotate, patch } from '../../../plan/actions.ts';
import { oneLine } from '../../../plan/cause.ts';
import type { Plan } from '../../../plan/controller.ts';
import type { GpuPool } from '../pool/api.ts';
import { GPU_IDS, type Share } from './accounting.ts';
import { pinnedTo } from './node-rules.ts';
import type { Observed } from './observe.ts';
import type { Placement } from './placement.ts';
import { planRefusedNodes, type RefusedNodes } from './refused-nodes.ts';
import { createLease, type Reservation, reserve } from './reservations.ts';
import { reportShares } from './status.ts';
import { UNTIL_FREED, WAITING } from './waiting.ts';

/** A pass has time for about so many patches. */
const MAX_UNSENT = 200;
/** What is free changes with every pod, so waiting pods share five updates of their explanations a second. */
const PAUSE_PER_UPDATE = 200;
const UPDATES_AT_ONCE = 25;

export interface Notes {
  refused: RefusedNodes;
  /** When explanations may next be updated. */
  updateAt: number;
}

/** Equal for pods that fit in the same places. */
const shapeOf = memoize(({ pod: { metadata, spec }, request, count, model }: Share) =>
  JSON.stringify([request, count, model, metadata.namespace, spec]),
);

/** One patch, so that the scheduler and the hypervisor never see the pod without its GPUs. */
function grant({ share: { pod }, node, gpus }: Reservation): Action {
  const metadata = { annotations: { [GPU_IDS]: gpus.join(','), [WAITING]: null } };
  const spec = { schedulingGates: null, affinity: pinnedTo(node, pod) };
  const events = { done: 'GPUDeviceAllocated', failed: 'FailedToAllocateGPU' };
  return patch(pods, pod, { metadata, spec }, { atVersion: true, events });
}

function planExplanations(
  unplaced: readonly Share[],
  observed: Observed,
  placement: Placement,
  updateAt: number,
) {
  const { workers, seen } = observed;
  const staying = unplaced.length > 0 ? workers.filter((pod) => !isTerminating(pod)) : workers;
  const onceFreed = staying.length < workers.length ? observed.placementWith(staying) : undefined;
  const texts = new Map<string, string>();
  const outdated = unplaced.flatMap((share) => {
    const text =
      texts.get(shapeOf(share)) ??
      (onceFreed?.choose(share) ? UNTIL_FREED : oneLine(placement.explain(share)));
    texts.set(shapeOf(share), text);
    const written = annotationOf(share.pod, WAITING);
    const action = annotate(pods, share.pod, { [WAITING]: text }, { atVersion: true });
    return written === text ? [] : { action, isFirst: written === undefined };
  });
  const updates =
    seen.now < updateAt ? [] : outdated.filter(({ isFirst }) => !isFirst).slice(0, UPDATES_AT_ONCE);
  const due = [...outdated.filter(({ isFirst }) => isFirst), ...updates];
  const next = updates.length > 0 ? seen.now + updates.length * PAUSE_PER_UPDATE : updateAt;
  return {
    actions: due.map(({ action }) => action),
    updateAt: next,
    wakeAt: due.length < outdated.length ? next : undefined,
  };
}

export function planShares(
  observed: Observed,
  namespace: string,
  notes: Notes | undefined,
): Plan<GpuPool, Notes> {
  const { pool, lease, reserved, queue, seen } = observed;
  const placement = observed.placementWith(observed.workers);
  const refusals = planRefusedNodes(observed, placement, notes?.refused);

  // A pod whose patch admission refuses keeps its reservation, and must not use up the turn of the others.
  const room = MAX_UNSENT + seen.refusals.length - reserved.length;
  const chosen: Reservation[] = [];
  const unplaced: Share[] = [];
  const hopeless = new Set<string>();
  for (const share of queue) {
    if (chosen.length >= room) break;
    const reservation = hopeless.has(shapeOf(share))
      ? undefined
      : placement.choose(share, refusals.avoids(share));
    if (reservation) {
      placement.take(reservation);
      chosen.push(reservation);
    } else {
      hopeless.add(shapeOf(share));
      unplaced.push(share);
    }
  }
  if (!lease && chosen.length > 0) return { steps: [[createLease(pool, namespace)]], notes };

  const { saved = [], action } = lease ? reserve(lease, [...reserved, ...chosen]) : {};
  const explanations = planExplanations(unplaced, observed, placement, notes?.updateAt ?? 0);
  function* apply(): Iterable<Action> {
    for (const reservation of saved) yield grant(reservation);
    yield* refusals.actions;
    yield* explanations.actions;
    yield* reportShares(placement.gpus, observed.members);
  }
  return {
    steps: [action ? [action] : [], apply()],
    notes: { refused: refusals.refused, updateAt: explanations.updateAt },
    wakeAt: earliest(refusals.wakeAt, explanations.wakeAt),
  };
}
