// Hashes are stored on pods, so any change to the canonical form restarts workloads on upgrade.
import { createHash } from 'node:crypto';
import { isObject } from '../lib/json.ts';
import { parseQuantity } from '../lib/quantity.ts';
import { compareText } from './objects.ts';

/** Where even an empty value says something: `emptyDir: {}`, or a label whose value is ''. */
const TEXT_MAPS = new Set(['labels', 'annotations', 'nodeSelector', 'matchLabels', 'rayStartParams']);
const MEANINGFUL_WHEN_EMPTY = new Set([
  'emptyDir',
  'labelSelector',
  'namespaceSelector',
  'podSelector',
  'storageClassName',
]);
const QUANTITY_MAPS = new Set(['requests', 'limits', 'overhead']);

function isEmpty(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return value === '' || (isObject(value) && Object.keys(value).length === 0);
}

function canonicalField(parent: string, key: string, value: unknown): unknown {
  if (value == null) return undefined;
  if (typeof value === 'string' || typeof value === 'number') {
    if (TEXT_MAPS.has(parent)) return value;
    if (QUANTITY_MAPS.has(parent) || key === 'sizeLimit')
      return parseQuantity(value)?.nanos.toString() ?? value;
    if (key === 'protocol' && value === 'TCP') return undefined;
  }
  const field = canonical(value, key);
  return isEmpty(field) && !MEANINGFUL_WHEN_EMPTY.has(key) ? undefined : field;
}

/**
 * A value by its meaning: keys sorted, quantities as numbers, and without nulls, empty fields and the default
 * protocol. So it survives a change of CRD, and a round trip through a typed client.
 */
export function canonical(value: unknown, parent = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => canonical(item));
  if (!isObject(value)) return value;
  const fields = Object.entries(value)
    .map(([key, field]): [string, unknown] => [key, canonicalField(parent, key, field)])
    .filter(([, field]) => field !== undefined);
  return Object.fromEntries(fields.toSorted(([a], [b]) => compareText(a, b)));
}

/** Ten hexadecimal digits that are equal for values of the same meaning. Take it of the stored spec, not a parsed one. */
export function specHash(value: unknown): string {
  return createHash('sha256')
    .update(JSON.stringify(canonical(value) ?? null))
    .digest('hex')
    .slice(0, 10);
}
