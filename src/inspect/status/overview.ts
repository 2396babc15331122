// The rows and the tree of `muster status`. They go by each workload's status, and ask no pod anything.
import { jobs, pods } from '../../api/core-kinds.ts';
import { resourceNameOf } from '../../api/kind.ts';
import { compareText, isTerminating, type KubeObject } from '../../api/objects.ts';
import { heldAmong } from '../../common/gpus/count.ts';
import { isAvailable, isFinished } from '../../common/pods/state.ts';
import { parseTimestamp, SECOND } from '../../lib/time.ts';
import { aboutOf } from '../../plan/cause.ts';
import { gpusOfPods } from '../gpus/count.ts';
import type { WorkloadQuery } from '../live/find-workload.ts';
import { describeObject, type Description, needsStatus, summaryOf } from '../live/reported-status.ts';
import { queriesAround } from '../live/snapshot.ts';
import { trace } from '../live/trace.ts';
import type { OwnerGraph } from '../owner-graph.ts';
import {
  controllersOf,
  isDefinedBy,
  isManaged,
  isVisibleFrom,
  isWorkload,
  type Planners,
  podsAmong,
  workloadDefinitions,
} from '../planners.ts';

export interface Row {
  kind: string;
  name: string;
  namespace?: string;
  state: string;
  readyPods: number;
  pods: number;
  /** Held by its pods that are on a node and have not ended; for a pool or its node, those that it has. */
  gpus: number;
  /** Asked for by its pods that have no node yet. */
  pendingGpus?: number;
  rollout?: string;
  created: string;
  cause?: { reason: string; message: string; stuck: boolean };
}

export interface Branch extends Description {
  created: string;
  children: Branch[];
}

/** An operator gives a new workload a status far sooner than this. */
const STATUS_DUE_AFTER = 30 * SECOND;

/** What the table is made from: workloads, and the pods and Jobs below them. */
export function tableQueries({ definitions }: WorkloadQuery, planners: Planners, namespace?: string) {
  const wanted = [pods, jobs, ...workloadDefinitions(planners).map(({ kind }) => kind)].map(resourceNameOf);
  return definitions
    .flatMap(({ kind }) => queriesAround(controllersOf(planners, kind), planners, namespace))
    .filter(({ kind }) => wanted.includes(resourceNameOf(kind)));
}

function causeOf(workload: KubeObject, graph: OwnerGraph, planners: Planners, now: number): Row['cause'] {
  const age = now - (parseTimestamp(workload.metadata.creationTimestamp) ?? now);
  if (
    isManaged(planners, workload) &&
    age > STATUS_DUE_AFTER &&
    needsStatus(workload) &&
    !('status' in workload)
  )
    return { reason: 'NoOperator', message: 'no operator has acted on it: it has no status', stuck: true };
  const cause = trace(workload, { planners, graph, now, warnings: () => [] })?.cause;
  return cause && { reason: cause.reason, message: cause.message, stuck: cause.stuck };
}

export function rowOf(workload: KubeObject, graph: OwnerGraph, planners: Planners, now: number): Row {
  const below = graph.descendantsOf(workload);
  const running = podsAmong(below).filter((pod) => !isFinished(pod));
  const { held, pending } = heldAmong(running, gpusOfPods(graph, planners));
  const own = summaryOf(workload, planners);
  const owned = below.filter((each) => isWorkload(planners, each));
  const summaries = [own, ...owned.map((each) => summaryOf(each, planners))];
  const wanted = summaries.reduce((sum, { wantedPods = 0, outcome }) => sum + (outcome ? 0 : wantedPods), 0);
  return {
    ...aboutOf(workload),
    state: own.state,
    readyPods: running.filter(isAvailable).length,
    pods: Math.max(wanted, running.filter((pod) => !isTerminating(pod)).length),
    gpus: own.offeredGpus ?? held,
    pendingGpus: pending,
    rollout: summaries.find(({ rollout }) => rollout)?.rollout,
    created: workload.metadata.creationTimestamp,
    cause: causeOf(workload, graph, planners, now),
  };
}

const inOrder = (a: Row, b: Row) =>
  compareText(a.namespace ?? '', b.namespace ?? '') ||
  compareText(a.kind, b.kind) ||
  compareText(a.name, b.name);

/** A workload that another one made is counted in that one's row, unless its own kind was asked for. */
export function rowsOf(
  { definitions }: WorkloadQuery,
  namespace: string | undefined,
  graph: OwnerGraph,
  planners: Planners,
  now: number,
): Row[] {
  const isAsked = (object: KubeObject | undefined) => object && isDefinedBy(definitions, object);
  return graph
    .all()
    .filter((each) => isAsked(each) && !isAsked(graph.ownerOf(each)) && isVisibleFrom(namespace, each))
    .map((workload) => rowOf(workload, graph, planners, now))
    .sort(inOrder);
}

export function treeOf(root: KubeObject, graph: OwnerGraph, planners: Planners): Branch {
  const branchOf = (object: KubeObject, path: readonly KubeObject[]): Branch => ({
    ...describeObject(object, planners),
    created: object.metadata.creationTimestamp,
    children: graph
      .childrenOf(object)
      .flatMap((child) => (path.includes(child) ? [] : branchOf(child, [...path, child]))),
  });
  return branchOf(root, [root]);
}
