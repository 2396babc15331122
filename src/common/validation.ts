// Checks of a spec beyond its schema. The limits are above any real use, and keep planning bounded in time and memory.
import type * as z from 'zod';
import type { Problem } from '../api/objects.ts';
import { fieldPath } from '../api/schema.ts';
import { memoize } from '../lib/memoize.ts';
import { parseQuantity, type ResourceList } from '../lib/quantity.ts';
import { type Cause, invalid } from '../plan/cause.ts';

export const MAX_PODS_PER_WORKLOAD = 100_000;
const MIB = 2 ** 20;
/** Of the templates of all of a workload's pods, as JSON: 50,000 pods of 20 KiB each. */
const MAX_BYTES_PER_WORKLOAD = 1024 * MIB;
const MAX_DEPTH = 100;

const measure = memoize((part: object) => JSON.stringify(part).length);

/** The length of a part of a spec as JSON, measured once. */
export function jsonSize(part: object | undefined): number {
  return part ? measure(part) : 0;
}

function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isDeeperThan(inner, levels - 1));
}

/**
 * What every kind's `validate` returns. `cause` is set if the spec is invalid, and lists its problems. A kind that goes
 * on with the valid part of such a spec gives `desired` too.
 */
export type Validation<Desired> = { desired: Desired; cause?: Cause } | { desired?: undefined; cause: Cause };

/** The cause of a spec that has any problems. */
export function invalidIfAny(reason: string, problems: readonly Problem[]): Cause | undefined {
  return problems.length > 0 ? invalid(reason, problems) : undefined;
}

/** Collects the problems of a spec. Fields are named relative to `path`, and an empty name is `path` itself. */
export class Validator {
  readonly path: string;
  readonly problems: Problem[];

  constructor(path = '', problems: Problem[] = []) {
    this.path = path;
    this.problems = problems;
  }

  /** For a part of the spec, as in `at('workerGroupSpecs', 0)`. It collects into the same list. */
  at(...keys: readonly (string | number)[]): Validator {
    return new Validator(fieldPath([this.path, ...keys].filter((key) => key !== '')), this.problems);
  }

  add(field: string, message: string, type?: Problem['type']): void {
    this.problems.push({ field: this.at(field).path, message, ...(type && { type }) });
  }

  required(field: string, value: unknown): void {
    if (!value) this.add(field, 'is required');
  }

  /** Like the checks below, it accepts a field that is not set. */
  atLeast(field: string, value: number | undefined, least: number): void {
    if (value !== undefined && value < least) this.add(field, `must be ${least} or more`);
  }

  oneOf(field: string, value: string | undefined, allowed: readonly string[]): void {
    if (value && !allowed.includes(value))
      this.add(field, `must be one of ${allowed.join(', ')}, not "${value}"`);
  }

  quantities(field: string, amounts: ResourceList = {}): void {
    for (const [name, amount] of Object.entries(amounts))
      if ((parseQuantity(amount)?.nanos ?? -1n) < 0n)
        this.add(`${field}.${name}`, 'must be a quantity of 0 or more, such as 2 or 8Gi');
  }

  /** For a free-form field that the CRD stores unchecked. Returns whether it fits. */
  fits(field: string, value: unknown, schema: z.ZodType): boolean {
    const issues = schema.safeParse(value).error?.issues ?? [];
    for (const { path, message } of issues) this.add(fieldPath([field, ...path]), message);
    return issues.length === 0;
  }

  maxItems(field: string, list: readonly unknown[] | undefined, limit: number): void {
    if (list && list.length > limit)
      this.add(field, `has ${list.length} entries, and the limit is ${limit}; list fewer`);
  }

  /** For a free-form field: the API server takes more levels than the stack does. */
  maxDepth(field: string, value: unknown): void {
    if (isDeeperThan(value, MAX_DEPTH))
      this.add(field, `is nested more than ${MAX_DEPTH} levels deep; flatten it`);
  }

  /** `bytes` is each template's `jsonSize` times its pods, added up. `field` is the count to lower. */
  maxPodBytes(field: string, bytes: number): void {
    if (bytes <= MAX_BYTES_PER_WORKLOAD) return;
    const amounts = `${Math.ceil(bytes / MIB)} MiB of pods, and the limit is ${MAX_BYTES_PER_WORKLOAD / MIB} MiB`;
    this.add(field, `makes ${amounts}; ask for fewer, or move large values to a ConfigMap`);
  }
}

/** The problems that `check` finds, in the order found. */
export function problemsOf(check: (validator: Validator) => void, path = ''): Problem[] {
  const validator = new Validator(path);
  check(validator);
  return validator.problems;
}
