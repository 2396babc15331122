// Nodes that have failed a pod, which the namespace's new pods avoid for a while. It is a preference, never a rule.
import type { INodeSelectorTerm } from 'kubernetes-models/v1';
import { configMaps, type Job, jobs, pods } from '../../api/core-kinds.ts';
import type { Draft, Pod, PodSpec } from '../../api/objects.ts';
import { parseTimestamp, timestamp } from '../../lib/time.ts';
import { type Action, keep, patch } from '../../plan/actions.ts';
import type { Seen } from '../../plan/seen.ts';
import { sortedBy } from '../replicas.ts';
import type { Verdict } from './history.ts';

/** A ConfigMap with, for each node, the time until which it is avoided. It has no owner, so that it outlasts the job. */
export const AVOIDED_NODES = 'muster-avoided-nodes';

/** A drain, a preemption or an exit says nothing against the node. */
const NODE_FAULTS = new Set(['NodeLost', 'NodeFailed']);
const MOST_AVOIDED = 20;
const AVOIDING = 100;
const RETURNING = 50;

function withPreferences(spec: PodSpec, weight: number, terms: readonly INodeSelectorTerm[]): PodSpec {
  if (terms.length === 0) return spec;
  const own = spec.affinity?.nodeAffinity;
  const preferredDuringSchedulingIgnoredDuringExecution = [
    ...(own?.preferredDuringSchedulingIgnoredDuringExecution ?? []),
    ...terms.map((preference) => ({ weight, preference })),
  ];
  const nodeAffinity = { ...own, preferredDuringSchedulingIgnoredDuringExecution };
  return { ...spec, affinity: { ...spec.affinity, nodeAffinity } };
}

/** A field can be matched with only one value, so each node has a term of its own. */
const termsFor = (operator: 'In' | 'NotIn', nodes: readonly string[]): INodeSelectorTerm[] =>
  nodes.map((node) => ({ matchFields: [{ key: 'metadata.name', operator, values: [node] }] }));

export function withPreferredNodes(spec: PodSpec, nodes: readonly string[]): PodSpec {
  return withPreferences(spec, RETURNING, termsFor('In', nodes));
}

/** The nodes to avoid now, and the action that tells the namespace's other workloads of any that `verdicts` add. */
export function avoidedNodes(verdicts: readonly Verdict[], avoidFor: number, seen: Seen) {
  const live = seen.get(configMaps, AVOIDED_NODES);
  const listed = new Map(
    Object.entries(live?.data ?? {}).map(([node, end]) => [node, parseTimestamp(end) ?? 0]),
  );
  const added = new Map<string, number>();
  for (const { node, reason, at } of verdicts) {
    const end = parseTimestamp(timestamp(at + avoidFor)) ?? 0;
    if (
      node &&
      NODE_FAULTS.has(reason) &&
      end > Math.max(seen.now, listed.get(node) ?? 0, added.get(node) ?? 0)
    )
      added.set(node, end);
  }
  const current = [...new Map([...listed, ...added])].filter(([, end]) => end > seen.now);
  const latestFirst = sortedBy(current, ([node, end]) => [-end, node]);
  const nodes = latestFirst.slice(0, MOST_AVOIDED).map(([node]) => node);
  if (added.size === 0) return { nodes, actions: [] };

  const data = Object.fromEntries([...added].map(([node, end]) => [node, timestamp(end)]));
  const expired = [...listed].filter(([, end]) => end <= seen.now).map(([node]) => [node, null] as const);
  const action = live
    ? patch(configMaps, live, { data: { ...Object.fromEntries(expired), ...data } })
    : keep(configMaps, { metadata: { name: AVOIDED_NODES, ownerReferences: [] }, data });
  return { nodes, actions: [action] };
}

/** The actions, with every pod and Job that they create set to avoid the nodes. */
export function* avoiding(nodes: readonly string[], actions: Iterable<Action>): Generator<Action> {
  const terms = termsFor('NotIn', nodes);
  const avoid = <T extends { spec?: PodSpec }>(pod: T) => ({
    ...pod,
    spec: pod.spec && withPreferences(pod.spec, AVOIDING, terms),
  });
  for (const action of actions) {
    if (action.type === 'keep' && action.kind === pods) {
      yield { ...action, draft: avoid(action.draft as Draft<Pod>) };
    } else if (action.type === 'keep' && action.kind === jobs) {
      const job = action.draft as Draft<Job>;
      const draft = { ...job, spec: job.spec && { ...job.spec, template: avoid(job.spec.template) } };
      yield { ...action, draft };
    } else yield action;
  }
}
