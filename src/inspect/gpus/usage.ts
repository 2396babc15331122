// Who holds GPUs and who waits for them, by workload and by node, from API objects alone.
import { nodes, pods } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { compareText, controllerOf, type KubeObject, labelOf, type Pod } from '../../api/objects.ts';
import {
  accountOf,
  type ByCause,
  gpuTimeOf,
  largestCause,
  sumByCause,
  totalOf,
} from '../../common/gpus/account.ts';
import { resourceSlices } from '../../common/gpus/claims.ts';
import { heldAmong, roundedGpus } from '../../common/gpus/count.ts';
import { summaryOf } from '../live/reported-status.ts';
import { claimQueries, type ListQuery, queriesAround, queueQuery } from '../live/snapshot.ts';
import type { OwnerGraph } from '../owner-graph.ts';
import { controllersOf, isWorkload, type Planners, podsAmong, workloadDefinitions } from '../planners.ts';
import { deviceQueries, gpusOfPods } from './count.ts';
import { type Holder, type Identity, nodeUsage, type NodeUsage } from './nodes.ts';
import { queuedGpus, queueOf } from './queues.ts';

export interface Usage {
  held: number;
  /** Asked for, and not yet placed or admitted. */
  pending: number;
  /** What is held, as the operator last saved it. */
  heldByCause: ByCause;
  /** GPU-seconds so far. */
  seconds: ByCause;
}

export interface WorkloadUsage extends Usage, Identity {
  /** Empty for what is not Muster's. */
  state: string;
  queue?: string;
}

export interface GpuUsage {
  workloads: WorkloadUsage[];
  nodes: NodeUsage[];
}

const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';

/** Any pod may hold GPUs, so what is free is known only to a user who may list them all. */
export const ALL_PODS: ListQuery = { kind: pods, fieldSelector: UNFINISHED, isOptional: true };

/** All that `gpuUsage` goes by. A user may lack the right to list those that are optional. */
export function gpuQueries(planners: Planners, namespace?: string): ListQuery[] {
  const namespaced = workloadDefinitions(planners).filter(({ kind }) => !kind.clusterScoped);
  const controllers = namespaced.flatMap(({ kind }) => controllersOf(planners, kind));
  const groups = new Set(namespaced.map(({ kind }) => kind.group));
  const isNeeded = ({ kind, namespace: within }: ListQuery) =>
    within === namespace &&
    !kind.clusterScoped &&
    (groups.has(kind.group) || /^(Job|PodGroup)$/.test(kind.kind));
  return [
    ...queriesAround(controllers, planners, namespace).filter(isNeeded),
    { kind: pods, namespace, fieldSelector: UNFINISHED },
    queueQuery(namespace),
    ...claimQueries(namespace),
    ...(namespace ? [ALL_PODS, ...claimQueries(undefined)] : []),
    ...[nodes, resourceSlices].map((kind) => ({ kind, isOptional: true })),
    ...deviceQueries(planners),
  ];
}

/** The object and its owners, nearest first. */
export function chainFrom(object: KubeObject, graph: OwnerGraph): KubeObject[] {
  const chain = new Set([object]);
  for (const each of chain) chain.add(graph.ownerOf(each) ?? each);
  return [...chain];
}

function outermost(object: KubeObject, graph: OwnerGraph, planners: Planners): KubeObject | undefined {
  return chainFrom(object, graph).findLast((each) => each.metadata.namespace && isWorkload(planners, each));
}

function identityOf({ kind, metadata: { name, namespace, uid } }: KubeObject, isMuster: boolean): Identity {
  return { kind, name, namespace, uid, isMuster };
}

/** For a pod whose owner was not loaded, or is not a workload of Muster's. */
function ownerNamedBy(pod: Pod, planners: Planners): Identity {
  const owner = controllerOf(pod);
  if (!owner) return identityOf(pod, false);
  const { kind, name, uid } = owner;
  const { namespace } = pod.metadata;
  const hash = `-${labelOf(pod, 'pod-template-hash')}`;
  if (kind !== 'ReplicaSet' || !name.endsWith(hash))
    return { kind, name, namespace, uid, isMuster: isWorkload(planners, owner) };
  const deployment = name.slice(0, -hash.length);
  return {
    kind: 'Deployment',
    name: deployment,
    namespace,
    uid: `${namespace}/${deployment}`,
    isMuster: false,
  };
}

