import { findCondition } from '../../api/conditions.ts';
import { type Kind, resourceNameOf } from '../../api/kind.ts';
import { isTerminating, type Pod } from '../../api/objects.ts';
import { earliest, parseTimestamp, SECOND } from '../../lib/time.ts';
import { stuck, type Wait, waiting } from '../../plan/cause.ts';
import type { Seen } from '../../plan/seen.ts';
import type { Gang } from './gang.ts';
import type { GangObject, GangScheduler } from './scheduler.ts';

interface Placed {
  scheduler: GangScheduler;
  gang: Gang;
  objects: readonly GangObject[];
  /** A kind that the scheduler needs and the cluster does not serve. */
  missing: Kind | undefined;
  admitted: boolean;
}

/** A running scheduler places a gang, or says why not, within this time. */
const ANSWERS_WITHIN = 10 * SECOND;

function isUnplaced(pod: Pod): boolean {
  const { nodeName, schedulingGates } = pod.spec;
  const isPending = (pod.status?.phase ?? 'Pending') === 'Pending';
  return isPending && !nodeName && !schedulingGates?.length && !isTerminating(pod);
}

export function whyGangWaits(placed: Placed, pods: readonly Pod[], seen: Seen): Wait {
  const { scheduler, gang, objects, missing, admitted } = placed;
  if (scheduler.schedulerName === undefined) return {};
  const unplaced = pods.filter(isUnplaced);
  if (unplaced.length === 0 && (admitted || pods.length > 0)) return {};

  if (missing) {
    const message = `the cluster has no CRD ${resourceNameOf(missing)}, which ${scheduler.name} needs`;
    const next = `Install ${scheduler.name}, or choose another scheduler.`;
    return { cause: stuck('GangSchedulerMissing', message, { next }) };
  }

  const group = objects[0] && seen.get(objects[0].kind, objects[0].draft.metadata.name ?? '');
  const subject = group ? `${group.kind} ${group.metadata.name}` : `gang ${gang.name}`;
  const words = scheduler.whyWaiting?.(gang, seen);
  if (words) {
    const next = 'Wait for other gangs to end, ask for less, or add nodes or quota.';
    return { cause: stuck('GangPending', `${scheduler.name} has not placed ${subject}: ${words}`, { next }) };
  }
  // The scheduler's reason is on the pods, where the workload finds it as it would any other.
  if (unplaced.some((pod) => findCondition(pod.status?.conditions, 'PodScheduled'))) return {};

  const waiters = unplaced.length > 0 ? unplaced : group ? [group] : [];
  const since = waiters.reduce<number | undefined>(
    (first, { metadata }) => earliest(first, parseTimestamp(metadata.creationTimestamp)),
    undefined,
  );
  const wakeAt = (since ?? seen.now) + ANSWERS_WITHIN;
  const message = `${scheduler.name} has not placed ${subject}`;
  if (seen.now < wakeAt) return { cause: waiting('GangPending', `${message} yet`), wakeAt };
  const next = scheduler.whereToLook?.(gang);
  if (next) return { cause: stuck('GangPending', message, { next }) };
  const queue = (group as { spec?: { queue?: string } } | undefined)?.spec?.queue ?? gang.queue;
  const checks = `check that it runs${queue ? `, and that queue ${queue} exists and is open` : ''}`;
  return { cause: stuck('GangPending', `${message} and gives no reason: ${checks}`) };
}
