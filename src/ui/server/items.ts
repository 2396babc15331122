// The rows of `muster status`, each with its address and the group that the page lists it in.
import type { KubeObject } from '../../api/objects.ts';
import { summaryOf } from '../../inspect/live/reported-status.ts';
import type { OwnerGraph } from '../../inspect/owner-graph.ts';
import { isWorkload, type Planners, workloadDefinitions } from '../../inspect/planners.ts';
import { type Row, rowsOf } from '../../inspect/status/overview.ts';
import { aboutOf } from '../../plan/cause.ts';
import { type Health, type Item, workloadPath } from '../api.ts';

const NOT_YET_RUNNING = new Set([
  'New',
  'Pending',
  'Created',
  'Progressing',
  'Initializing',
  'Suspending',
  'Deleting',
]);

function healthOf({ cause, state }: Row, outcome: 'succeeded' | 'failed' | undefined): Health {
  if (outcome === 'failed' && state !== 'Deleting') return 'failed';
  if (cause?.stuck) return 'stuck';
  // Kueue, too, holds a workload back by suspending it, but then the cause is another.
  if (state === 'Suspended' && (!cause || cause.reason.includes('Suspended'))) return 'suspended';
  if (cause || NOT_YET_RUNNING.has(state)) return 'waiting';
  return outcome ? 'finished' : 'running';
}

export function itemOf(row: Row, workload: KubeObject | undefined, planners: Planners): Item {
  const outcome = workload && summaryOf(workload, planners).outcome;
  return { ...row, path: workloadPath(row), health: healthOf(row, outcome) };
}

export function workloadsByPath(graph: OwnerGraph, planners: Planners): Map<string, KubeObject> {
  const workloads = graph.all().filter((each) => isWorkload(planners, each));
  return new Map(workloads.map((each) => [workloadPath(aboutOf(each)), each]));
}

export function itemsOf(
  graph: OwnerGraph,
  { planners, namespace, now }: { planners: Planners; namespace?: string; now: () => number },
): Item[] {
  const byPath = workloadsByPath(graph, planners);
  const rows = rowsOf({ definitions: workloadDefinitions(planners) }, namespace, graph, planners, now());
  return rows.map((row) => itemOf(row, byPath.get(workloadPath(row)), planners));
}
