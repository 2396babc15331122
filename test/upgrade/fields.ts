// What a build offers is written as a list of lines, so that a failure names exactly what has gone.
import { expect } from 'vitest';

/** Each field of a JSON value with its type, as in `.items[].name: string`. */
export function fieldsOf(value, path = ''): string[] {
  if (value === null) return [];
  if (typeof value !== 'object') return [`${path}: ${typeof value}`];
  if (Array.isArray(value))
    return [`${path}: array`, ...value.flatMap((each) => fieldsOf(each, `${path}[]`))];
  return [
    `${path}: object`,
    ...Object.entries(value).flatMap(([key, each]) => fieldsOf(each, `${path}.${key}`)),
  ];
}

/** The same for what a JSON schema allows, with each value of an enum. */
export function schemaFields(
  { type: declared, enum: values = [], properties = {}, items, additionalProperties, ...rest },
  path,
) {
  // A field of no type that keeps anything, or a quantity, still takes the text that it took.
  const takesText = rest['x-kubernetes-preserve-unknown-fields'] ?? rest['x-kubernetes-int-or-string'];
  const type = declared ?? (takesText && 'string');
  const children = [
    ...Object.entries(properties).map(([name, schema]) => [`.${name}`, schema]),
    ['[]', items],
    ['.*', additionalProperties],
  ];
  return [
    path,
    ...[type ?? []].flat().map((each) => `${path}: ${each}`),
    ...values.map((value) => `${path} = ${value}`),
    ...children.flatMap(([step, schema]) => (schema ? schemaFields(schema, path + step) : [])),
  ];
}

export function lacking(released, today) {
  const present = new Set(today);
  return [...new Set(released)].filter((line) => !present.has(line));
}

/** `example` is a line that the release is known to have, so that reading nothing cannot pass. */
export function expectKept(released, today, example) {
  expect(released).toContain(example);
  expect.soft(lacking(released, today), 'in the release, and not in this build').toEqual([]);
}
