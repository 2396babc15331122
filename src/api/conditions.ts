import { timestamp } from '../lib/time.ts';
import type { Cause } from '../plan/cause.ts';

export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration?: number;
}

export type ConditionUpdate = Omit<Condition, 'lastTransitionTime' | 'status'> & {
  status: boolean | 'Unknown';
};

/** Present, and true, only while a resource is stuck. Flux, kpt and others that follow kstatus read it. */
export const STALLED = 'Stalled';

type Typed = Pick<Condition, 'type'>;

export function findCondition<C extends Typed>(
  conditions: readonly C[] | undefined,
  type: string,
): C | undefined {
  return conditions?.find((condition) => condition.type === type);
}

export function isTrue(
  conditions: readonly (Typed & { status: string })[] | undefined,
  type: string,
): boolean {
  return findCondition(conditions, type)?.status === 'True';
}

export function withoutCondition<C extends Typed>(conditions: readonly C[] | undefined, type: string): C[] {
  return (conditions ?? []).filter((condition) => condition.type !== type);
}

function updated(
  conditions: readonly Condition[] | undefined,
  update: ConditionUpdate,
  now: number,
): Condition {
  const status = update.status === 'Unknown' ? 'Unknown' : update.status ? 'True' : 'False';
  const previous = findCondition(conditions, update.type);
  const lastTransitionTime = previous?.status === status ? previous.lastTransitionTime : timestamp(now);
  return { ...update, status, lastTransitionTime };
}

/** Replaces a condition where it stands, or appends it. Its time moves only when its status does. */
export function withCondition(
  conditions: readonly Condition[] | undefined,
  update: ConditionUpdate,
  now: number,
): Condition[] {
  const all = conditions ?? [];
  const condition = updated(all, update, now);
  const index = all.findIndex(({ type }) => type === update.type);
  return index < 0 ? [...all, condition] : all.with(index, condition);
}

/** Sets or removes `Stalled`. It goes first, because some printer columns show the last condition. */
export function withCause(
  conditions: readonly Condition[] | undefined,
  cause: Cause | undefined,
  now: number,
): Condition[] {
  const others = withoutCondition(conditions, STALLED);
  if (!cause?.stuck) return others;
  const { reason, message } = cause;
  return [updated(conditions, { type: STALLED, status: true, reason, message }, now), ...others];
}