function holdersIn(graph: OwnerGraph, planners: Planners, gpus: ReadonlyMap<Pod, number>) {
  const workloads = graph.all().filter((each) => isWorkload(planners, each));
  const byName = new Map(
    workloads.map((each) => [`${each.kind} ${each.metadata.namespace}/${each.metadata.name}`, each]),
  );
  const byShare = (pod: Pod) =>
    planners.controllers
      .map(({ kind, gpus }) =>
        byName.get(`${kind.kind} ${pod.metadata.namespace}/${gpus?.shares?.holderOf(pod)}`),
      )
      .find(Boolean);
  const holders = new Map<string, Holder & { workload?: KubeObject }>();
  for (const workload of workloads.filter((each) => outermost(each, graph, planners) === each))
    holders.set(workload.metadata.uid, { identity: identityOf(workload, true), workload, pods: [] });
  for (const pod of podsAmong(graph.all()).filter((each) => gpus.get(each))) {
    const workload = outermost(pod, graph, planners) ?? byShare(pod);
    const identity = workload ? identityOf(workload, true) : ownerNamedBy(pod, planners);
    const holder = holders.get(identity.uid) ?? { identity, pods: [] };
    holder.pods.push(pod);
    holders.set(identity.uid, holder);
  }
  return [...holders.values()];
}

const mostFirst = (a: Usage & { name: string }, b: Usage & { name: string }) =>
  b.held - a.held ||
  b.pending - a.pending ||
  totalOf(b.seconds) - totalOf(a.seconds) ||
  compareText(a.name, b.name);

/** A cluster that was once an orphan still has an account, which is no longer kept. */
function keeperOf(object: KubeObject, graph: OwnerGraph): KubeObject | undefined {
  return chainFrom(object, graph).findLast((each) => !isOfKind(pods, each) && accountOf(each));
}

interface Context {
  graph: OwnerGraph;
  planners: Planners;
  now: number;
  from?: number;
}

function usageOf(holder: Holder & { workload?: KubeObject }, context: Context): WorkloadUsage {
  const { graph, planners, now, from } = context;
  const { workload, identity } = holder;
  const family = workload ? [workload, ...graph.descendantsOf(workload)] : [];
  const accounted = family.filter((each) => accountOf(each) && keeperOf(each, graph) === each);
  const { held, pending } = heldAmong(holder.pods, gpusOfPods(graph, planners));
  return {
    ...identity,
    state: workload ? summaryOf(workload, planners).state : '',
    queue: queueOf([...family, ...holder.pods]),
    held,
    pending: Math.max(pending, queuedGpus(family, held)),
    heldByCause: sumByCause(accounted.map((each) => accountOf(each)?.held ?? {})),
    seconds: sumByCause(accounted.map((each) => gpuTimeOf(each, now, from))),
  };
}

/** Of any one workload, such as one run of a schedule. `keeper` is the one with its time: a RayJob, for its cluster. */
export function usageOfOne(workload: KubeObject, listed: readonly WorkloadUsage[], context: Context) {
  const { graph } = context;
  const keeper = keeperOf(workload, graph) ?? workload;
  const holder = {
    identity: identityOf(keeper, true),
    workload: keeper,
    pods: podsAmong(graph.descendantsOf(keeper)),
  };
  return { keeper, usage: listed.find(({ uid }) => uid === keeper.metadata.uid) ?? usageOf(holder, context) };
}

/** A workload that another one made is counted in that one. Those that never had to do with GPUs are left out. */
export function gpuUsage(
  graph: OwnerGraph,
  planners: Planners,
  { now, from, seesAllPods }: { now: number; from?: number; seesAllPods: boolean },
): GpuUsage {
  const gpus = gpusOfPods(graph, planners);
  const rows = holdersIn(graph, planners, gpus).map((holder) => {
    const usage = usageOf(holder, { graph, planners, now, from });
    return { usage, holder: { ...holder, cause: largestCause(usage.heldByCause) } };
  });
  const workloads = rows.map(({ usage }) => usage);
  return {
    workloads: workloads
      .filter(({ held, pending, seconds }) => held + pending + totalOf(seconds) > 0)
      .sort(mostFirst),
    nodes: nodeUsage(graph, planners, { holders: rows.map(({ holder }) => holder), gpus, seesAllPods }),
  };
}

export function sumUsage(all: readonly Usage[]): Usage {
  return {
    held: roundedGpus(all.reduce((sum, { held }) => sum + held, 0)),
    pending: roundedGpus(all.reduce((sum, { pending }) => sum + pending, 0)),
    heldByCause: sumByCause(all.map(({ heldByCause }) => heldByCause)),
    seconds: sumByCause(all.map(({ seconds }) => seconds)),
  };
}

export interface GroupUsage extends Usage {
  /** Empty for the workloads that are in no queue. */
  name: string;
  workloads: number;
}

export function groupUsage(workloads: readonly WorkloadUsage[], by: 'namespace' | 'queue'): GroupUsage[] {
  const groups = new Map<string, WorkloadUsage[]>(workloads.map((each) => [each[by] ?? '', []]));
  for (const each of workloads) groups.get(each[by] ?? '')?.push(each);
  return [...groups]
    .map(([name, all]) => ({ name, workloads: all.length, ...sumUsage(all) }))
    .sort(mostFirst);
}
