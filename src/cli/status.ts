import type { Lineage } from '../inspect/lineage.ts';
import { Mirror } from '../inspect/live/mirror.ts';
import { type Branch, type Row, rowOf, rowsOf, tableSources, treeOf } from '../inspect/live/overview.ts';
import { clusterClock, operatorPresence } from '../inspect/live/presence.ts';
import { claimSources, queueSource, type Source, sourcesAround } from '../inspect/live/sources.ts';
import { findWorkload, installedOf, parseTarget, type Target } from '../inspect/live/target.ts';
import type { World } from '../inspect/live/world.ts';
import { controllerFor, titleOf, workloadDefinitions } from '../inspect/planners.ts';
import { cellsOf, headings, treeLines } from '../inspect/print/status.ts';
import { table } from '../inspect/print/text.ts';
import { type Flags, paint, printAs, withCluster } from './inspect-setup.ts';
import { keepShowing, type View } from './status-watch.ts';

type Look = (lineage: Lineage, now: number) => View;

async function tableOf(
  asked: Target,
  world: World,
  namespace: string | undefined,
): Promise<[Source[], Look]> {
  const target = await installedOf(world, asked);
  const look: Look = (lineage, now) => {
    const items = rowsOf(target, namespace, lineage, world.planners, now);
    const cells = (row: Row) => cellsOf(row, !namespace, now, paint);
    const head = headings(!namespace);
    return {
      items,
      value: { items },
      rows: { head, cells },
      lines: () => (items.length > 0 ? table([head, ...items.map(cells)]) : []),
      empty: `No workloads in ${namespace ? `namespace ${namespace}` : 'any namespace'}.`,
    };
  };
  return [tableSources(target, world.planners, namespace), look];
}

async function treeFor(
  target: Target,
  world: World,
  namespace: string | undefined,
): Promise<[Source[], Look]> {
  const { planners } = world;
  const found = await findWorkload(world, target, namespace);
  const { name, namespace: home } = found.metadata;
  const controller = controllerFor(planners, found);
  const look: Look = (lineage, now) => {
    const workload = lineage.named(found.kind, name).find(({ metadata }) => metadata.namespace === home);
    const empty = `${titleOf(found)} is gone.`;
    if (!workload) return { items: [], value: {}, lines: () => [], empty };
    const tree = treeOf(workload, lineage, planners);
    const row: Row & Pick<Branch, 'children'> = {
      ...rowOf(workload, lineage, planners, now),
      children: tree.children,
    };
    return { items: [row], value: row, lines: () => treeLines(row, tree, now, paint), empty };
  };
  return [sourcesAround(controller ? [controller] : [], planners, home), look];
}

export async function status(words: readonly string[], flags: Flags): Promise<void> {
  await withCluster(flags, async (world, namespace) => {
    const target = parseTarget(words, workloadDefinitions(world.planners));
    const now = await clusterClock(world.client);
    const [sources, look] = await (target.name ? treeFor : tableOf)(target, world, namespace);
    const mirror = new Mirror(world, [...sources, queueSource(namespace), ...claimSources(namespace)]);
    const [presence] = await Promise.all([
      operatorPresence(world.client, flags.leaderElectionId, namespace, now),
      mirror.load(),
    ]);
    const warnings = [...world.gaps].map((gap) => `muster: ${gap}, so something may be missing`);
    if (presence.state === 'lapsed')
      warnings.push('muster: no operator is running, so states may be out of date');
    for (const warning of warnings) console.error(warning);

    const current = () => look(mirror.lineage(), now());
    if (flags.watch) return keepShowing(mirror, current, flags, warnings);
    const view = current();
    if (view.items.length === 0) console.error(view.empty);
    return printAs(flags, view.value, view.lines);
  });
}
