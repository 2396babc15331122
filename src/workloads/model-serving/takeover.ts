// Muster finds outdated pods that Kthena overlooks, and starts rollouts that Kthena leaves stalled. Swapping
// operators must restart nothing, so such a rollout waits for the next edit of the spec.
import { findCondition } from '../../api/conditions.ts';
import { resolveCount } from '../../common/replicas.ts';
import { type Cause, stuck } from '../../plan/cause.ts';
import { type Fleet, outdatedRevision } from './groups.ts';
import { groupPace } from './pace.ts';
import type { Roster } from './roster.ts';
import { isOurStatus, nameGroups, ROLLOUT_HELD } from './status.ts';

function hadStoppedRolling({ serving: { metadata, status }, spec }: Fleet): boolean {
  if (!status || status.observedGeneration !== metadata.generation) return false;
  const { maxUnavailable = 1 } = spec.rolloutStrategy?.rollingUpdateConfiguration ?? {};
  const isDone = (status.updatedReplicas ?? 0) >= (status.replicas ?? Infinity);
  const held = findCondition(status.conditions, ROLLOUT_HELD);
  // `kubectl replace` drops the roster, and leaves the status.
  if (isDone || held?.reason === ROLLOUT_HELD) return true;
  return !isOurStatus(status) && resolveCount(maxUnavailable, spec.replicas, 'down') === 0;
}

/** Why the rollout must not start, if it must not. */
export function whyRolloutIsHeld(fleet: Fleet, roster: Roster): Cause | undefined {
  const { serving, spec, groups } = fleet;
  const isHeld =
    roster.groups.length === 0 ? hadStoppedRolling(fleet) : roster.heldAt === serving.metadata.generation;
  if (!isHeld) return undefined;
  const outdated = groups
    .slice(groupPace(spec).partition)
    .filter((group) => outdatedRevision(group, fleet) !== undefined);
  if (outdated.length === 0) return undefined;
  const message = `the previous operator left outdated pods running in ${nameGroups(serving, outdated)}; the next edit of the spec replaces them`;
  return stuck(ROLLOUT_HELD, message, { next: 'Edit the spec, or scale, when those pods may restart.' });
}
