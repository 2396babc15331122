// What the page of one workload shows.
import { events } from '../../api/core-kinds.ts';
import { compareText, type KubeObject } from '../../api/objects.ts';
import { gpuTimeOf, timelineOf } from '../../common/gpus/account.ts';
import { attemptsOf } from '../../common/recovery/history.ts';
import { describeField } from '../../inspect/diff/print.ts';
import { describeEvent } from '../../inspect/live/events.ts';
import type { OwnerGraph } from '../../inspect/owner-graph.ts';
import { isWorkload, type Planners, podsAmong, titleOf } from '../../inspect/planners.ts';
import { hasRollouts, revisionsOf } from '../../manage/rollout/history.ts';
import { rowOf, treeOf } from '../../inspect/status/overview.ts';
import { maskAround } from '../../inspect/why/logs.ts';
import type { Client } from '../../kube/client.ts';
import { hasDashboard } from '../../manage/dashboard.ts';
import { verbsFor } from '../../manage/edits.ts';
import { dashboardOf } from '../../manage/ray-head.ts';
import { aboutOf } from '../../plan/cause.ts';
import { type Detail, type EventRow, workloadPath } from '../api.ts';
import { itemOf } from './items.ts';

const MOST_EVENTS = 200;
const UNMASKED = "Not shown: it might hold values of the workload's Secrets, which you may not read.";

/** The kubelet quotes what a probe or a hook printed. */
const quotesOutput = ({ reason }: EventRow) => /^(Unhealthy|ProbeWarning|Failed\w+Hook)$/.test(reason);

export function detailOf(workload: KubeObject, graph: OwnerGraph, planners: Planners, now: number): Detail {
  const below = graph.descendantsOf(workload);
  const owner = graph.ownerOf(workload);
  const pods = podsAmong(below);
  const revisions = hasRollouts(workload, planners) ? revisionsOf(workload, planners) : [];
  return {
    item: itemOf(rowOf(workload, graph, planners, now), workload, planners),
    now,
    tree: treeOf(workload, graph, planners),
    workloadKinds: [...new Set(below.filter((each) => isWorkload(planners, each)).map(({ kind }) => kind))],
    owner:
      owner && isWorkload(planners, owner)
        ? { title: titleOf(owner), path: workloadPath(aboutOf(owner)) }
        : undefined,
    actions: [...verbsFor(workload, planners), ...(revisions.length > 1 ? ['undo' as const] : [])],
    hasDashboard: hasDashboard(workload) && dashboardOf(workload, graph) !== undefined,
    pods: pods.map(({ metadata, spec }) => ({
      name: metadata.name,
      containers: [...spec.containers, ...(spec.initContainers ?? [])].map(({ name }) => name),
    })),
    gpuSeconds: gpuTimeOf(workload, now),
    timeline: timelineOf(workload, now),
    attempts: attemptsOf(workload),
    revisions: revisions.map((each) => ({ ...each, changes: each.changes.map(describeField) })),
  };
}

/** Of the workload and all that it owns, newest first. */
export async function eventsOf(workload: KubeObject, graph: OwnerGraph, client: Client): Promise<EventRow[]> {
  const family = [workload, ...graph.descendantsOf(workload)];
  const uids = new Set<string | undefined>(family.map(({ metadata }) => metadata.uid));
  const rows = (await client.list(events, { namespace: workload.metadata.namespace }))
    .filter(({ involvedObject }) => uids.has(involvedObject.uid))
    .map((event) => ({
      ...describeEvent(event),
      uid: event.metadata.uid,
      about: `${event.involvedObject.kind}/${event.involvedObject.name}`,
      isWarning: event.type === 'Warning',
    }))
    .toSorted((a, b) => compareText(b.time, a.time))
    .slice(0, MOST_EVENTS);
  // Secrets are read only when there is something to hide them in.
  if (!rows.some(quotesOutput)) return rows;
  const mask = await maskAround(client, workload, workload, graph);
  return rows.map((row) => (quotesOutput(row) ? { ...row, message: mask?.(row.message) ?? UNMASKED } : row));
}
