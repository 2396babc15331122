// What can be wrong with one value, apart from its members.
import type { OpenApiSchema } from '../../api/crd.ts';
import { isObject } from '../../lib/json.ts';
import { parseQuantity } from '../../lib/quantity.ts';
import { didYouMean } from '../spelling.ts';

export interface ValueProblem {
  message: string;
  /** What was most likely meant. */
  corrected?: unknown;
}

const NAMES: Record<string, string> = {
  object: 'a mapping',
  array: 'a list',
  string: 'text',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
};
const INT32 = 2 ** 31;

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  if (Number.isInteger(value)) return 'integer';
  return Array.isArray(value) ? 'array' : typeof value;
}

function typesOf(schema: OpenApiSchema): string[] | undefined {
  if (schema['x-kubernetes-int-or-string']) return ['integer', 'string'];
  if (schema.type === 'number') return ['number', 'integer'];
  return schema.type ? [schema.type] : undefined;
}

function unquoted(text: string): number | boolean | undefined {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  return /^-?\d+(\.\d+)?$/.test(text) ? Number(text) : undefined;
}

/** A value of another type than the schema's. Text is never repeated, since it may be a password. */
export function typeProblem(
  value: unknown,
  schema: OpenApiSchema,
  spelling: () => string | undefined,
): ValueProblem | undefined {
  const [types, actual] = [typesOf(schema), typeOf(value)];
  if (!types || types.includes(actual)) return undefined;
  const must = `must be ${(schema.type ? [schema.type] : types).map((type) => NAMES[type]).join(' or ')}`;
  if (value === null) return { message: `is empty, and ${must}; fill it in or remove it` };
  if (types.includes('string') && (typeof value === 'number' || typeof value === 'boolean')) {
    const message = `${must}, but YAML reads this as ${typeof value === 'number' ? 'a number' : value}; put it in quotes`;
    return { message, corrected: spelling() ?? String(value) };
  }
  const bare = typeof value === 'string' ? unquoted(value) : undefined;
  if (types.includes(typeOf(bare))) return { message: `${must}; remove the quotes`, corrected: bare };
  if (schema.type === 'array' && typesOf(schema.items ?? {})?.includes(actual))
    return {
      message: `${must}; start each item with "- "`,
      corrected: isObject(value) ? undefined : [value],
    };
  if (schema.type === 'object' && actual === 'array') return { message: `${must}; remove the "- "` };
  if (schema.type === 'string' && actual === 'object')
    return { message: `${must}; quote it if it has ": " in it, or put | after the key` };
  return { message: actual === 'boolean' ? must : `${must}, not ${NAMES[actual]}` };
}

/** `4GB` and `4 gi` are typos for `4G` and `4Gi`. */
function quantityMeant(text: string): string | undefined {
  const [, amount, prefix = '', binary] = /^\s*([\d.]+)\s*([kmgtp])?(i)?b?\s*$/i.exec(text) ?? [];
  const unit = binary ? `${prefix.toUpperCase()}i` : prefix.toUpperCase().replace('K', 'k');
  return amount && parseQuantity(amount + unit) && !/\d\s*m\s*$/.test(text) ? amount + unit : undefined;
}

function textProblem(text: string, schema: OpenApiSchema): ValueProblem | undefined {
  const { pattern, format } = schema;
  if (format === 'date-time' && Number.isNaN(Date.parse(text)))
    return { message: 'must be a time such as 2026-01-31T12:00:00Z' };
  if (typeof pattern !== 'string' || new RegExp(pattern).test(text)) return undefined;
  if (!schema['x-kubernetes-int-or-string']) return { message: `must match ${pattern}`, corrected: text };
  const corrected = quantityMeant(text);
  const fix = corrected ? `did you mean "${corrected}"?` : 'write it like 2, 500m or 4Gi';
  return { message: `is not a quantity; ${fix}`, corrected };
}

function boundProblem(value: unknown, schema: OpenApiSchema): string | undefined {
  const is32 = schema.format === 'int32';
  let bounds: unknown[] = [
    schema.minimum ?? (is32 ? -INT32 : undefined),
    schema.maximum ?? (is32 ? INT32 - 1 : undefined),
  ];
  let [size, verb, unit] = [Number(value), 'be', ''];
  if (typeof value === 'string') {
    [bounds, size, verb, unit] = [[schema.minLength, schema.maxLength], value.length, 'have', ' character'];
  } else if (Array.isArray(value)) {
    [bounds, size, verb, unit] = [[schema.minItems, schema.maxItems], value.length, 'have', ' item'];
  }
  const [least, most] = bounds;
  const must = (side: string, bound: number) =>
    `must ${verb} at ${side} ${bound}${unit}${unit && bound !== 1 ? 's' : ''}`;
  if (typeof least === 'number' && size < least) return must('least', least);
  return typeof most === 'number' && size > most ? must('most', most) : undefined;
}

/** A value of the right type that the schema does not allow. */
export function constraintProblem(value: unknown, schema: OpenApiSchema): ValueProblem | undefined {
  if (Array.isArray(schema.enum) && !schema.enum.includes(value))
    return notOneOf(String(value), schema.enum.map(String));
  const bound = boundProblem(value, schema);
  if (bound) return { message: bound, corrected: value };
  return typeof value === 'string' ? textProblem(value, schema) : undefined;
}

export function notOneOf(value: string, allowed: readonly string[]): ValueProblem {
  const corrected = didYouMean(value, allowed);
  const message = `must be one of ${allowed.filter(Boolean).join(', ')}`;
  return { message: corrected ? `${message}; did you mean "${corrected}"?` : message, corrected };
}
