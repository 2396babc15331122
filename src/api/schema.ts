import * as z from 'zod';
import { isObject } from '../lib/json.ts';
import { memoize } from '../lib/memoize.ts';
import type { Condition } from './conditions.ts';
import type { PodTemplate, Problem } from './objects.ts';

// A field's `.describe()` is what `kubectl explain` shows. `.default()` is stored by the API server, so a default
// that must stay out of stored objects belongs in the planner. `.meta()` passes `x-kubernetes-*` keys to the CRD.

/** One of Kubernetes' own types. It passes through unchanged, and the CRD gets Kubernetes' schema for it. */
export function core<T>(type: string): z.ZodType<T, T> {
  return z.custom<T>(isObject, 'must be a mapping').meta({ coreType: type });
}

export const podTemplate = (): z.ZodType<PodTemplate, PodTemplate> => core<PodTemplate>('PodTemplateSpec');

export const int32 = (): z.ZodNumber => z.int32().meta({ format: 'int32' });
export const int64 = (): z.ZodNumber => z.int().meta({ format: 'int64' });
export const stringMap = (): z.ZodRecord<z.ZodString, z.ZodString> => z.record(z.string(), z.string());
export const dateTime = (): z.ZodString => z.string().meta({ format: 'date-time' });

const numberOrText = (coreType: string) => z.union([z.number(), z.string()]).meta({ coreType });
export const intOrString = (): z.ZodType<number | string, number | string> => numberOrText('IntOrString');
export const quantity = (): z.ZodType<number | string, number | string> => numberOrText('Quantity');

const described =
  <S extends z.ZodType>(schema: () => S) =>
  (description: string) =>
    schema().optional().describe(description);

/** The usual optional fields, as in `optional.string('What it is for.')`. */
export const optional = {
  string: described(() => z.string()),
  boolean: described(() => z.boolean()),
  int32: described(int32),
  int64: described(int64),
  dateTime: described(dateTime),
  quantity: described(quantity),
  stringMap: described(stringMap),
  conditions: described(() => conditions()),
};

/** Any JSON, which the API server stores without checking. */
export function freeForm<T = unknown>(): z.ZodType<T, T> {
  return z.custom<T>().meta({ 'x-kubernetes-preserve-unknown-fields': true });
}

/** CEL rules for `.meta()`, which the API server enforces. */
export function rules(...all: { rule: string; message: string }[]): Record<string, unknown> {
  return { 'x-kubernetes-validations': all };
}

export const conditions = (): z.ZodType<Condition[], Condition[]> =>
  z
    .array(
      z.object({
        type: z.string().describe('What the condition is about.'),
        status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
        reason: z.string().describe('Why, in one CamelCase word.'),
        message: z.string().describe('Why, for people.'),
        lastTransitionTime: dateTime().describe('When the status last changed.'),
        observedGeneration: int64().optional().describe('The generation of the spec that it describes.'),
      }),
    )
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] });

export function fieldPath(path: readonly PropertyKey[]): string {
  return path
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`))
    .join('')
    .replace(/^\./, '');
}

export type Parsed<T> = { spec: T; problems?: undefined } | { spec?: undefined; problems: Problem[] };

const parserOf = memoize((schema: z.ZodType) => memoize((stored: object) => parse(schema, stored)));

function parse<S extends z.ZodType>(schema: S, stored: unknown): Parsed<z.output<S>> {
  const result = schema.safeParse(stored, {
    error: ({ input }) => (input === undefined ? 'is required' : undefined),
  });
  if (result.success) return { spec: result.data };
  return {
    problems: result.error.issues.map(({ path, message }) => ({
      field: fieldPath(['spec', ...path]),
      message,
    })),
  };
}

/** Checks a stored spec and fills in defaults, which an older CRD may lack. Each spec is parsed once, not each pass. */
export function parseSpec<S extends z.ZodType>(schema: S, stored: unknown): Parsed<z.output<S>> {
  if (!isObject(stored)) return parse(schema, stored);
  return parserOf(schema)(stored) as Parsed<z.output<S>>;
}
