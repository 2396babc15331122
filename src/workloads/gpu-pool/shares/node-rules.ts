// The scheduler's rules that can be judged from Nodes and GPU pods alone. The scheduler still checks all of its own.
import type { IPodAffinityTerm, ITaint, IToleration } from 'kubernetes-models/v1';
import { findCondition } from '../../../api/conditions.ts';
import type { Node } from '../../../api/core-kinds.ts';
import { hasLabels, labelOf, type Pod } from '../../../api/objects.ts';
import { effectiveRequests } from '../../../common/pods/requests.ts';
import { memoize } from '../../../lib/memoize.ts';
import { parseAmounts } from '../../../lib/quantity.ts';
import { matches, selects } from '../pool/node-selector.ts';

const MAX_PODS_PER_NODE = 256;

/** Each follows "on nodes". */
export const EXCLUSIONS = {
  down: 'that are cordoned or not ready',
  selector: 'that its node selector or affinity excludes',
  taint: 'with a taint that it does not tolerate',
  antiAffinity: 'that its pod anti-affinity excludes',
  resources: 'with too little CPU, memory or another resource',
  full: `that have ${MAX_PODS_PER_NODE} GPU pods`,
};

/** A Node, and the GPU pods that it has or is to get. */
export interface Host {
  node: Node;
  pods: Pod[];
  /** Allocatable less the requests of `pods`, in nanos. Other pods are not watched, so this may be too much. */
  room: Map<string, bigint>;
}

const requestsOf = memoize(({ spec }: Pod) => [...effectiveRequests(spec)]);
const allocatableOf = memoize(({ status }: Node) =>
  [...parseAmounts(status?.allocatable)].map(([name, { nanos }]) => [name, nanos] as const),
);

export const hostOf = (node: Node): Host => ({ node, pods: [], room: new Map(allocatableOf(node)) });

export function addPod({ pods, room }: Host, pod: Pod): void {
  pods.push(pod);
  for (const [name, { nanos }] of requestsOf(pod)) room.set(name, (room.get(name) ?? 0n) - nanos);
}

function tolerates({ key, operator, value = '', effect }: IToleration, taint: ITaint): boolean {
  if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
  return operator === 'Exists' || value === (taint.value ?? '');
}

function untolerated({ spec }: Pod, node: Node): ITaint[] {
  return (
    node.spec?.taints?.filter((taint) => !spec.tolerations?.some((each) => tolerates(each, taint))) ?? []
  );
}

/** A namespace selector is left to the scheduler. */
function isAvoided(term: IPodAffinityTerm, own: Pod, other: Pod): boolean {
  const { labelSelector, namespaces, namespaceSelector } = term;
  const scope = namespaces?.length || namespaceSelector ? namespaces : [own.metadata.namespace];
  if (!labelSelector || !scope?.includes(other.metadata.namespace ?? '')) return false;
  const { matchLabels = {}, matchExpressions = [] } = labelSelector;
  return (
    hasLabels(other, matchLabels) && matchExpressions.every((each) => matches(each, labelOf(other, each.key)))
  );
}

/** Gives why the pod may not run on a host, if it may not. */
export function exclusionsFor(pod: Pod, hosts: readonly Host[]) {
  const { nodeSelector = {}, affinity } = pod.spec;
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const terms = affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const avoided = terms.map((term) => {
    const taken = hosts.filter(({ pods }) => pods.some((other) => isAvoided(term, pod, other)));
    const domains = new Set(taken.flatMap(({ node }) => labelOf(node, term.topologyKey) ?? []));
    return (node: Node) => domains.has(labelOf(node, term.topologyKey) ?? '');
  });
  return ({ node, pods, room }: Host): keyof typeof EXCLUSIONS | undefined => {
    const ready = findCondition(node.status?.conditions, 'Ready')?.status ?? 'True';
    if (node.spec?.unschedulable || ready !== 'True') return 'down';
    if (!hasLabels(node, nodeSelector) || (required && !selects(required, node))) return 'selector';
    if (untolerated(pod, node).some(({ effect }) => effect !== 'PreferNoSchedule')) return 'taint';
    if (avoided.some((isTaken) => isTaken(node))) return 'antiAffinity';
    if (requestsOf(pod).some(([name, { nanos }]) => nanos > 0n && nanos > (room.get(name) ?? 0n)))
      return 'resources';
    return pods.length >= MAX_PODS_PER_NODE ? 'full' : undefined;
  };
}

/** The weights of the pod's preferred node affinity that the node meets, less 100 for each PreferNoSchedule taint. */
export function preferenceFor(pod: Pod, node: Node): number {
  const preferred = pod.spec.affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? [];
  const met = preferred.filter(({ preference }) => selects({ nodeSelectorTerms: [preference] }, node));
  return met.reduce((sum, { weight }) => sum + weight, 0) - 100 * untolerated(pod, node).length;
}

/** The pod's affinity, narrowed to one node. The API server lets a gated pod's terms grow, but not change. */
export function pinnedTo(node: string, { spec }: Pod): object {
  const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const terms = required?.nodeSelectorTerms.length ? required.nodeSelectorTerms : [{}];
  const byName = { key: 'metadata.name', operator: 'In', values: [node] };
  const nodeSelectorTerms = terms.map((term) => ({
    ...term,
    matchFields: [...(term.matchFields ?? []), byName],
  }));
  return { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
}

/** The pod as it was before `pinnedTo`, and as its replacement would be. */
export function unpinned(pod: Pod): Pod {
  const { affinity } = pod.spec;
  const terms = (
    affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? []
  )
    .map((term) => ({ ...term, matchFields: term.matchFields?.slice(0, -1) }))
    .filter((term) => term.matchFields?.length || term.matchExpressions?.length);
  const requiredDuringSchedulingIgnoredDuringExecution =
    terms.length > 0 ? { nodeSelectorTerms: terms } : undefined;
  const nodeAffinity = { ...affinity?.nodeAffinity, requiredDuringSchedulingIgnoredDuringExecution };
  return { ...pod, spec: { ...pod.spec, affinity: { ...affinity, nodeAffinity } } };
}
