// The answers of `muster top`, and GPU time cut into equal periods for a chart.
import { type ByCause, GPU_CAUSES, type Span, sumByCause, timelineOf } from '../../common/gpus/account.ts';
import { ALL_PODS, gpuUsage, groupUsage } from '../../inspect/gpus/usage.ts';
import { isVisibleFrom } from '../../inspect/planners.ts';
import { MINUTE } from '../../lib/time.ts';
import { type Bucket, type GpuReport, type GpuSummary, type Range, RANGES } from '../api.ts';
import type { LiveCluster } from './live.ts';

const BUCKETS = 60;

const sum = (values: readonly number[]) => values.reduce((total, each) => total + each, 0);

/** The periods start at round times, so that the bars stay put. The last one is the mean over what has passed of it. */
export function bucketsOf(spans: readonly Span[], range: Range, now: number): Bucket[] {
  const width = (RANGES[range] * MINUTE) / BUCKETS;
  const start = (Math.ceil(now / width) - BUCKETS) * width;
  return Array.from({ length: BUCKETS }, (_, index) => {
    const from = start + index * width;
    const to = Math.min(from + width, now);
    const gpus: ByCause = {};
    for (const span of spans) {
      const share = (Math.min(span.to, to) - Math.max(span.from, from)) / (to - from);
      if (share <= 0) continue;
      for (const cause of GPU_CAUSES)
        if (span.gpus[cause]) gpus[cause] = (gpus[cause] ?? 0) + span.gpus[cause] * share;
    }
    return { from, to, gpus };
  });
}

/** The shortest that holds all that is known, up to a day. */
function rangeFor(spans: readonly Span[], now: number): Range {
  const oldest = spans.reduce((earliest, { from }) => Math.min(earliest, from), now);
  return (['5m', '1h', '6h'] as const).find((range) => now - oldest <= RANGES[range] * MINUTE) ?? '24h';
}

function usageOf(live: LiveCluster) {
  const { planners, namespace, now } = live.source;
  const all = gpuUsage(live.graph(), planners, { now: now(), seesAllPods: live.has(ALL_PODS) });
  const workloads = all.workloads.filter((each) => !namespace || each.namespace === namespace);
  const { nodes } = all;
  const knowsFree = nodes.length > 0 && nodes.every(({ free }) => free !== undefined);
  const summary: GpuSummary = {
    held: sum(workloads.map(({ held }) => held)),
    pending: sum(workloads.map(({ pending }) => pending)),
    heldByCause: sumByCause(workloads.map(({ heldByCause }) => heldByCause)),
    seconds: sumByCause(workloads.map(({ seconds }) => seconds)),
    free: knowsFree ? sum(nodes.map(({ free = 0, isSchedulable }) => (isSchedulable ? free : 0))) : undefined,
  };
  return { summary, workloads, nodes };
}

export const gpuSummary = (live: LiveCluster): GpuSummary => usageOf(live).summary;

export function gpuReport(live: LiveCluster, asked: Range | undefined): GpuReport {
  const usage = usageOf(live);
  const now = live.source.now();
  const uids = new Set(usage.workloads.map(({ uid }) => uid));
  const spans = live
    .graph()
    .all()
    .filter((each) => uids.has(each.metadata.uid) && isVisibleFrom(live.source.namespace, each))
    .flatMap((each) => timelineOf(each, now));
  const range = asked ?? rangeFor(spans, now);
  const groups = {
    namespace: groupUsage(usage.workloads, 'namespace'),
    queue: groupUsage(usage.workloads, 'queue'),
  };
  return { ...usage, groups, range, buckets: bucketsOf(spans, range, now) };
}
