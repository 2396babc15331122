import { Counter } from 'prom-client';
import { type ByCause, GPU_CAUSES } from '../../common/gpus/account.ts';
import { MINUTE } from '../../lib/time.ts';
import type { Metrics } from '../metrics.ts';

/** What one workload adds to the metrics. */
export interface Reading {
  namespace: string;
  kind: string;
  held: ByCause;
  pending: number;
  /** GPU-seconds since the last reading. Negative where time has been given to another cause. */
  added: ByCause;
}

interface Series {
  labels: { namespace: string; kind: string };
  seconds: ByCause;
  /** What the last scrape saw. Undefined before the first. */
  served?: ByCause;
  readAt: number;
}

/** So that the number of series follows the namespaces in use, and not all that there ever were. */
const FORGOTTEN_AFTER = 60 * MINUTE;
const LABELS = ['namespace', 'kind'];

/** No label names a workload, so there are at most 17 series for each namespace and kind. */
export class GpuMetrics {
  readonly #series = new Map<string, Series>();

  constructor(metrics: Metrics, present: () => Omit<Reading, 'added'>[], readAll: () => void) {
    metrics.derive('muster_gpus_held', 'GPUs that pods hold, by cause.', [...LABELS, 'cause'], () =>
      present().flatMap(({ namespace, kind, held }) =>
        Object.entries(held).map(([cause, value]) => ({ labels: { namespace, kind, cause }, value })),
      ),
    );
    metrics.derive('muster_gpus_pending', 'GPUs that pods without a node ask for.', LABELS, () =>
      present().map(({ namespace, kind, pending }) => ({ labels: { namespace, kind }, value: pending })),
    );
    const counter: Counter = new Counter({
      name: 'muster_gpu_seconds_total',
      help: 'Time for which pods held GPUs, by cause. It is allocation, not utilisation.',
      labelNames: [...LABELS, 'cause'],
      registers: [metrics.registry],
      collect: () => {
        readAll();
        this.#serve(counter);
      },
    });
  }

  add({ namespace, kind, added }: Reading): void {
    const key = `${kind} ${namespace}`;
    const series = this.#series.get(key) ?? { labels: { namespace, kind }, seconds: {}, readAt: 0 };
    for (const cause of GPU_CAUSES)
      series.seconds[cause] = (series.seconds[cause] ?? 0) + (added[cause] ?? 0);
    series.readAt = Date.now();
    this.#series.set(key, series);
  }

  #serve(counter: Counter): void {
    counter.reset();
    for (const [key, series] of this.#series) {
      const { labels, seconds, served, readAt } = series;
      series.served = {};
      for (const cause of GPU_CAUSES) {
        // Prometheus takes a series' first value as its start, and a fall as a restart. So each starts at
        // zero, and one that has lost time to another cause stands still until it has made that up.
        const value = served ? Math.max(served[cause] ?? 0, seconds[cause] ?? 0) : 0;
        counter.inc({ ...labels, cause }, (series.served[cause] = value));
      }
      if (served && Date.now() > readAt + FORGOTTEN_AFTER) this.#series.delete(key);
    }
  }
}
