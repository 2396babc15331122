// The tables of `muster top`.
import type { KubeObject } from '../../api/objects.ts';
import {
  type ByCause,
  CAUSE_WORDS,
  largestCause,
  type Span,
  totalOf,
  wastedOf,
} from '../../common/gpus/account.ts';
import { roundedGpus } from '../../common/gpus/count.ts';
import { timestamp } from '../../lib/time.ts';
import { listSome } from '../../plan/cause.ts';
import { ageOf, counted, type Paint, paragraphs, table } from '../terminal/text.ts';
import type { Identity, NodeUsage } from './nodes.ts';
import { gpuCount, gpuHours, gpuTimeLines, percent } from './print.ts';
import { leftInNamespace, leftInQueue } from './quotas.ts';
import { type GroupUsage, groupUsage, sumUsage, type Usage, type WorkloadUsage } from './usage.ts';

const NONE = '-';
const UNKNOWN = '?';
const USAGE_HEADINGS = ['HELD', 'PENDING', 'GPU-HOURS', 'WASTED', 'MOSTLY'];

export const ORDERS = {
  held: ({ held }: Usage) => held,
  pending: ({ pending }: Usage) => pending,
  time: ({ seconds }: Usage) => totalOf(seconds),
  wasted: ({ seconds }: Usage) => wastedOf(seconds),
};

export function nameOf({ kind, name, namespace }: Identity, within?: string): string {
  return `${kind.toLowerCase()}/${name}${namespace === within ? '' : ` in ${namespace}`}`;
}

function usageCells({ held, pending, seconds }: Usage, paint: Paint): string[] {
  const { running: _running, ...wasted } = seconds;
  const [total, lost, worst] = [totalOf(seconds), totalOf(wasted), largestCause(wasted)];
  return [
    gpuCount(held),
    paint(pending > 0 ? 'yellow' : undefined, gpuCount(pending)),
    total > 0 ? gpuHours(total) : NONE,
    total > 0 ? `${gpuHours(lost)} (${percent(lost, total)})` : NONE,
    worst ? CAUSE_WORDS[worst] : NONE,
  ];
}

/** `running`, or with several causes `8 running, 4 starting`. */
export function describeHeld(held: ByCause): string {
  const parts = Object.entries(held) as [keyof ByCause, number][];
  const count = (gpus: number) => (parts.length > 1 ? `${gpuCount(gpus)} ` : '');
  return parts.map(([cause, gpus]) => count(gpus) + CAUSE_WORDS[cause]).join(', ');
}

export function workloadLines(
  items: readonly WorkloadUsage[],
  withNamespace: boolean,
  paint: Paint,
): string[] {
  const rows = items.map((each) => [
    each.namespace ?? NONE,
    paint(undefined, nameOf(each, each.namespace)),
    ...usageCells(each, paint),
    paint(wastedOf(each.heldByCause) > 0 ? 'yellow' : undefined, describeHeld(each.heldByCause) || NONE),
  ]);
  const all = [['NAMESPACE', 'NAME', ...USAGE_HEADINGS, 'NOW'], ...rows];
  return table(all.map((row) => row.slice(withNamespace ? 0 : 1)));
}

export interface Group extends GroupUsage {
  /** What its quota still allows, if it has one on GPUs that the user may read. */
  free?: number;
}

export function groupsOf(
  workloads: readonly WorkloadUsage[],
  by: 'namespace' | 'queue',
  objects: readonly KubeObject[],
): Group[] {
  const all = objects.filter(({ kind }) => /Quota$|Queue$/.test(kind));
  const leftIn = (name: string) =>
    by === 'namespace'
      ? leftInNamespace(name, all)
      : leftInQueue(
          name,
          workloads.filter(({ queue }) => queue === name),
          all,
        );
  return groupUsage(workloads, by).map((group) => ({ ...group, free: leftIn(group.name) }));
}

