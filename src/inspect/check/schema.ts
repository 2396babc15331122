// Checks a value against a CRD's schema as the API server would, and says how to correct what it would refuse.
import type { OpenApiSchema } from '../../api/crd.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import type { Path } from '../manifests/values.ts';
import { didYouMean } from '../spelling.ts';
import { constraintProblem, typeProblem } from './scalars.ts';

/** A problem at a path in one object. It is an error unless it says otherwise. */
export interface PathProblem {
  path: Path;
  message: string;
  /** Points at the value rather than at its key. */
  part?: 'value';
  severity?: 'warning';
}

export interface SchemaCheck {
  problems: PathProblem[];
  /** Every mapping that the schema describes, for checks that go beyond it. */
  mappings: { path: Path; value: JsonObject; schema: OpenApiSchema }[];
  /** The value with obvious typos corrected and the other mistakes left out, so that a planner can find the rest. */
  corrected: unknown;
}

const MAX_FIELDS_LISTED = 8;

export const atValue = (path: Path, message: string): PathProblem => ({ path, message, part: 'value' });

/** The schemas of the mappings around a value, outermost first. */
type Around = readonly OpenApiSchema[];

const fieldsOf = (schema: OpenApiSchema | undefined) => (schema?.items ?? schema)?.properties ?? {};

/** A field that exists nearby was most likely indented wrongly. */
function misplaced(key: string, schema: OpenApiSchema, around: Around): string | undefined {
  const inner = Object.entries(fieldsOf(schema))
    .filter(([, field]) => Object.hasOwn(fieldsOf(field), key))
    .map(([name]) => name);
  if (inner.length > 0 && inner.length <= 3) return `it belongs under ${inner.join(' or ')}`;
  const levels = around
    .slice(-2)
    .toReversed()
    .findIndex((outer) => Object.hasOwn(fieldsOf(outer), key));
  return levels < 0 ? undefined : `it belongs ${levels === 0 ? 'one level' : 'two levels'} further out`;
}

function whatToDoWith(key: string, schema: OpenApiSchema, around: Around): string {
  const known = Object.keys(fieldsOf(schema));
  const listed = known.length <= MAX_FIELDS_LISTED ? `, or use one of ${known.join(', ')}` : '';
  return misplaced(key, schema, around) ?? `remove it${listed}`;
}

export function checkSchema(
  root: unknown,
  rootSchema: OpenApiSchema,
  spelling: (path: Path) => string | undefined,
): SchemaCheck {
  const problems: PathProblem[] = [];
  const mappings: SchemaCheck['mappings'] = [];

  function fields(value: JsonObject, schema: OpenApiSchema, path: Path, around: Around) {
    const { properties = {}, additionalProperties: others, required = [] } = schema;
    const isOpen = others || schema['x-kubernetes-preserve-unknown-fields'];
    const corrected = new Map<string, unknown>();
    const mentioned = new Set<string>();
    for (const [key, field] of Object.entries(value)) {
      let name = key;
      if (!Object.hasOwn(properties, key) && !isOpen) {
        // Go prints this in every template that it exports.
        if (key === 'creationTimestamp' && field === null) continue;
        const meant = didYouMean(key, Object.keys(properties));
        const isTypo =
          meant !== undefined &&
          (meant.toLowerCase() === key.toLowerCase() || !misplaced(key, schema, around));
        const fix = isTypo ? `did you mean "${meant}"?` : whatToDoWith(key, schema, around);
        problems.push({ path: [...path, key], message: `unknown field; ${fix}` });
        if (!isTypo || meant in value) continue;
        name = meant;
      }
      if (field === null) continue;
      mentioned.add(name);
      const inner = Object.hasOwn(properties, name) ? properties[name] : others;
      const result = isObject(inner) ? check(field, inner, [...path, key], [...around, schema]) : field;
      if (result !== undefined) corrected.set(name, result);
    }
    for (const key of required) {
      if (!mentioned.has(key) && properties[key]?.default === undefined)
        problems.push({ path: [...path, key], message: 'is required; add it' });
    }
    const result = Object.fromEntries(corrected);
    mappings.push({ path, value: result, schema });
    return result;
  }

  function items(list: unknown[], schema: OpenApiSchema, path: Path, around: Around) {
    const corrected = list.map((item, index) => check(item, schema.items ?? {}, [...path, index], around));
    const keys = schema['x-kubernetes-list-map-keys'] as string[] | undefined;
    const taken = new Set<string>();
    for (const [index, item] of keys ? corrected.entries() : []) {
      if (!isObject(item) || !keys?.[0] || item[keys[0]] === undefined) continue;
      const identity = JSON.stringify(keys.map((key) => item[key]));
      if (taken.has(identity))
        problems.push(atValue([...path, index, keys[0]], 'is used twice in this list; rename one'));
      taken.add(identity);
    }
    // Dropping one item would shift the others, and with them the positions of their problems.
    return corrected.includes(undefined) ? undefined : corrected;
  }

  function check(given: unknown, schema: OpenApiSchema, path: Path, around: Around): unknown {
    const problem = typeProblem(given, schema, () => spelling(path)) ?? constraintProblem(given, schema);
    if (problem) problems.push(atValue(path, problem.message));
    const value = problem ? problem.corrected : given;
    if (Array.isArray(value) && schema.items) return items(value, schema, path, around);
    return isObject(value) && schema.type === 'object' ? fields(value, schema, path, around) : value;
  }

  return { corrected: check(root, rootSchema, [], []), problems, mappings };
}
