import { events, pods } from '../api/core-kinds.ts';
import { compareText } from '../api/objects.ts';
import { keepsGpuTime } from '../common/gpus/causes.ts';
import { resourceClaims } from '../common/gpus/claims.ts';
import type { Access, Controller, Verb } from '../plan/controller.ts';
import { accessOf } from '../plan/selection.ts';

export interface Rule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: Verb[];
}

/** The rules that a role needs, by where it must apply. */
export interface Permissions {
  /** In every watched namespace. */
  watched: Rule[];
  /** In the operator's own. */
  own: Rule[];
  cluster: Rule[];
}

/** What `--use-kubernetes-proxy` adds. */
export const PROXY_ACCESS: Access = {
  kind: pods,
  subresource: 'proxy',
  verbs: ['get', 'create', 'update', 'delete'],
};

/** What a controller declares, and what the engine does on its behalf. */
export function accessFor(controller: Controller): Access[] {
  const { kind } = controller;
  return [
    ...accessOf(controller),
    { kind, verbs: ['patch'] },
    { kind, subresource: 'status', verbs: ['patch'] },
    // Where owner references are enforced, `blockOwnerDeletion` on a child takes this.
    { kind, subresource: 'finalizers', verbs: ['update'] },
    { kind: events, verbs: ['create', 'patch'] },
    ...(keepsGpuTime(controller) ? [{ kind: resourceClaims }] : []),
  ];
}

function verbsOf({ subresource, watch, verbs = [] }: Access): Verb[] {
  if (subresource) return [...verbs];
  return watch ? ['get', 'list', 'watch', ...verbs] : ['get', ...verbs];
}

function rulesOf(accesses: readonly Access[]): Rule[] {
  const rules = new Map<string, Rule>();
  for (const access of accesses) {
    const { kind, subresource, names } = access;
    const resource = subresource ? `${kind.plural}/${subresource}` : kind.plural;
    for (const verb of verbsOf(access)) {
      const resourceNames = names && [...names];
      const key = `${kind.group} ${resource} ${resourceNames?.join() ?? ''}`;
      const verbs = [...new Set([...(rules.get(key)?.verbs ?? []), verb])].toSorted(compareText);
      rules.set(key, { apiGroups: [kind.group], resources: [resource], resourceNames, verbs });
    }
  }
  return [...rules].toSorted(([a], [b]) => compareText(a, b)).map(([, rule]) => rule);
}

export function permissionsFor(accesses: readonly Access[]): Permissions {
  const placeOf = ({ kind, ownNamespace }: Access): keyof Permissions =>
    kind.clusterScoped ? 'cluster' : ownNamespace ? 'own' : 'watched';
  const rulesIn = (place: keyof Permissions) => rulesOf(accesses.filter((each) => placeOf(each) === place));
  return { watched: rulesIn('watched'), own: rulesIn('own'), cluster: rulesIn('cluster') };
}
