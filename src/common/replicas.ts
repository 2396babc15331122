// What the kinds that run numbered replicas share: indexes, the order of a scale-down, and rolling updates.
import { annotationOf, type Pod } from '../api/objects.ts';
import { isReady, isRunning } from './pods/state.ts';

/** The lowest indexes that are not in use, without end. */
export function* freeIndexes(used: Iterable<number>, from = 0): Generator<number, never> {
  const taken = new Set(used);
  for (let index = from; ; index++) if (!taken.has(index)) yield index;
}

/** Sorts by the first key, then by the next, each ascending. False comes before true. */
export function sortedBy<T>(
  items: readonly T[],
  keysOf: (item: T, position: number) => readonly (number | string | boolean)[],
): T[] {
  const ranked = items.map((item, position) => ({ item, keys: keysOf(item, position) }));
  ranked.sort((a, b) => {
    const at = a.keys.findIndex((key, index) => key !== b.keys[index]);
    return at < 0 ? 0 : (a.keys[at] ?? 0) < (b.keys[at] ?? 0) ? -1 : 1;
  });
  return ranked.map(({ item }) => item);
}

/** From 0 to 3: unscheduled, pending, running, ready. As in a ReplicaSet, a scale-down removes the lowest first. */
export function startupProgress(pod: Pod): number {
  if (isRunning(pod)) return isReady(pod) ? 3 : 2;
  return pod.spec.nodeName && pod.status?.phase === 'Pending' ? 1 : 0;
}

/** As in a ReplicaSet, a scale-down removes the cheapest first. */
export function deletionCost(pod: Pod): number {
  const cost = annotationOf(pod, 'controller.kubernetes.io/pod-deletion-cost') ?? '';
  return /^[-+]?\d{1,10}$/.test(cost) ? Number(cost) : 0;
}

export interface RolloutTarget {
  outdated: boolean;
  available: boolean;
  /** Never replaced, as below a partition or while already leaving. If unavailable it still uses up budget. */
  held?: boolean;
}

export interface RolloutBudget {
  /** How many targets there should be. Missing ones count as unavailable. */
  wanted: number;
  maxUnavailable: number;
}

const isReplaceable = (target: RolloutTarget): boolean => target.outdated && !target.held;

/**
 * Picks the outdated targets to delete next, from a list in the order in which they should go:
 *
 *   budget = targets that exist - (wanted - maxUnavailable) - unavailable targets that are not ours to replace
 *
 * Unavailable ones go first, since replacing those costs no availability. So a bad template halts after
 * `maxUnavailable` targets, and the edit that repairs it starts with them.
 */
export function nextToReplace<T>(
  items: readonly T[],
  { wanted, maxUnavailable }: RolloutBudget,
  judge: (item: T) => RolloutTarget,
): T[] {
  const targets = items.map((item) => ({ item, ...judge(item) }));
  const replaceable = targets.filter(isReplaceable);
  const blocking = targets.filter((target) => !target.available && !isReplaceable(target)).length;
  const budget = targets.length - (wanted - maxUnavailable) - blocking;
  const brokenFirst = sortedBy(replaceable, ({ available }) => [available]);
  return brokenFirst.slice(0, Math.max(budget, 0)).map(({ item }) => item);
}

/** A count, or a percentage of `total` such as `25%`. Undefined if it is neither. */
export function resolveCount(
  value: number | string,
  total: number,
  round: 'up' | 'down',
): number | undefined {
  const [, digits, percent] = /^(\d{1,10})(%?)$/.exec(String(value)) ?? [];
  if (digits === undefined) return undefined;
  const count = Number(digits);
  if (!percent) return count;
  return count > 100 ? undefined : (round === 'up' ? Math.ceil : Math.floor)((count * total) / 100);
}
