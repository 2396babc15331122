import { type OpenApiSchema, type ResourceDefinition, schemaOfVersion } from '../api/crd.ts';
import { apiVersionOf } from '../api/kind.ts';
import { isObject } from '../lib/json.ts';

const schemas = new WeakMap<object, OpenApiSchema>();

/** The CRD's schema for a manifest's kind and version, if one of the definitions has it. */
export function schemaFor(
  { apiVersion, kind }: { apiVersion: string; kind: string },
  definitions: readonly ResourceDefinition[],
): OpenApiSchema | undefined {
  for (const definition of definitions.filter((candidate) => candidate.kind.kind === kind)) {
    const version = definition.versions.find(
      ({ name }) => apiVersionOf({ ...definition.kind, version: name }) === apiVersion,
    );
    if (!version) continue;
    if (!schemas.has(version)) schemas.set(version, schemaOfVersion(definition, version));
    return schemas.get(version);
  }
  return undefined;
}

/** A value as the API server would store it: nulls dropped and the schema's defaults filled in. */
export function withDefaults(value: unknown, schema: OpenApiSchema | boolean | undefined): unknown {
  if (typeof schema !== 'object') return value;
  if (Array.isArray(value)) return value.map((item) => withDefaults(item, schema.items));
  if (!isObject(value) || !(schema.properties ?? schema.additionalProperties)) return value;
  const keys = new Set([...Object.keys(value), ...Object.keys(schema.properties ?? {})]);
  const fields = [...keys].map((key): [string, unknown] => {
    const field = schema.properties?.[key];
    return [key, withDefaults(value[key] ?? field?.default, field ?? schema.additionalProperties)];
  });
  return Object.fromEntries(fields.filter(([, field]) => field !== undefined));
}
