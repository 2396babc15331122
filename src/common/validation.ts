// Above any real use, and low enough to plan in bounded time and memory.
import type { Problem } from '../plan/cause.ts';

export const MAX_PODS_PER_WORKLOAD = 100_000;
const MIB = 2 ** 20;
/** Of the templates of all of a workload's pods, as JSON: 50,000 pods of 20 KiB each. */
const MAX_BYTES_PER_WORKLOAD = 1024 * MIB;
const MAX_DEPTH = 100;

const sizes = new WeakMap<object, number>();

/** The length of a part of a spec as JSON, measured once. */
export function jsonSize(part: object | undefined): number {
  if (!part) return 0;
  const size = sizes.get(part) ?? JSON.stringify(part).length;
  sizes.set(part, size);
  return size;
}

/** `bytes` is each template's size times its pods, added up. `field` is the count to lower. */
export function bulkProblems(field: string, bytes: number): Problem[] {
  if (bytes <= MAX_BYTES_PER_WORKLOAD) return [];
  const message = `makes ${Math.ceil(bytes / MIB)} MiB of pods, and the limit is ${MAX_BYTES_PER_WORKLOAD / MIB} MiB; ask for fewer, or move large values to a ConfigMap`;
  return [{ field, message }];
}

export function lengthProblems(
  field: string,
  list: readonly unknown[] | undefined,
  limit: number,
): Problem[] {
  if (!list || list.length <= limit) return [];
  return [{ field, message: `has ${list.length} entries, and the limit is ${limit}; list fewer` }];
}

function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isDeeperThan(inner, levels - 1));
}

/** For a free-form field: the API server takes more levels than the stack does. */
export function depthProblems(field: string, value: unknown): Problem[] {
  return isDeeperThan(value, MAX_DEPTH)
    ? [{ field, message: `is nested more than ${MAX_DEPTH} levels deep; flatten it` }]
    : [];
}
