// For `muster why`: who holds the GPUs that a workload waits for.
import { nodes } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { hasLabels, type KubeObject, type Pod, podSpecsIn } from '../../api/objects.ts';
import { wastedOf } from '../../common/gpus/account.ts';
import { gpusIn, mayAskForGpus } from '../../common/gpus/count.ts';
import { stageOf } from '../../common/gpus/stages.ts';
import { effectiveRequests } from '../../common/pods/requests.ts';
import type { Cause } from '../../plan/cause.ts';
import type { Snapshot } from '../live/snapshot.ts';
import { podsAmong } from '../planners.ts';
import { counted, table } from '../terminal/text.ts';
import type { Evidence } from '../why/evidence.ts';
import type { NodeUsage } from './nodes.ts';
import { gpuCount } from './print.ts';
import { readGpuUsage, type SeenUsage } from './read.ts';
import { describeHeld, nameOf } from './top.ts';
import { chainFrom, type WorkloadUsage } from './usage.ts';

const MOST_LISTED = 8;
const ABOUT_GPUS = /gpu|mig-|claim|device/i;

/** Where the shortage is, if the cause may be one. */
function shortageIn({ reason, message }: Cause): 'nodes' | 'queue' | 'namespace' | undefined {
  if (reason === 'KueuePending') return 'queue';
  if (reason === 'GangPending') return /\bqueue \S+ has not admitted/.test(message) ? 'queue' : 'nodes';
  if (!ABOUT_GPUS.test(message)) return undefined;
  return reason === 'QuotaExceeded' ? 'namespace' : reason === 'Unschedulable' ? 'nodes' : undefined;
}

/** Those that match a waiting pod's `nodeSelector` and have its kinds of GPU. Affinity and taints are not considered. */
function nodesFor(waiting: readonly Pod[], { graph, nodes: all }: SeenUsage): NodeUsage[] {
  const needs = waiting.map(({ spec }) => ({
    labels: spec.nodeSelector ?? {},
    resources: [...effectiveRequests(spec)]
      .filter((entry) => gpusIn(new Map([entry])) > 0)
      .map(([name]) => name),
  }));
  const unfit = graph
    .all()
    .filter((each) => isOfKind(nodes, each))
    .filter((node) =>
      needs.every(
        ({ labels, resources }) =>
          !hasLabels(node, labels) || resources.some((name) => !node.status?.allocatable?.[name]),
      ),
    );
  const names = new Set(needs.length > 0 ? unfit.map(({ metadata }) => metadata.name) : []);
  return all.filter(({ name }) => !names.has(name));
}

function holderLines(holders: readonly WorkloadUsage[], namespace: string | undefined): string[] {
  const isWasting = ({ heldByCause }: WorkloadUsage) => Number(wastedOf(heldByCause) > 0);
  // GPUs that do no work are the likeliest to be given up.
  const sorted = holders.toSorted((a, b) => isWasting(b) - isWasting(a) || b.held - a.held);
  const rows = sorted.map((each) => [
    nameOf(each, namespace),
    gpuCount(each.held),
    describeHeld(each.heldByCause),
  ]);
  const more = rows.length - MOST_LISTED;
  return [...table(rows.slice(0, MOST_LISTED)), ...(more > 0 ? [`and ${more} more: muster top -A`] : [])];
}

const gpus = (count: number) => counted(Number(gpuCount(count)), 'GPU');

function onNodes(candidates: readonly NodeUsage[], usage: SeenUsage) {
  const held = new Map<string, number>();
  for (const { uid, gpus } of candidates.flatMap(({ holders }) => holders))
    held.set(uid, (held.get(uid) ?? 0) + gpus);
  const holders = usage.workloads.flatMap((each) => ({ ...each, held: held.get(each.uid) ?? 0 }));
  const free = candidates.flatMap((node) => node.free ?? []);
  if (!usage.seesAllPods || free.length < candidates.length) return { holders, fact: '' };
  if (candidates.length === 0) return { holders, fact: ' No node that it may use has such GPUs.' };
  const total = free.reduce((a, b) => a + b);
  const most = total > 0 && candidates.length > 1 ? `, at most ${gpuCount(Math.max(...free))} on one` : '';
  return {
    holders,
    fact: ` Free on the ${counted(candidates.length, 'node')} that it may use: ${gpuCount(total)}${most}.`,
  };
}

/** Empty unless the workload waits for GPUs. */
export function holdersEvidence(workload: KubeObject, cause: Cause, usage: SeenUsage): Evidence[] {
  const { graph, workloads, seesAllPods } = usage;
  const { namespace } = workload.metadata;
  const uids = chainFrom(workload, graph).map(({ metadata }) => metadata.uid);
  const own = workloads.find(({ uid }) => uids.includes(uid));
  const where = shortageIn(cause);
  if (!where || (where !== 'namespace' && !own?.pending)) return [];

  const asks = own?.pending ? `It waits for ${gpus(own.pending)}.` : 'It waits for GPUs.';
  const isQueued = where === 'queue' && own?.queue;
  const waiting = podsAmong(graph.descendantsOf(workload)).filter(
    (pod) => stageOf(pod) === 'unplaced' && mayAskForGpus(pod, []),
  );
  const { holders, fact } =
    where === 'namespace' || isQueued
      ? {
          holders: workloads.filter((each) =>
            isQueued ? each.queue === own.queue : each.namespace === namespace,
          ),
          fact: '',
        }
      : onNodes(nodesFor(waiting, usage), usage);
  const place = isQueued
    ? `In queue ${own.queue}, held by:`
    : where === 'namespace'
      ? `In namespace ${namespace}, held by:`
      : 'Held by:';
  const lines = holderLines(
    holders.filter(({ held }) => held > 0),
    namespace,
  );
  const unseen =
    seesAllPods || where === 'namespace'
      ? []
      : [{ fact: 'Other namespaces may hold GPUs too: you may not list their pods.' }];
  return [lines.length > 0 ? { fact: `${asks}${fact} ${place}`, lines } : { fact: asks + fact }, ...unseen];
}

/** Reads other namespaces only for a workload whose spec or pods ask for GPUs. */
export async function whoHoldsGpus(
  workload: KubeObject,
  below: readonly KubeObject[],
  cause: Cause | undefined,
  { snapshot, now }: { snapshot: Snapshot; now: number },
): Promise<Evidence[]> {
  if (!cause || !shortageIn(cause)) return [];
  const specs = [workload, ...below].flatMap(podSpecsIn);
  if (!specs.some((spec) => mayAskForGpus({ ...workload, spec }, []))) return [];
  const usage = await readGpuUsage(snapshot, workload.metadata.namespace, { now, namesAllHolders: true });
  return holdersEvidence(workload, cause, usage);
}
