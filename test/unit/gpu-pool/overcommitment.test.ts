// The allocator against a cluster whose watches lag, and whose writes land late, go unanswered or are lost.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { leases, pods } from '../../../src/api/core-kinds.ts';
import { decide } from '../../../src/plan/decide.ts';
import { resolveAction } from '../../../src/plan/resolve.ts';
import { simulatedSeen } from '../../../src/simulate/seen.ts';
import { MemoryStore } from '../../../src/simulate/store.ts';
import { gpus } from '../../../src/workloads/gpu-pool/node/api.ts';
import { DEFAULT_SETTINGS } from '../../../src/workloads/gpu-pool/settings.ts';
import { sharesController } from '../../../src/workloads/gpu-pool/shares/controller.ts';
import { tf } from '../../support/gpu-pool.ts';
import { GpuSharesSimulation } from '../../support/gpu-shares-simulation.ts';
import { idsOf, wrongShares } from '../../support/gpu-shares.ts';
import { expectAlways } from '../../support/seeded.ts';

const controller = sharesController(DEFAULT_SETTINGS);
const { pool, store: initial } = new GpuSharesSimulation({ a: 2, b: 1 });
const fixed = initial.all().filter(({ kind }) => ['Node', 'GPUNode', 'GPU'].includes(kind));
const devices = initial.list(gpus);

const upTo = (max) => fc.integer({ min: 0, max });
const step = (type, weight, fields = {}) => ({
  weight,
  arbitrary: fc.record({ type: fc.constant(type), ...fields }),
});
const fates = fc.array(
  fc.constantFrom('answered', 'answered', 'answered', 'unanswered', 'late', 'late', 'lost'),
  { minLength: 4, maxLength: 4 },
);
const steps = fc.array(
  fc.oneof(
    step('create', 6, {
      name: upTo(5),
      tflops: fc.constantFrom(30, 60, 100),
      vram: fc.constantFrom(1, 13),
      count: fc.constantFrom(1, 1, 2),
      priority: upTo(3),
    }),
    step('plan', 8, { fates }),
    step('watch', 6, { kind: fc.constantFrom(pods, pods, leases), by: upTo(6) }),
    step('land', 2, { which: upTo(5) }),
    step('touch', 1, { name: upTo(5) }),
    step('delete', 1, { name: upTo(5) }),
    step('lead', 3),
  ),
  { minLength: 30, maxLength: 50 },
);

class World {
  store = new MemoryStore(() => 0);
  /** The cluster after each change, and how far each watch has come. */
  history = [[]];
  watched = { Pod: 0, Lease: 0 };
  late = [];
  forgetsReservations;

  constructor(forgetsReservations) {
    this.forgetsReservations = forgetsReservations;
  }

  changed() {
    this.history.push(this.store.all());
    expect(wrongShares(devices, this.store.list(pods))).toEqual([]);
  }

  pod = (name) => this.store.get(pods, `pod-${name}`, 'default');

  /** A pod of that name is replaced. */
  create({ name, tflops, vram, count, priority }) {
    this.delete({ name });
    const share = {
      'tflops-request': `${tflops}`,
      'vram-request': `${vram}Gi`,
      'gpu-count': `${count}`,
      gpupool: 'pool',
    };
    const annotations = Object.fromEntries(Object.entries(share).map(([key, value]) => [tf(key), value]));
    const metadata = {
      name: `pod-${name}`,
      namespace: 'default',
      labels: { [tf('component')]: 'worker' },
      annotations,
    };
    const spec = { containers: [], priority, schedulingGates: [{ name: 'muster.dev/gpu-share' }] };
    this.store.create({ apiVersion: 'v1', kind: 'Pod', metadata, spec });
    this.changed();
  }

  delete({ name }) {
    if (this.pod(name)) this.store.delete(this.pod(name));
    this.changed();
  }

  touch({ name }) {
    if (this.pod(name))
      this.store.patch(this.pod(name), { metadata: { labels: { touched: `${this.store.version}` } } });
    this.changed();
  }

  watch({ kind: { kind }, by }) {
    this.watched[kind] = Math.min(this.watched[kind] + by, this.history.length - 1);
  }

  /** A new leader lists afresh. The old one's writes may still land. */
  lead() {
    for (const kind of [pods, leases]) this.watch({ kind, by: Infinity });
  }

  land({ which }) {
    for (const write of this.late.splice(which % (this.late.length || 1), 1)) this.send(write);
  }

  /** As the API server would, with the write's preconditions. */
  send({ type, draft, target, patch, atVersion }) {
    const live = this.store.find(draft ?? target);
    const isRefused =
      type === 'create'
        ? live
        : !live || (atVersion && live.metadata.resourceVersion !== target.metadata.resourceVersion);
    if (isRefused) return false;
    if (type === 'create') this.store.create(draft);
    else this.store.patch(target, patch);
    this.changed();
    return true;
  }

  plan({ fates }) {
    const cached = [
      ...fixed,
      ...Object.entries(this.watched).flatMap(([kind, at]) =>
        this.history[at].filter((each) => each.kind === kind),
      ),
    ];
    const visible = (object) =>
      this.forgetsReservations && object.kind === 'Lease'
        ? { ...object, metadata: { ...object.metadata, annotations: {} } }
        : object;
    const cache = {
      list: ({ kind }) => cached.filter((each) => each.kind === kind).map(visible),
      get: () => undefined,
    };
    const seen = simulatedSeen(cache, controller, pool, { now: 0, refusals: [] });
    const plan = decide(controller, pool, seen, undefined);
    if (plan.error) throw plan.error;
    const context = { controller, resource: pool, find: () => undefined, refresh: (target) => target };
    let sent = 0;
    for (const actions of plan.steps) {
      const writes = [...actions]
        .filter(({ subresource }) => !subresource)
        .map((action) => resolveAction(action, context));
      const answers = writes
        .filter(({ type }) => type !== 'nothing')
        .map((write) => {
          const fate = fates[sent++ % fates.length];
          if (fate === 'late') this.late.push(write);
          return fate.endsWith('answered') && this.send(write) && fate === 'answered';
        });
      if (answers.includes(false)) return;
    }
  }
}

function play(all, forgetsReservations = false) {
  const world = new World(forgetsReservations);
  for (const each of all) world[each.type](each);
  while (world.late.length > 0) world.land({ which: 0 });
  return world;
}

test('no GPU is ever overcommitted, and once all is calm no waiting pod would fit', () => {
  return expectAlways(
    fc.property(steps, (all) => {
      const world = play(all);
      for (let passes = 0; passes < 3; passes++) {
        world.lead();
        world.plan({ fates: ['answered'] });
      }
      const live = world.store.list(pods);
      for (const pod of live.filter((each) => idsOf(each).length === 0)) {
        const choices =
          pod.metadata.annotations[tf('gpu-count')] === '2'
            ? ['gpu-a-0,gpu-a-1']
            : ['gpu-a-0', 'gpu-a-1', 'gpu-b-0'];
        for (const ids of choices) {
          const placed = {
            spec: {},
            metadata: { annotations: { ...pod.metadata.annotations, [tf('gpu-ids')]: ids } },
          };
          expect(wrongShares(devices, [...live, placed])).not.toEqual([]);
        }
      }
    }),
    150,
  );
});

test('an allocator that forgets its reservations fails that test', () => {
  const property = fc.property(steps, (all) => void play(all, true));
  expect(String(fc.check(property, { seed: 1, numRuns: 500, endOnFailure: true }).errorInstance)).toMatch(
    /expected \[.+\] to deeply equal \[\]/,
  );
});
