import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { KubeObject } from '../api/objects.ts';
import { SECOND } from '../lib/time.ts';
import type { Controller } from '../plan/controller.ts';

export const QUEUE_LABELS = ['name', 'controller'];
export const queueLabels = (controller: string) => ({ name: controller, controller });

/** Where controller-runtime has a name for the same thing it is used, so that existing dashboards keep working. */
export class Metrics {
  readonly registry = new Registry();
  readonly #reconciler = this.#counter('controller_runtime_reconcile_total', 'Passes over a resource.', [
    'controller',
    'result',
  ]);
  readonly #errors = this.#counter(
    'controller_runtime_reconcile_errors_total',
    'Passes that could not write their resource.',
    ['controller'],
  );
  readonly #requests = this.#counter('rest_client_requests_total', 'Requests to the API server.', [
    'method',
    'code',
  ]);
  readonly #passTime = this.#seconds(
    'controller_runtime_reconcile_time_seconds',
    'How long a pass took, its writes included.',
    ['controller'],
  );
  readonly #planning = this.#counter('muster_planning_seconds_total', 'Time spent in planners.', [
    'controller',
  ]);
  readonly #adds = this.#counter('workqueue_adds_total', 'Passes asked for, after merging.', QUEUE_LABELS);
  readonly #retries = this.#counter('workqueue_retries_total', 'Passes that must be repeated.', QUEUE_LABELS);
  readonly #waitTime = this.#seconds(
    'workqueue_queue_duration_seconds',
    'How long a change waited for its pass.',
    QUEUE_LABELS,
  );
  readonly #workTime = this.#seconds(
    'workqueue_work_duration_seconds',
    'How long a pass took.',
    QUEUE_LABELS,
  );

  /** CPU, memory and event loop figures. Once per process, as they cannot be turned off again. */
  includeProcess(): void {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 200 });
  }

  passed(controller: string, result: string, { waited, took }: { waited: number; took: number }): void {
    const queue = queueLabels(controller);
    this.#reconciler.inc({ controller, result });
    this.#errors.inc({ controller }, Number(result === 'error'));
    this.#passTime.observe({ controller }, took / SECOND);
    this.#adds.inc(queue);
    this.#retries.inc(queue, Number(result !== 'success'));
    this.#waitTime.observe(queue, waited / SECOND);
    this.#workTime.observe(queue, took / SECOND);
  }

  planned(controller: string, milliseconds: number): void {
    this.#planning.inc({ controller }, milliseconds / SECOND);
  }

  requested(method: string, code: string): void {
    this.#requests.inc({ method, code });
  }

  /** A gauge that is worked out anew at each scrape. Samples with equal labels add up. */
  derive(
    name: string,
    help: string,
    labelNames: readonly string[],
    samples: () => Iterable<{ labels: Record<string, string>; value: number }>,
  ): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect() {
        gauge.reset();
        for (const { labels, value } of samples()) gauge.inc(labels, value);
      },
    });
  }

  /** Registers a controller's own metrics, and returns what to call with each stored change of a resource. */
  ofController({ gauges = [], counters = [] }: Controller, resources: () => KubeObject[]) {
    for (const gauge of gauges) {
      this.derive(gauge.name, gauge.help, gauge.labelNames, () =>
        resources().flatMap((resource) => orNothing(() => gauge.samples(resource)) ?? []),
      );
    }
    const counted = counters.map((counter) => ({
      counter,
      metric: this.#counter(counter.name, counter.help, counter.labelNames),
    }));
    return (before: KubeObject | undefined, after: KubeObject | undefined): void => {
      for (const { counter, metric } of counted) {
        const labels = orNothing(() => counter.count(before, after));
        if (labels) metric.inc(labels);
      }
    };
  }

  #seconds(name: string, help: string, labelNames: readonly string[]): Histogram {
    const buckets = [0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 10, 30];
    return new Histogram({ name, help, labelNames, buckets, registers: [this.registry] });
  }

  #counter(name: string, help: string, labelNames: readonly string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }
}

/** One malformed resource must not fail the whole scrape. */
function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
