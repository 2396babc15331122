import * as z from 'zod';
import coreSchemas from './core-schemas.generated.json' with { type: 'json' };
import { apiVersionOf, type Kind, resourceNameOf } from './kind.ts';

export interface OpenApiSchema {
  type?: string;
  description?: string;
  properties?: Record<string, OpenApiSchema>;
  additionalProperties?: OpenApiSchema | boolean;
  items?: OpenApiSchema;
  required?: string[];
  default?: unknown;
  [keyword: string]: unknown;
}

/** A printer column. A `wide` one shows only with `-o wide`. */
export type Column = readonly [
  name: string,
  type: 'string' | 'integer' | 'date' | 'boolean',
  jsonPath: string,
  only?: 'wide',
];

export interface VersionDefinition {
  name: string;
  spec: z.ZodType;
  status: z.ZodType;
  /** CEL rules on the whole resource, which alone can read `self.metadata.name`. */
  rules?: readonly { rule: string; message: string }[];
  columns?: readonly Column[];
  deprecationWarning?: string;
  scale?: { specReplicasPath: string; statusReplicasPath: string; labelSelectorPath?: string };
}

export interface ResourceDefinition {
  kind: Kind;
  description: string;
  categories?: readonly string[];
  shortNames?: readonly string[];
  /** The first is stored. */
  versions: readonly VersionDefinition[];
}

/** For a kind with one schema. A `deprecated` version is served too, with a warning. */
export function defineResource(
  kind: Kind,
  definition: Pick<ResourceDefinition, 'description' | 'categories'> &
    Omit<VersionDefinition, 'name'> & { deprecated?: Pick<VersionDefinition, 'name' | 'columns'> },
): ResourceDefinition {
  const { description, categories, deprecated, ...version } = definition;
  const deprecationWarning = `${kind.group}/${deprecated?.name} ${kind.kind} is deprecated; use ${apiVersionOf(kind)}`;
  const older = deprecated ? [{ ...version, columns: undefined, ...deprecated, deprecationWarning }] : [];
  return { kind, description, categories, versions: [{ ...version, name: kind.version }, ...older] };
}

const CORE: Record<string, OpenApiSchema | undefined> = coreSchemas;
const INTEGER_BOUNDS = new Set([2 ** 31 - 1, -(2 ** 31), Number.MAX_SAFE_INTEGER, Number.MIN_SAFE_INTEGER]);

/** A CRD is too large for client-side apply, and deleting one deletes every workload of its kind. */
const FOR_GITOPS = {
  'argocd.argoproj.io/sync-options': 'ServerSideApply=true,Prune=false,Delete=false',
  'helm.sh/resource-policy': 'keep',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};

/** Turns zod's output into a structural schema, with Kubernetes' own types spliced in. */
function structural({ coreType, $ref, ...own }: OpenApiSchema): OpenApiSchema {
  const name = coreType ?? $ref;
  const spliced = typeof name === 'string' ? CORE[name] : {};
  if (!spliced) throw new Error(`no schema for ${JSON.stringify(name)}: add it to scripts/core-schemas.js`);
  const { properties, items, additionalProperties, propertyNames, ...schema } = { ...own, ...spliced };
  for (const bound of ['minimum', 'maximum']) {
    if (INTEGER_BOUNDS.has(Number(schema[bound]))) delete schema[bound];
  }
  if (properties) {
    schema.properties = Object.fromEntries(
      Object.entries(properties).map(([key, field]) => [key, structural(field)]),
    );
  }
  if (items) schema.items = structural(items);
  if (typeof additionalProperties === 'object' && !properties)
    schema.additionalProperties = structural(additionalProperties);
  return schema;
}

function openApiOf(schema: z.ZodType): OpenApiSchema {
  const generated = z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    unrepresentable: 'any',
    reused: 'inline',
  });
  return structural(generated as OpenApiSchema);
}

export function schemaOfVersion(
  { description }: ResourceDefinition,
  version: VersionDefinition,
): OpenApiSchema {
  return {
    type: 'object',
    description,
    ...(version.rules && { 'x-kubernetes-validations': version.rules }),
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      metadata: { type: 'object' },
      spec: openApiOf(version.spec),
      status: openApiOf(version.status),
    },
  };
}

export function customResourceDefinition(definition: ResourceDefinition) {
  const { kind, categories, shortNames } = definition;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: resourceNameOf(kind), annotations: FOR_GITOPS },
    spec: {
      group: kind.group,
      scope: kind.clusterScoped ? 'Cluster' : 'Namespaced',
      names: {
        kind: kind.kind,
        listKind: `${kind.kind}List`,
        plural: kind.plural,
        singular: kind.kind.toLowerCase(),
        categories,
        shortNames,
      },
      versions: definition.versions.map((version, index) => ({
        name: version.name,
        served: true,
        storage: index === 0,
        ...(version.deprecationWarning && {
          deprecated: true,
          deprecationWarning: version.deprecationWarning,
        }),
        additionalPrinterColumns: version.columns?.map(([name, type, jsonPath, only]) => ({
          name,
          type,
          jsonPath,
          ...(only && { priority: 1 }),
        })),
        subresources: { status: {}, scale: version.scale },
        schema: { openAPIV3Schema: schemaOfVersion(definition, version) },
      })),
    },
  };
}