export function groupLines(items: readonly Group[], by: string, paint: Paint): string[] {
  const rows = items.map((each) => [
    paint(undefined, each.name || '(none)'),
    String(each.workloads),
    ...usageCells(each, paint).toSpliced(2, 0, each.free === undefined ? NONE : gpuCount(each.free)),
  ]);
  return table([[by.toUpperCase(), 'WORKLOADS', ...USAGE_HEADINGS.toSpliced(2, 0, 'FREE')], ...rows]);
}

export function nodeLines(
  items: readonly NodeUsage[],
  namespace: string | undefined,
  paint: Paint,
): string[] {
  const ifKnown = (count: number | undefined) => (count === undefined ? UNKNOWN : gpuCount(count));
  const rows = items.map(({ name, model, isSchedulable, gpus, held, free, holders }) => {
    const wasting = holders.filter(({ cause }) => cause && cause !== 'running');
    const named = holders.map((each) => {
      const why = each.cause && wasting.includes(each) ? `, ${CAUSE_WORDS[each.cause]}` : '';
      return `${nameOf(each, namespace)} (${gpuCount(each.gpus)}${why})`;
    });
    return [
      paint(undefined, name) + (isSchedulable ? '' : paint('yellow', ' (unschedulable)')),
      paint(undefined, model ?? NONE),
      ifKnown(gpus),
      gpuCount(held),
      ifKnown(free),
      gpuCount(wasting.reduce((sum, each) => sum + each.gpus, 0)),
      paint(undefined, listSome(named) || NONE),
    ];
  });
  return table([['NODE', 'MODEL', 'GPUS', 'HELD', 'FREE', 'WASTING', 'HOLDERS'], ...rows]);
}

export interface Capacity {
  gpus: number;
  held: number;
  free: number;
}

/** Undefined unless the user may list all nodes and all pods. */
export function capacityOf(nodes: readonly NodeUsage[]): Capacity | undefined {
  if (nodes.length === 0 || nodes.some(({ free }) => free === undefined)) return undefined;
  const sum = (key: keyof Capacity) =>
    roundedGpus(nodes.reduce((total, node) => total + (node[key] ?? 0), 0));
  return { gpus: sum('gpus'), held: sum('held'), free: sum('free') };
}

export function footer(listed: readonly Usage[], cluster: Capacity | undefined): string[] {
  const { held, pending, seconds } = sumUsage(listed);
  const [total, lost] = [totalOf(seconds), wastedOf(seconds)];
  const time = total > 0 ? `; ${gpuHours(total)} GPU-hours, ${percent(lost, total)} of them wasted` : '';
  return [
    ...(listed.length > 1 ? [`In all: ${gpuCount(held)} held, ${gpuCount(pending)} pending${time}.`] : []),
    cluster
      ? `The cluster has ${counted(Number(gpuCount(cluster.gpus)), 'GPU')}: ${gpuCount(cluster.held)} held, ${gpuCount(cluster.free)} free.`
      : 'What is free is not known: that takes the right to list nodes, and pods in all namespaces.',
  ];
}

export function detailLines(usage: WorkloadUsage, timeline: readonly Span[], paint: Paint): string[] {
  const { kind, name, held, pending, heldByCause, seconds } = usage;
  const now = held > 0 && totalOf(heldByCause) > 0 ? ` (${describeHeld(heldByCause)})` : '';
  const waits = pending > 0 ? `, and waits for ${gpuCount(pending)}` : '';
  const rows = timeline.map(({ from, to, gpus }) => [
    timestamp(from),
    to - from < 1000 ? '<1s' : ageOf(new Date(from).toISOString(), to),
    gpuCount(totalOf(gpus)),
    describeHeld(gpus) || NONE,
  ]);
  return paragraphs(
    [paint(undefined, `${kind}/${name} holds ${counted(Number(gpuCount(held)), 'GPU')}${now}${waits}.`)],
    gpuTimeLines(seconds),
    rows.length > 0 ? table([['FROM', 'FOR', 'GPUS', 'CAUSE'], ...rows]) : [],
  );
}
