// What the kinds' `Rollout`s are put together from.
import type { Condition } from '../../api/conditions.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { stalledCause } from '../../plan/cause.ts';
import type { Progress } from '../../plan/rollout.ts';

/** The objects of a list in a spec that may be invalid. */
export const itemsOf = (list: unknown): JsonObject[] => (Array.isArray(list) ? list.filter(isObject) : []);

export function without(item: JsonObject, fields: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(item).filter(([field]) => !fields.includes(field)));
}

/** The items of `earlier`. Each takes `fields` from the item of `present` that has the same `key`, if one does. */
export function withPresent(
  earlier: unknown,
  present: unknown,
  key: string,
  fields: readonly string[],
): JsonObject[] {
  const byKey = new Map(itemsOf(present).map((item) => [item[key], item]));
  return itemsOf(earlier).map((item) => {
    const match = byKey.get(item[key]);
    if (!match) return item;
    const kept = Object.entries(match).filter(([field]) => fields.includes(field));
    return { ...without(item, fields), ...Object.fromEntries(kept) };
  });
}

export function ifStalled(status: { conditions?: Condition[] } | undefined): Progress | undefined {
  const cause = stalledCause(status);
  return cause && { state: 'Stuck', message: cause.message };
}
