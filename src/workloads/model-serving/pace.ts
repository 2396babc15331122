import { resolveCount } from '../../common/replicas.ts';
import type { Spec } from './schema.ts';

export const rollsByRole = (spec: Spec): boolean => spec.rolloutStrategy?.type === 'RoleRollingUpdate';

/** How many groups, or instances of a role, there should be, and how a rollout may treat them. */
export interface Pace {
  wanted: number;
  maxUnavailable: number;
  /** So many, counted from the lowest ordinal, are protected. */
  partition: number;
}

type Amount = number | string | undefined;

/** A percentage can round to 0 after any scaling, and a budget of 0 would stall a rollout for ever. */
function paceOf(wanted: number, maxUnavailable: Amount, partition: Amount): Pace {
  return {
    wanted,
    maxUnavailable: Math.max(resolveCount(maxUnavailable ?? wanted, wanted, 'down') ?? 1, 1),
    partition: resolveCount(partition ?? 0, wanted, 'up') ?? 0,
  };
}

export function groupPace({ replicas, rolloutStrategy }: Spec): Pace {
  const { maxUnavailable = 1, partition } = rolloutStrategy?.rollingUpdateConfiguration ?? {};
  return paceOf(replicas, maxUnavailable, partition);
}

export function rolePace(spec: Spec, name: string): Pace {
  const role = spec.template.roles.find((candidate) => candidate.name === name);
  return paceOf(role?.replicas ?? 0, role?.maxUnavailable, rollsByRole(spec) ? role?.partition : 0);
}
