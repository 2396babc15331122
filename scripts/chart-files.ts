// The parts of the chart that follow from the source. `npm run chart` writes them, and a test keeps them current.
import { Document, visit } from 'yaml';
import { customResourceDefinition, type ResourceDefinition } from '../src/api/crd.ts';
import type { Family } from '../src/common/family.ts';
import { BUILT_IN_SCHEDULERS } from '../src/common/gang/built-in.ts';
import { FAMILIES } from '../src/operator/families.ts';
import { accessFor, permissionsFor, PROXY_ACCESS } from '../src/operator/rbac.ts';
import { webhookAccess } from '../src/operator/webhooks.ts';
import { DEFAULT_GATES } from '../src/workloads/ray/settings.ts';

const NOTICE = ' Written by `npm run chart`. Do not edit.';
const WORTH_AN_ALIAS = 400;

/** Makes equal parts one object, which YAML writes once. A pod template is most of a CRD, and recurs. */
function shared(value: unknown, known = new Map<string, unknown>()): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const text = JSON.stringify(value);
  if (text.length > WORTH_AN_ALIAS && known.has(text)) return known.get(text);
  const copy = Array.isArray(value)
    ? value.map((item) => shared(item, known))
    : Object.fromEntries(Object.entries(value).map(([key, field]) => [key, shared(field, known)]));
  known.set(text, copy);
  return copy;
}

function yamlOf(value: unknown, flowFromDepth: number): string {
  const document = new Document(value, { version: '1.1' });
  document.commentBefore = NOTICE;
  visit(document, {
    Collection(_, node, path) {
      if (path.length < flowFromDepth) return undefined;
      node.flow = true;
      return visit.SKIP;
    },
  });
  return document.toString({ lineWidth: 0, directives: false, flowCollectionPadding: false });
}

/** Whatever flags are added later, through `extraArgs` too, must find their permissions. */
export function everyAccessOf(family: Family) {
  const featureGates = Object.keys(DEFAULT_GATES)
    .filter((gate) => gate !== 'KubernetesWAS')
    .map((gate) => `${gate}=true`)
    .join();
  const choices = BUILT_IN_SCHEDULERS.map(({ name }) => ({ batchScheduler: name, featureGates }));
  const controllers = choices.flatMap((flags) => family.controllers({ flags, env: {} }));
  return [...controllers.flatMap(accessFor), ...webhookAccess(family)];
}

function userRules(
  definitions: readonly ResourceDefinition[],
  subresource: 'status' | 'scale',
  verbs: string[],
) {
  return definitions
    .filter(({ kind }) => !kind.clusterScoped)
    .map(({ kind, versions }) => {
      const has = subresource === 'status' || versions.some(({ scale }) => scale);
      const resources = has ? [kind.plural, `${kind.plural}/${subresource}`] : [kind.plural];
      return { apiGroups: [kind.group], resources, verbs };
    });
}

function permissionsOf(family: Family) {
  return {
    ...permissionsFor(everyAccessOf(family)),
    lease: family.predecessors.find(({ lease }) => lease)?.lease,
    view: userRules(family.definitions, 'status', ['get', 'list', 'watch']),
    edit: userRules(family.definitions, 'scale', [
      'get',
      'create',
      'update',
      'patch',
      'delete',
      'deletecollection',
    ]),
  };
}

/** By path within the chart. */
export async function chartFiles(): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  const families: Record<string, unknown> = {};
  for (const family of FAMILIES) {
    families[family.name] = permissionsOf(family);
    const name = `${family.name}-crds`;
    files.set(`charts/${name}/Chart.yaml`, yamlOf({ apiVersion: 'v2', name, version: '0.0.0' }, Infinity));
    for (const crd of family.definitions.map(customResourceDefinition))
      files.set(`charts/${name}/crds/${crd.metadata.name}.yaml`, yamlOf(shared(crd), 24));
  }
  const proxy = permissionsFor([PROXY_ACCESS]).watched;
  return files.set('files/permissions.yaml', yamlOf(JSON.parse(JSON.stringify({ families, proxy })), 8));
}
