// Muster finds outdated pods that Kthena overlooks, and would start rollouts that Kthena leaves stalled. Those are held.
import { findCondition } from '../../api/conditions.ts';
import { resolveCount } from '../../common/replicas.ts';
import { takeoverOf } from '../../common/takeover.ts';
import { type Cause, stuck } from '../../plan/cause.ts';
import { groupBudget, isOutdated } from './groups.ts';
import { nameGroups } from './names.ts';
import type { Validated } from './observe.ts';
import { isOurStatus, ROLLOUT_HELD } from './status.ts';

function hadStoppedRolling({ serving: { metadata, status }, spec }: Validated): boolean {
  if (!status || status.observedGeneration !== metadata.generation) return false;
  const { maxUnavailable = 1 } = spec.rolloutStrategy?.rollingUpdateConfiguration ?? {};
  const isDone = (status.updatedReplicas ?? 0) >= (status.replicas ?? Infinity);
  const held = findCondition(status.conditions, ROLLOUT_HELD);
  // `kubectl replace` drops the stored state, and leaves the status.
  if (isDone || held?.reason === ROLLOUT_HELD) return true;
  return !isOurStatus(status) && resolveCount(maxUnavailable, spec.replicas, 'down') === 0;
}

/** Why the rollout must not start, if it must not. */
export function whyRolloutIsHeld(observed: Validated): Cause | undefined {
  const { serving, spec, groups, stored } = observed;
  const isFirstSight = stored.groups.length === 0 && hadStoppedRolling(observed);
  const heldAt = stored.groups.length > 0 ? stored.heldAt : undefined;
  if (!takeoverOf(serving.metadata.generation, heldAt, isFirstSight)?.isHeld) return undefined;
  const outdated = groups.slice(groupBudget(spec).partition).filter((group) => isOutdated(group, observed));
  if (outdated.length === 0) return undefined;
  const message = `the previous operator left outdated pods running in ${nameGroups(serving, outdated)}; the next edit of the spec replaces them`;
  return stuck(ROLLOUT_HELD, message, { next: 'Edit the spec, or scale, when those pods may restart.' });
}
