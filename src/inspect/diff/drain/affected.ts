// The workloads that have pods on some nodes, and what their kinds tell of them.
import { isOfKind } from '../../../api/kind.ts';
import { type KubeObject, type Pod } from '../../../api/objects.ts';
import type { DrainRules, Replicas } from '../../../common/drains/rules.ts';
import type { Seen } from '../../../plan/seen.ts';
import { simulatedSeen } from '../../../simulate/seen.ts';
import type { MemoryStore } from '../../../simulate/store.ts';
import { OwnerGraph } from '../../owner-graph.ts';
import { controllerFor, isWorkload, type Planners, podsAmong } from '../../planners.ts';

export interface Cluster {
  store: MemoryStore;
  planners: Planners;
  rules: readonly DrainRules[];
  now: number;
}

export interface Affected {
  workload: KubeObject;
  rules: DrainRules | undefined;
  seen: Seen;
  /** Those of its pods that are to be evicted. */
  pods: Pod[];
  /** Only a service has any. */
  sets: readonly Replicas[];
}

/** A workload that is part of another, such as a RayJob's cluster, is not listed by itself. */
export function affectedBy(
  leaving: readonly Pod[],
  { store, planners, rules: all, now }: Cluster,
): Affected[] {
  const graph = new OwnerGraph(store.all());
  const byUid = new Map(leaving.map((pod) => [pod.metadata.uid, pod]));
  const rulesOf = (object: KubeObject) => all.find(({ kind }) => isOfKind(kind, object));
  return graph.all().flatMap((workload) => {
    const controller = isWorkload(planners, workload) && controllerFor(planners, workload);
    const owner = graph.ownerOf(workload);
    const isPart = owner && isWorkload(planners, owner) && !rulesOf(owner)?.makesJobs;
    const rules = rulesOf(workload);
    if (!controller || isPart || rules?.makesJobs) return [];
    const assumed = { now, refusals: [], serves: () => true, answer: () => undefined };
    const seen = simulatedSeen(store, controller, workload, assumed);
    const own = rules?.jobPods?.(workload, seen) ?? podsAmong(graph.descendantsOf(workload));
    const pods = own.flatMap(({ metadata }) => byUid.get(metadata.uid) ?? []);
    return pods.length > 0
      ? [{ workload, rules, seen, pods, sets: rules?.serving?.(workload, seen) ?? [] }]
      : [];
  });
}
