// Derives the schemas of Kubernetes' own types, for our CRDs, from the type declarations that the code
// is checked against. So a CRD accepts exactly the pod fields that the planners know.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseSync } from 'oxc-parser';

const ROOTS = {
  v1: [
    'Container',
    'EnvFromSource',
    'EnvVar',
    'EnvVarSource',
    'NodeSelector',
    'PodSpec',
    'PodTemplateSpec',
    'ResourceRequirements',
    'SecurityContext',
    'Service',
    'VolumeMount',
  ],
  'networking.k8s.io/v1': ['IngressTLS', 'NetworkPolicyEgressRule', 'NetworkPolicyIngressRule'],
};

const STRING = { type: 'string' };
const STRING_MAP = { type: 'object', additionalProperties: STRING };
const INT_OR_STRING = { anyOf: [{ type: 'integer' }, STRING], 'x-kubernetes-int-or-string': true };
const NUMBER = String.raw`(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))`;

/** Types whose JSON differs from their declaration. Embedded metadata keeps only what a template can set. */
const SPECIAL = {
  IntOrString: INT_OR_STRING,
  Quantity: { ...INT_OR_STRING, pattern: `^${NUMBER}(([KMGTPE]i)|[numkMGTPE]|([eE]${NUMBER}))?$` },
  Time: { type: 'string', format: 'date-time' },
  ObjectMeta: {
    type: 'object',
    properties: {
      name: STRING,
      namespace: STRING,
      labels: STRING_MAP,
      annotations: STRING_MAP,
      finalizers: { type: 'array', items: STRING },
    },
  },
};

/** Only Kubernetes 1.35 has this field, so the declarations lack it. */
const WORKLOAD_REF = {
  type: 'object',
  properties: { name: STRING, podGroup: STRING, podGroupReplicaKey: STRING },
};

const PORT_TYPES = new Set(['ContainerPort', 'ServicePort']);
const NO_MATTER_IF_ABSENT = new Set(['apiVersion', 'kind']);

export function declarationOf(specifier, importer) {
  if (specifier.startsWith('.')) return resolve(dirname(importer), specifier).replace(/\.js$/, '.d.ts');
  const [scope, name, ...path] = specifier.split('/');
  const folder = createRequire(importer)
    .resolve.paths(specifier)
    .map((base) => resolve(base, scope, name, ...path));
  return folder.map((file) => `${file}.d.ts`).find(existsSync);
}

function schemaOf(node, reference) {
  switch (node.type) {
    case 'TSNumberKeyword':
      return { type: 'integer' };
    case 'TSBooleanKeyword':
      return { type: 'boolean' };
    // Enums stay open, so that a newer cluster's values pass.
    case 'TSStringKeyword':
    case 'TSLiteralType':
    case 'TSUnionType':
      return STRING;
    case 'TSTypeLiteral':
      return {
        type: 'object',
        additionalProperties: schemaOf(node.members[0].typeAnnotation.typeAnnotation, reference),
      };
    case 'TSTypeReference':
      return node.typeName.name === 'Array'
        ? { type: 'array', items: schemaOf(node.typeArguments.params[0], reference) }
        : reference(node.typeName.name);
    default:
      throw new Error(`no schema for a ${node.type}`);
  }
}

function collect(file, schemas) {
  const name = basename(file, '.d.ts');
  if (name in schemas) return name;
  schemas[name] = SPECIAL[name];
  if (schemas[name]) return name;

  const { body } = parseSync(file, readFileSync(file, 'utf8')).program;
  const reference = (type) => {
    const { source } = body.find(
      (node) => node.type === 'ImportDeclaration' && node.specifiers.some(({ local }) => local.name === type),
    );
    return { $ref: collect(declarationOf(source.value, file), schemas) };
  };
  const fields = body.find((node) => node.declaration?.id?.name === `I${name}`).declaration.body.body;
  const properties = Object.fromEntries(
    fields.map((field) => [field.key.value, schemaOf(field.typeAnnotation.typeAnnotation, reference)]),
  );
  if (PORT_TYPES.has(name)) properties.protocol = { ...STRING, default: 'TCP' };
  if (name === 'PodSpec') properties.workloadRef = WORKLOAD_REF;
  const required = fields
    .filter((field) => !field.optional && !(name === 'Service' && NO_MATTER_IF_ABSENT.has(field.key.value)))
    .map((field) => field.key.value);
  schemas[name] = { type: 'object', properties, ...(required.length > 0 && { required }) };
  return name;
}

export function writeCoreSchemas(destination) {
  const models = dirname(fileURLToPath(import.meta.resolve('kubernetes-models')));
  const schemas = {};
  for (const [group, names] of Object.entries(ROOTS)) {
    for (const name of names) collect(resolve(models, group, `${name}.d.ts`), schemas);
  }
  writeFileSync(destination, JSON.stringify(schemas));
}
