// Sorts the objects of a file into Muster's own, checked against their schemas, and all the others.
import type { OpenApiSchema, ResourceDefinition } from '../../api/crd.ts';
import { apiVersionOf } from '../../api/kind.ts';
import { generatedName, isDnsLabel, isDnsSubdomain } from '../../api/names.ts';
import type { Metadata } from '../../api/objects.ts';
import { isObject } from '../../lib/json.ts';
import { schemaFor } from '../../simulate/defaults.ts';
import type { Manifest } from '../../simulate/store.ts';
import type { Document } from '../manifests/read.ts';
import { didYouMean } from '../spelling.ts';
import { NAME_RULE, SUBDOMAIN_RULE } from './field-rules.ts';
import { atValue, checkSchema, type PathProblem, type SchemaCheck } from './schema.ts';

export interface Recognised extends Omit<SchemaCheck, 'corrected'> {
  document: Document;
  /** Corrected, in its namespace, and without what only a server sets. Absent if the kind or version is unknown. */
  manifest?: Manifest;
}

const TEXT = { type: 'string' };
const TEXT_MAP = { type: 'object', additionalProperties: TEXT };
/** Found in what `kubectl get -o yaml` saved. */
const OF_LIVE_OBJECTS = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'selfLink',
  'deletionGracePeriodSeconds',
  'managedFields',
  'ownerReferences',
  'finalizers',
];
const METADATA: OpenApiSchema = {
  type: 'object',
  properties: {
    name: TEXT,
    generateName: TEXT,
    namespace: TEXT,
    labels: TEXT_MAP,
    annotations: TEXT_MAP,
    ...Object.fromEntries(OF_LIVE_OBJECTS.map((field) => [field, {}])),
  },
};

const apiVersionsOf = ({ kind, versions }: ResourceDefinition) =>
  versions.map(({ name }) => apiVersionOf({ ...kind, version: name }));
const groupOf = (apiVersion: string) => apiVersion.split('/')[0] ?? '';

/** Why an object that was most likely meant for Muster is of no kind that it has. */
function misnamed(
  { apiVersion, kind }: Document['value'],
  definitions: readonly ResourceDefinition[],
): PathProblem | undefined {
  const group = groupOf(apiVersion);
  const near = definitions.filter(
    (each) => !apiVersion.includes('/') || didYouMean(group, [each.kind.group]),
  );
  const versions = near.filter((each) => each.kind.kind === kind).flatMap(apiVersionsOf);
  if (versions.length > 0) {
    const meant = didYouMean(apiVersion, versions) ?? versions[0];
    return atValue(['apiVersion'], `has no ${kind}; did you mean "${meant}"?`);
  }
  const siblings = definitions.filter((each) => each.kind.group === group).map((each) => each.kind.kind);
  const meant = didYouMean(kind, siblings);
  return meant ? atValue(['kind'], `unknown kind; did you mean "${meant}"?`) : undefined;
}

function* nameProblems({ name, generateName, namespace }: Metadata): Iterable<PathProblem> {
  if (!name && !generateName) yield { path: ['metadata', 'name'], message: 'is required; add it' };
  if (name && !isDnsSubdomain(name)) yield atValue(['metadata', 'name'], SUBDOMAIN_RULE);
  if (namespace && !isDnsLabel(namespace)) yield atValue(['metadata', 'namespace'], NAME_RULE);
}

/** Undefined for an object of somebody else's kind. `namespace` is for those that name none. */
export function recognise(
  document: Document,
  definitions: readonly ResourceDefinition[],
  namespace: string,
): Recognised | undefined {
  const { apiVersion, kind } = document.value;
  const schema = schemaFor(document.value, definitions);
  const definition = definitions.find(
    (each) => each.kind.kind === kind && apiVersionsOf(each).includes(apiVersion),
  );
  if (!schema || !definition) {
    const problem = misnamed(document.value, definitions);
    return problem && { document, problems: [problem], mappings: [] };
  }

  const properties = { ...schema.properties, metadata: METADATA, status: {} };
  const whole = { ...schema, properties, required: ['spec'] };
  const { corrected, problems, mappings } = checkSchema(document.value, whole, document.spelling);
  const { metadata = {}, spec } = isObject(corrected) ? (corrected as Partial<Manifest>) : {};
  problems.push(...nameProblems(metadata));
  const warning = definition.versions[apiVersionsOf(definition).indexOf(apiVersion)]?.deprecationWarning;
  if (warning) problems.push({ ...atValue(['apiVersion'], warning), severity: 'warning' });

  const manifest = {
    apiVersion,
    kind,
    metadata: {
      name: metadata.name || generatedName(metadata.generateName ?? '', 'xxxxx'),
      namespace: definition.kind.clusterScoped ? undefined : metadata.namespace || namespace,
      labels: metadata.labels,
      annotations: metadata.annotations,
    },
    spec,
  };
  return { document, manifest, problems, mappings };
}
