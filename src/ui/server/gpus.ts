// The answers of `muster top`, and GPU time cut into equal periods for a chart.
import { type ByCause, GPU_CAUSES, type Span, timelineOf } from '../../common/gpus/account.ts';
import { seesAllPods } from '../../inspect/gpus/read.ts';
import { capacityOf, groupsOf } from '../../inspect/gpus/top.ts';
import { gpuUsage, sumUsage } from '../../inspect/gpus/usage.ts';
import { MINUTE } from '../../lib/time.ts';
import { type Bucket, type GpuReport, type GpuSummary, type Range, RANGES } from '../api.ts';
import type { LiveCluster } from './live.ts';

const BUCKETS = 60;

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
  const graph = live.graph();
  const all = gpuUsage(graph, planners, { now: now(), seesAllPods: seesAllPods(live, graph) });
  const workloads = all.workloads.filter((each) => !namespace || each.namespace === namespace);
  const summary = { ...sumUsage(workloads), capacity: capacityOf(all.nodes) };
  return { summary, workloads, nodes: all.nodes };
}

export const gpuSummary = (live: LiveCluster): GpuSummary => usageOf(live).summary;

export function gpuReport(live: LiveCluster, asked: Range | undefined): GpuReport {
  const usage = usageOf(live);
  const [now, objects] = [live.source.now(), live.graph().all()];
  const uids = new Set(usage.workloads.map(({ uid }) => uid));
  const spans = objects
    .filter(({ metadata }) => uids.has(metadata.uid))
    .flatMap((each) => timelineOf(each, now));
  const range = asked ?? rangeFor(spans, now);
  const groups = {
    namespace: groupsOf(usage.workloads, 'namespace', objects),
    queue: groupsOf(usage.workloads, 'queue', objects),
  };
  return { ...usage, groups, range, buckets: bucketsOf(spans, range, now) };
}
