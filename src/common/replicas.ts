// A rollout deletes outdated targets and lets their owner create current ones. This picks which go next:
//
//   budget = targets that exist - (wanted - maxUnavailable) - unavailable targets that are not ours to replace
//
// That many outdated targets go, broken ones first, since replacing those costs no availability. So a bad template
// halts after `maxUnavailable` targets, and the edit that repairs it starts with them. When to ask is the caller's choice.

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

/** `targets` come in the order in which they should be replaced. */
export function nextToReplace<T extends RolloutTarget>(
  targets: readonly T[],
  { wanted, maxUnavailable }: RolloutBudget,
): T[] {
  const replaceable = targets.filter(isReplaceable);
  const blocking = targets.filter((target) => !target.available && !isReplaceable(target)).length;
  const budget = targets.length - (wanted - maxUnavailable) - blocking;
  const brokenFirst = [
    ...replaceable.filter((target) => !target.available),
    ...replaceable.filter((target) => target.available),
  ];
  return brokenFirst.slice(0, Math.max(budget, 0));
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
