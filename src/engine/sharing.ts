import { isObject } from '../model/json.ts';

/** Deeper than any pod template, and far short of the stack. */
const MAX_DEPTH = 24;

type Branch = Record<string, unknown>;

const isBranch = (value: unknown): value is Branch => isObject(value) || Array.isArray(value);

/**
 * Makes `fresh` point into `known` wherever the two are equal, and says whether all of it is. An object's versions,
 * and pods of one template, then take the memory of their differences. Cached objects are never changed.
 */
export function shareWith(known: unknown, fresh: unknown, depth = 0): boolean {
  if (known === fresh) return true;
  if (!isBranch(known) || !isBranch(fresh) || Array.isArray(known) !== Array.isArray(fresh)) return false;
  if (depth > MAX_DEPTH) return false;
  let equal = true;
  let keys = 0;
  for (const key in fresh) {
    keys++;
    if (Object.hasOwn(known, key) && shareWith(known[key], fresh[key], depth + 1)) fresh[key] = known[key];
    else equal = false;
  }
  return equal && keys === Object.keys(known).length;
}
