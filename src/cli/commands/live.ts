// The commands that only read a cluster: why, status and run --dry-run.
import { dryRunAll, dryRunLines } from '../../inspect/diff/dry-run.ts';
import { deviceQueries } from '../../inspect/gpus/count.ts';
import { sharedGpuLines, sharedGpusOf } from '../../inspect/gpus/pool.ts';
import { historyLines, jobHistory } from '../../inspect/history.ts';
import {
  findNamed,
  findWorkload,
  onlyInstalled,
  parseWorkloadQuery,
  type WorkloadQuery,
} from '../../inspect/live/find-workload.ts';
import { clusterClock, readOperatorLease } from '../../inspect/live/operator-lease.ts';
import { claimQueries, queriesAround, queueQuery, Snapshot } from '../../inspect/live/snapshot.ts';
import { controllerFor, titleOf, workloadDefinitions } from '../../inspect/planners.ts';
import { Mirror } from '../../inspect/status/mirror.ts';
import { type Row, rowOf, rowsOf, tableQueries, treeOf } from '../../inspect/status/overview.ts';
import { cellsOf, headings, treeLines } from '../../inspect/status/print.ts';
import { table } from '../../inspect/terminal/text.ts';
import { diagnose } from '../../inspect/why/diagnose.ts';
import { whyLines } from '../../inspect/why/print.ts';
import { connect } from '../../kube/client.ts';
import { UserError } from '../../lib/user-error.ts';
import { choose } from '../../operator/families.ts';
import { migrationWarnings } from '../../operator/migration-checks.ts';
import { aboutOf } from '../../plan/cause.ts';
import { type Flags, paint, printAs, printLines, withCluster } from './setup.ts';
import { keyOf, type View, watchStatus } from './status-watch.ts';

export async function why(words: readonly string[], flags: Flags): Promise<void> {
  await withCluster(flags, async (snapshot, namespace) => {
    const workload = await findNamed(words, snapshot, namespace);
    const now = await clusterClock(snapshot.client);
    const options = { leaseName: flags.leaderElectionId, tail: flags.tail, now };
    const diagnosis = await diagnose(workload, snapshot, options);
    printAs(flags, diagnosis, () => whyLines(diagnosis, paint));
  });
}

export async function history(words: readonly string[], flags: Flags & { attempt?: number }): Promise<void> {
  await withCluster(flags, async (snapshot, namespace) => {
    const workload = await findNamed(words, snapshot, namespace);
    const now = (await clusterClock(snapshot.client))();
    const found = jobHistory(workload, snapshot.planners, now);
    printAs(flags, found, () => historyLines(found, { chosen: flags.attempt, tail: flags.tail, now }, paint));
  });
}

export async function status(words: readonly string[], flags: Flags): Promise<void> {
  await withCluster(flags, async (snapshot, namespace) => {
    const query = parseWorkloadQuery(words, workloadDefinitions(snapshot.planners));
    const now = await clusterClock(snapshot.client);
    if (query.name && flags.selector) throw new UserError('give a name or -l, not both');
    const { queries, viewOf } = await (query.name
      ? treeView(query, snapshot, namespace)
      : tableView(query, snapshot, namespace, flags.selector));
    const [operator, mirror] = await Promise.all([
      readOperatorLease(snapshot.client, flags.leaderElectionId, namespace, now),
      Mirror.load(snapshot, [
        ...queries,
        queueQuery(namespace),
        ...claimQueries(namespace),
        ...deviceQueries(snapshot.planners),
      ]),
    ]);
    const warnings = [...snapshot.gaps].map((gap) => `muster: ${gap}, so something may be missing`);
    if (operator.state === 'lapsed')
      warnings.push('muster: no operator is running, so states may be out of date');
    for (const warning of warnings) console.error(warning);

    const current = () => viewOf(mirror, now());
    if (flags.watch) return watchStatus(mirror, current, flags, warnings);
    const view = current();
    if (view.items.length === 0) console.error(view.empty);
    return printAs(flags, view.value, view.lines);
  });
}

async function tableView(
  asked: WorkloadQuery,
  snapshot: Snapshot,
  namespace?: string,
  labelSelector?: string,
) {
  const query = await onlyInstalled(snapshot, asked);
  const head = headings(!namespace);
  const empty = `No workloads${labelSelector ? ` match ${labelSelector}` : ''} in ${namespace ? `namespace ${namespace}` : 'any namespace'}.`;
  const viewOf = (mirror: Mirror, now: number): View => {
    const selected =
      labelSelector && new Set(mirror.selectedBy(labelSelector).map((each) => keyOf(aboutOf(each))));
    const all = rowsOf(query, namespace, mirror.graph(), snapshot.planners, now);
    const items = selected ? all.filter((row) => selected.has(keyOf(row))) : all;
    const cells = (row: Row) => cellsOf(row, !namespace, now, paint);
    const lines = () => (items.length > 0 ? table([head, ...items.map(cells)]) : []);
    return { items, value: { items }, rows: { head, cells }, lines, empty };
  };
  // A row also counts what its workload owns, which may lack the labels.
  const selecting = labelSelector
    ? query.definitions.map(({ kind }) => ({ kind, namespace, labelSelector }))
    : [];
  return { queries: [...tableQueries(query, snapshot.planners, namespace), ...selecting], viewOf };
}

async function treeView(query: WorkloadQuery, snapshot: Snapshot, within?: string) {
  const { planners } = snapshot;
  const found = await findWorkload(snapshot, query, within);
  const { name, namespace } = found.metadata;
  const controller = controllerFor(planners, found);
  const empty = `${titleOf(found)} is gone.`;
  const viewOf = (mirror: Mirror, now: number): View => {
    const graph = mirror.graph();
    const workload = graph.named(found.kind, name).find(({ metadata }) => metadata.namespace === namespace);
    if (!workload) return { items: [], value: {}, lines: () => [], empty };
    const tree = treeOf(workload, graph, planners);
    const row = { ...rowOf(workload, graph, planners, now), children: tree.children };
    const devices = sharedGpusOf(workload, graph, planners);
    const lines = () => [...treeLines(row, tree, now, paint), ...sharedGpuLines(devices, paint)];
    return { items: [row], value: devices.length > 0 ? { ...row, devices } : row, lines, empty };
  };
  return { queries: queriesAround(controller ? [controller] : [], planners, namespace), viewOf };
}

export async function dryRun(flags: Record<string, unknown>): Promise<void> {
  const chosen = await choose({ flags, env: process.env });
  const controllers = [...chosen.controllersOf.values()].flat();
  const definitions = chosen.families.flatMap((family) => family.definitions);
  const client = connect(chosen.flags);
  try {
    const now = await clusterClock(client);
    const snapshot = new Snapshot(client, { controllers, definitions });
    for (const namespace of chosen.flags.watchNamespace ?? [undefined]) {
      for (const controller of controllers) await snapshot.loadAround(controller, namespace);
    }
    // With objects missing, it could wrongly say that all is well.
    if (snapshot.gaps.size > 0)
      throw new UserError(`--dry-run must see all that the operator would: ${[...snapshot.gaps].join('; ')}`);
    const all = await dryRunAll(snapshot, now());
    const warnings = await migrationWarnings(snapshot, chosen);
    const skipped = [...snapshot.gaps].map((gap) => `a check was skipped, since ${gap}.`);
    printLines(dryRunLines(all, [...warnings, ...skipped], paint));
    if (all.some(({ concerns }) => concerns.length > 0)) process.exitCode = 1;
  } finally {
    client.close();
  }
}
