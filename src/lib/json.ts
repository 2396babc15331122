export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Undefined for anything but JSON, such as an annotation that somebody edited. */
export function parseJson(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Never through a prototype, since a path may come from an annotation. */
export function valueAt(root: unknown, path: readonly string[]): unknown {
  return path.reduce(
    (value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined),
    root,
  );
}

/** Equality as JSON: key order does not matter, and undefined is the same as absent. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => sameJson(item, b[index]));
  }
  if (!isObject(a) || !isObject(b)) return false;
  for (const key in a) if (!sameJson(a[key], b[key])) return false;
  for (const key in b) if (b[key] !== undefined && a[key] === undefined) return false;
  return true;
}

/** RFC 7386, without changing `target`. */
export function applyMergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const merged = new Map(Object.entries(isObject(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, applyMergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

/** The merge patch that sets all of `wanted`, and removes what only `before` has. */
export function replacement(before: unknown, wanted: unknown): unknown {
  if (!isObject(before) || !isObject(wanted)) return wanted ?? null;
  const keys = new Set([...Object.keys(before), ...Object.keys(wanted)]);
  return Object.fromEntries([...keys].map((key) => [key, replacement(before[key], wanted[key])]));
}

/** Whether a merge patch would change `target`. Creating an empty map or list does not count. */
export function changes(patch: unknown, target: unknown): boolean {
  if (patch === undefined) return false;
  if (patch === null) return target != null;
  if (Array.isArray(patch) && patch.length === 0 && target == null) return false;
  if (!isObject(patch)) return !sameJson(patch, target);
  return Object.entries(patch).some(([key, value]) =>
    changes(value, isObject(target) ? target[key] : undefined),
  );
}

/** The merge patch that removes these keys. */
export function removalOf(keys: readonly string[]): Record<string, null> {
  return Object.fromEntries(keys.map((key) => [key, null]));
}
