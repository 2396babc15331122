import { describe, expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { isOwnedBy, ownerReferenceTo } from '../../../src/api/objects.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { gpuNodes } from '../../../src/workloads/gpu-pool/node/api.ts';
import { workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
import {
  asTensorFusionLeftIt,
  clientTemplate,
  gpuMachine,
  gpuPool,
  gpuWorkload,
  tagOf,
} from '../../support/gpu-pool.ts';
import { portable, replaceIn, restoreInto } from '../../support/serving-backups.ts';

const HOUR = 60 * MINUTE;

function running(component) {
  const sim = GpuPoolSimulation.of(component, 4);
  if (component !== 'hypervisor') sim.apply(gpuMachine('node'));
  sim.settle();
  return sim;
}

function replacePool(sim, options) {
  const { spec, metadata } = gpuPool(options);
  replaceIn(sim, sim.pool, { annotations: metadata.annotations });
  sim.apply({ ...sim.pool, spec });
}

function restored(sim) {
  const copy = Object.assign(new GpuPoolSimulation(), { now: sim.now });
  // In Velero's order, while the operator runs.
  for (const kind of [
    'Node',
    'Pod',
    'ReplicaSet',
    'GPUNode',
    'GPUPool',
    'TensorFusionConnection',
    'TensorFusionWorkload',
  ]) {
    const backup = sim.store.all().filter((each) => each.kind === kind && !copy.store.find(each));
    restoreInto(copy, backup).settle();
    if (kind === 'ReplicaSet') adoptClients(copy);
  }
  return copy;
}

/** As Kubernetes' own controller does. */
function adoptClients(copy) {
  const owner = copy.store.all().find(({ kind }) => kind === 'ReplicaSet');
  if (owner) {
    for (const pod of copy.podsOf('client'))
      copy.store.patch(pod, { metadata: { ownerReferences: [ownerReferenceTo(owner)] } });
    copy.clients('app', owner.spec.replicas);
  }
  copy.settle();
}

describe.each(['hypervisor', 'worker', 'client'])('the %s rollout', (component) => {
  const halted = () => running(component).edit({ [component]: 'bad' });
  function expectHalted(sim) {
    const before = sim.uids();
    sim.settle();
    sim.advance(HOUR);
    expect(sim.uids()).toEqual(before);
    expect(sim.condition('Stalled').reason).toBe('BatchOverdue');
    sim.remove(sim.podsOf(component).find((pod) => tagOf(pod) === '1'));
    sim.settle();
    expect(sim.tags(component), 'after a pod is lost').toEqual({ 1: 3, bad: 1 });
    expect(sim.edit().tags(component)).toEqual({ 1: 4 });
  }

  test('starts when its pool is replaced, and keeps its pace through further replacements', () => {
    const sim = running(component);
    for (const minutes of [0, 1, 2, 3]) {
      for (let times = 0; times < 2; times++) {
        replacePool(sim, { [component]: '2' });
        sim.settle();
        expect(sim.tags(component)[2]).toBe(minutes + 1);
      }
      sim.advance(MINUTE);
    }
    expect(sim.progress(component)).toBe(100);
  });

  test('stays halted when its pool is replaced', () => {
    const sim = halted();
    replacePool(sim, { [component]: 'bad' });
    expectHalted(sim);
  });

  test('stays halted when its nodes or workloads are replaced', () => {
    const sim = halted();
    for (const each of [gpuNodes, workloads].flatMap((kind) => sim.store.list(kind))) replaceIn(sim, each);
    expectHalted(sim);
  });

  test('stays halted when its pool and workloads are deleted with --cascade=orphan and applied again', () => {
    const sim = halted();
    const applied = component === 'worker' ? sim.store.list(workloads) : [];
    for (const owner of [...applied, sim.pool]) {
      for (const child of sim.store.all().filter((each) => isOwnedBy(each, owner.metadata)))
        sim.store.patch(child, { metadata: { ownerReferences: null } });
      sim.store.delete(owner);
      sim.settle();
    }
    const before = sim.uids();
    sim.edit({ [component]: 'bad' });
    for (const { metadata } of applied) {
      sim.apply(gpuWorkload(metadata.name));
      sim.settle();
    }
    expect(sim.uids()).toEqual(before);
    expectHalted(sim);
  });

  test('stays halted after a restore, which adopts everything', () => {
    const before = halted();
    const sim = restored(before);
    const owners = ({ store }) =>
      store
        .all()
        .map(({ kind, metadata }) => [
          kind,
          metadata.name,
          metadata.ownerReferences?.map((each) => `${each.kind}/${each.name}`),
        ]);
    expect(owners(sim).map(String).sort()).toEqual(owners(before).map(String).sort());
    expect(sim.writes.filter(({ verb }) => verb === 'delete')).toEqual([]);
    expectHalted(sim);
  });
});

test('a client that is admitted just after its pool was replaced gets the proven config', () => {
  const sim = running('client').edit({ client: 'bad' });
  replacePool(sim, { client: 'bad' });
  expect(tagOf(sim.createPod('bare'))).toBe('1');
});

test('a hypervisor that was restored onto another node is made again on its own, from the same config', () => {
  const before = running('hypervisor').edit({ hypervisor: 'bad' });
  for (const pod of before.podsOf('hypervisor')) before.store.patch(pod, { spec: { nodeName: 'other' } });
  const sim = restored(before);
  for (const { metadata, spec } of sim.podsOf('hypervisor'))
    expect(metadata.name).toBe(`hypervisor-${spec.nodeName}`);
  expect(sim.tags('hypervisor')).toEqual({ 1: 3, bad: 1 });
});

test('a restored client is not injected again', () => {
  const sim = running('client');
  const [pod] = sim.podsOf('client');
  expect(sim.admissionOf(portable(pod, { 'velero.io/restore-name': 'monday' }))).toEqual({});
  expect(sim.admissionOf({ ...clientTemplate(), metadata: portable(pod).metadata }).object).toBeDefined();
});

test('a pool without nodes is not taken for TensorFusion’s when it is replaced', () => {
  const sim = GpuPoolSimulation.of('worker', 4);
  replacePool(sim, { worker: '2' });
  sim.settle();
  expect(sim.tags('worker')).toEqual({ 1: 3, 2: 1 });
});

describe('after a takeover', () => {
  function takenOver() {
    const sim = running('hypervisor').edit({ hypervisor: '2' });
    sim.apply(gpuWorkload('served'));
    sim.settle();
    for (const object of sim.store.all()) sim.store.patch(object, asTensorFusionLeftIt(object, 1));
    sim.settle();
    return sim;
  }

  test('the hold outlasts a replacement and a restore', () => {
    const replaced = takenOver();
    replacePool(replaced, { hypervisor: '2' });
    for (const sim of [replaced, restored(takenOver())]) {
      sim.settle();
      sim.advance(HOUR);
      expect([sim.condition('HypervisorSynced').reason, sim.tags('hypervisor')]).toEqual([
        'TakenOver',
        { 1: 3, 2: 1 },
      ]);
    }
  });

  test("replacing a workload with a new share replaces TensorFusion's workers", () => {
    const sim = takenOver();
    const [[workload], [before]] = [sim.store.list(workloads), sim.podsOf('worker')];
    replaceIn(sim, workload, { spec: { ...workload.spec, gpuCount: 2 } });
    sim.settle();
    expect(sim.podsOf('worker').map(({ metadata }) => metadata.uid === before.metadata.uid)).toEqual([false]);
  });
});

test('a copy of a pool, or of a workload, starts clean', () => {
  const sim = running('worker').edit({ worker: 'bad' });
  const copy = (object, name, into = sim) => {
    const { metadata, ...rest } = portable(object);
    into.store.create({ ...rest, metadata: { ...metadata, name, uid: `copy-${name}` } });
    into.settle();
  };
  copy(sim.store.list(workloads)[0], 'second');
  expect(sim.tags('worker')).toEqual({ 1: 4, bad: 1 });

  const elsewhere = new GpuPoolSimulation();
  copy(running('hypervisor').edit({ hypervisor: 'bad' }).pool, 'pool', elsewhere);
  expect(elsewhere.pool.metadata.annotations['muster.dev/hypervisor-rollout']).not.toContain('hypervisor:1');
  expect([elsewhere.store.list(pods), elsewhere.events]).toEqual([[], []]);
});
