import { sameJson } from '../lib/json.ts';
import { timestamp } from '../lib/time.ts';

export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration?: number;
}

export type Reason = Pick<Condition, 'reason' | 'message'>;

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

export function updatedCondition(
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
function withCondition(
  conditions: readonly Condition[] | undefined,
  update: ConditionUpdate,
  now: number,
): Condition[] {
  const all = conditions ?? [];
  const condition = updatedCondition(all, update, now);
  const index = all.findIndex(({ type }) => type === update.type);
  return index < 0 ? [...all, condition] : all.with(index, condition);
}

/** By type. Null removes a condition, and one that is left out or undefined stays as it is. */
export type ConditionUpdates = Record<string, Omit<ConditionUpdate, 'type'> | null | undefined>;

export function setConditions(
  conditions: readonly Condition[] | undefined,
  updates: ConditionUpdates,
  now: number,
  observedGeneration?: number,
): Condition[] {
  let all = [...(conditions ?? [])];
  for (const [type, update] of Object.entries(updates)) {
    if (update)
      all = withCondition(all, { type, ...(observedGeneration && { observedGeneration }), ...update }, now);
    else if (update === null) all = withoutCondition(all, type);
  }
  return all;
}

/** The update for a condition that is present only while it is true. */
export function whileTrue(why: Reason | false | undefined): ConditionUpdates[string] {
  return why ? { status: true, reason: why.reason, message: why.message } : null;
}

/** Moves a status's `lastUpdateTime` only if something else in it has changed. */
export function withUpdateTime<S extends { lastUpdateTime?: string }>(
  status: S,
  before: S | undefined,
  now: number,
): S {
  return before && sameJson(status, before) ? before : { ...status, lastUpdateTime: timestamp(now) };
}
