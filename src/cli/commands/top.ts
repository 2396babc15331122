import { timelineOf, totalOf } from '../../common/gpus/account.ts';
import { quotaQueries } from '../../inspect/gpus/quotas.ts';
import { readGpuUsage } from '../../inspect/gpus/read.ts';
import {
  capacityOf,
  detailLines,
  footer,
  groupLines,
  groupsOf,
  nodeLines,
  ORDERS,
  workloadLines,
} from '../../inspect/gpus/top.ts';
import { type Usage, usageOfOne } from '../../inspect/gpus/usage.ts';
import { findWorkload, parseWorkloadQuery, type WorkloadQuery } from '../../inspect/live/find-workload.ts';
import { clusterClock, readOperatorLease } from '../../inspect/live/operator-lease.ts';
import type { Snapshot } from '../../inspect/live/snapshot.ts';
import { titleOf, workloadDefinitions } from '../../inspect/planners.ts';
import { paragraphs } from '../../inspect/terminal/text.ts';
import { UserError } from '../../lib/user-error.ts';
import { type Flags, paint, printAs, withCluster } from './setup.ts';

export interface TopFlags extends Flags {
  sortBy: keyof typeof ORDERS;
  /** In milliseconds. */
  since?: number;
}

type View = 'workload' | 'namespace' | 'queue' | 'node';

const VIEWS = new Map<string, View>([
  ...(['workload', 'namespace', 'queue', 'node'] as const).flatMap((view) =>
    [view, `${view}s`].map((word) => [word, view] as const),
  ),
  ['ns', 'namespace'],
]);

interface Times {
  now: number;
  from?: number;
}

function queryOf(words: readonly string[], { planners }: Snapshot): WorkloadQuery {
  try {
    return parseWorkloadQuery(words, workloadDefinitions(planners));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(`${error.message}. top also takes workloads, namespaces, queues or nodes alone`);
  }
}

async function showOne(query: WorkloadQuery, snapshot: Snapshot, within: string | undefined, times: Times) {
  const workload = await findWorkload(snapshot, query, within);
  if (!workload.metadata.namespace)
    throw new UserError(
      `${titleOf(workload)} offers GPUs and holds none; see muster top nodes, or muster status`,
    );
  const { graph, workloads } = await readGpuUsage(snapshot, workload.metadata.namespace, times);
  const { usage, keeper } = usageOfOne(workload, workloads, { graph, planners: snapshot.planners, ...times });
  if (keeper !== workload)
    console.error(`muster: ${titleOf(workload)} is counted as part of ${titleOf(keeper)}`);
  const from = times.from ?? 0;
  const timeline = timelineOf(keeper, times.now).flatMap((span) =>
    span.to > from ? { ...span, from: Math.max(span.from, from) } : [],
  );
  return { value: { ...usage, timeline }, lines: detailLines(usage, timeline, paint) };
}

async function showAll(
  { view, query }: { view: View; query?: WorkloadQuery },
  snapshot: Snapshot,
  namespace: string | undefined,
  { sortBy, ...times }: Times & Pick<TopFlags, 'sortBy'>,
) {
  const more = view === 'namespace' || view === 'queue' ? quotaQueries(view, namespace) : [];
  const usage = await readGpuUsage(snapshot, namespace, { ...times, more, namesAllHolders: view === 'node' });
  const cluster = capacityOf(usage.nodes);
  const sorted = <T extends Usage>(all: T[]) => all.toSorted((a, b) => ORDERS[sortBy](b) - ORDERS[sortBy](a));
  const workloads = usage.workloads.filter(
    (each) =>
      (!namespace || each.namespace === namespace) &&
      (query?.definitions.some(({ kind }) => kind.kind === each.kind) ?? true),
  );
  const shown = <T>(items: T[], lines: (items: T[]) => string[], listed: readonly Usage[]) => {
    const where = namespace ? `namespace ${namespace}` : 'any namespace';
    if (items.length === 0)
      console.error(
        view === 'node'
          ? 'No node that you may see has GPUs.'
          : `Nothing in ${where} holds or asks for GPUs.`,
      );
    const ending = items.length > 0 || cluster ? footer(listed, cluster) : [];
    return { value: { items, cluster }, lines: paragraphs(items.length > 0 ? lines(items) : [], ending) };
  };
  if (usage.workloads.some((each) => each.state && each.held > 0 && totalOf(each.seconds) === 0))
    snapshot.gaps.add('the operator has not yet saved the GPU time of every workload');
  if (view === 'node') return shown(usage.nodes, (items) => nodeLines(items, namespace, paint), []);
  if (view === 'workload')
    return shown(sorted(workloads), (items) => workloadLines(items, !namespace, paint), workloads);
  const groups = sorted(groupsOf(workloads, view, usage.graph.all()));
  return shown(groups, (items) => groupLines(items, view, paint), groups);
}

export async function top(words: readonly string[], flags: TopFlags): Promise<void> {
  await withCluster(flags, async (snapshot, namespace) => {
    const view = words.length > 1 ? undefined : VIEWS.get(words[0]?.toLowerCase() ?? 'workloads');
    const query = view ? undefined : queryOf(words, snapshot);
    const clock = await clusterClock(snapshot.client);
    const times = { now: clock(), from: flags.since === undefined ? undefined : clock() - flags.since };
    const [operator, { value, lines }] = await Promise.all([
      readOperatorLease(snapshot.client, flags.leaderElectionId, namespace, clock),
      query?.name
        ? showOne(query, snapshot, namespace, times)
        : showAll({ view: view ?? 'workload', query }, snapshot, namespace, {
            ...times,
            sortBy: flags.sortBy,
          }),
    ]);
    for (const gap of snapshot.gaps) console.error(`muster: ${gap}, so something may be missing`);
    if (operator.state === 'lapsed')
      console.error('muster: no operator is running, so causes and times may be out of date');
    printAs(flags, value, () => lines);
  });
}
