import { kindOf } from '../../api/kind.ts';
import type { KubeObject, PodSpec } from '../../api/objects.ts';
import { ifAllowed } from '../../lib/user-error.ts';
import type { Seen } from '../../plan/seen.ts';
import type { Gang } from './gang.ts';

export const runtimeClasses = kindOf<KubeObject & { overhead?: { podFixed?: PodSpec['overhead'] } }>(
  'node.k8s.io/v1',
  'RuntimeClass',
  { clusterScoped: true, plural: 'runtimeclasses' },
);

function overheadOf({ overhead, runtimeClassName }: PodSpec, seen: Seen): PodSpec['overhead'] {
  if (overhead || !runtimeClassName) return overhead;
  // An operator confined to some namespaces may not read one, and a slightly small reservation is better than none.
  return ifAllowed(() => seen.lookUp(runtimeClasses, runtimeClassName))?.overhead?.podFixed;
}

/** A template has no overhead: the API server adds that of its RuntimeClass to each pod. */
export function withOverhead(gang: Gang, seen: Seen): Gang {
  const roles = gang.roles.map((role) => ({
    ...role,
    spec: { ...role.spec, overhead: overheadOf(role.spec, seen) },
  }));
  return { ...gang, roles };
}
