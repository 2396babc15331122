import { resourceNameOf } from '../api/kind.ts';
import { SECOND } from '../lib/time.ts';
import type { Controller } from '../plan/controller.ts';
import type { Informer } from './cache/informer.ts';
import { type Metrics, QUEUE_LABELS, queueLabels } from './metrics.ts';
import type { ReconcileLoop } from './reconcile/loop.ts';

interface Queue {
  controller: Controller;
  loops: ReadonlyMap<string, ReconcileLoop>;
}

const secondsSince = (time: number) => (performance.now() - time) / SECOND;
const passAges = (loops: readonly ReconcileLoop[]) =>
  loops.flatMap(({ passBegan }) => (passBegan === undefined ? [] : secondsSince(passBegan)));

/** The engine's state at each scrape. */
export function addGauges(metrics: Metrics, queues: readonly Queue[], informers: readonly Informer[]): void {
  const perQueue = (name: string, help: string, valueOf: (loops: ReconcileLoop[]) => number) =>
    metrics.derive(name, help, QUEUE_LABELS, () =>
      queues.map(({ controller, loops }) => ({
        labels: queueLabels(controller.name),
        value: valueOf([...loops.values()]),
      })),
    );
  perQueue(
    'workqueue_depth',
    'Resources with a pass running or still to come.',
    (loops) => loops.filter((loop) => loop.isBusy).length,
  );
  perQueue('workqueue_unfinished_work_seconds', 'The ages of the running passes, added up.', (loops) =>
    passAges(loops).reduce((sum, age) => sum + age, 0),
  );
  perQueue('workqueue_longest_running_processor_seconds', 'The age of the oldest running pass.', (loops) =>
    passAges(loops).reduce((oldest, age) => Math.max(oldest, age), 0),
  );

  metrics.derive('controller_runtime_active_workers', 'Passes running now.', ['controller'], () =>
    queues.map(({ controller, loops }) => ({
      labels: { controller: controller.name },
      value: passAges([...loops.values()]).length,
    })),
  );
  metrics.derive('muster_stuck_resources', 'Resources that are stuck, by cause.', ['kind', 'reason'], () =>
    queues.flatMap(({ controller: { kind }, loops }) =>
      [...loops.values()].flatMap(({ cause }) =>
        cause?.stuck ? [{ labels: { kind: kind.kind, reason: cause.reason }, value: 1 }] : [],
      ),
    ),
  );
  metrics.derive(
    'muster_watch_age_seconds',
    'Since the API server was last heard on the quietest watch of a resource.',
    ['resource'],
    () => {
      const quietestLast = informers.toSorted((a, b) => b.heardAt - a.heardAt);
      const heard = new Map(quietestLast.map(({ kind, heardAt }) => [resourceNameOf(kind), heardAt]));
      return [...heard].map(([resource, at]) => ({ labels: { resource }, value: secondsSince(at) }));
    },
  );
}
