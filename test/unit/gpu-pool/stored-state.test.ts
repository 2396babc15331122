import { describe, expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { isOwnedBy, ownerReferenceTo } from '../../../src/api/objects.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { gpuNodes } from '../../../src/workloads/gpu-pool/node/api.ts';
import { workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { FleetSimulation } from '../../support/gpu-pool-simulation.ts';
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
  const fleet = FleetSimulation.of(component, 4);
  if (component !== 'hypervisor') fleet.apply(gpuMachine('node'));
  fleet.settle();
  return fleet;
}

function replacePool(fleet, options) {
  const { spec, metadata } = gpuPool(options);
  replaceIn(fleet, fleet.pool, { annotations: metadata.annotations });
  fleet.apply({ ...fleet.pool, spec });
}

function restored(fleet) {
  const copy = Object.assign(new FleetSimulation(), { now: fleet.now });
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
    const backup = fleet.store.all().filter((each) => each.kind === kind && !copy.store.find(each));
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
  function expectHalted(fleet) {
    const before = fleet.uids();
    fleet.settle();
    fleet.advance(HOUR);
    expect(fleet.uids()).toEqual(before);
    expect(fleet.condition('Stalled').reason).toBe('BatchOverdue');
    fleet.remove(fleet.podsOf(component).find((pod) => tagOf(pod) === '1'));
    fleet.settle();
    expect(fleet.tags(component), 'after a pod is lost').toEqual({ 1: 3, bad: 1 });
    expect(fleet.edit().tags(component)).toEqual({ 1: 4 });
  }

  test('starts when its pool is replaced, and keeps its pace through further replacements', () => {
    const fleet = running(component);
    for (const minutes of [0, 1, 2, 3]) {
      for (let times = 0; times < 2; times++) {
        replacePool(fleet, { [component]: '2' });
        fleet.settle();
        expect(fleet.tags(component)[2]).toBe(minutes + 1);
      }
      fleet.advance(MINUTE);
    }
    expect(fleet.progress(component)).toBe(100);
  });

  test('stays halted when its pool is replaced', () => {
    const fleet = halted();
    replacePool(fleet, { [component]: 'bad' });
    expectHalted(fleet);
  });

  test('stays halted when its nodes or workloads are replaced', () => {
    const fleet = halted();
    for (const each of [gpuNodes, workloads].flatMap((kind) => fleet.store.list(kind)))
      replaceIn(fleet, each);
    expectHalted(fleet);
  });

  test('stays halted when its pool and workloads are deleted with --cascade=orphan and applied again', () => {
    const fleet = halted();
    const applied = component === 'worker' ? fleet.store.list(workloads) : [];
    for (const owner of [...applied, fleet.pool]) {
      for (const child of fleet.store.all().filter((each) => isOwnedBy(each, owner.metadata)))
        fleet.store.patch(child, { metadata: { ownerReferences: null } });
      fleet.store.delete(owner);
      fleet.settle();
    }
    const before = fleet.uids();
    fleet.edit({ [component]: 'bad' });
    for (const { metadata } of applied) {
      fleet.apply(gpuWorkload(metadata.name));
      fleet.settle();
    }
    expect(fleet.uids()).toEqual(before);
    expectHalted(fleet);
  });

  test('stays halted after a restore, which adopts everything', () => {
    const before = halted();
    const fleet = restored(before);
    const owners = ({ store }) =>
      store
        .all()
        .map(({ kind, metadata }) => [
          kind,
          metadata.name,
          metadata.ownerReferences?.map((each) => `${each.kind}/${each.name}`),
        ]);
    expect(owners(fleet).map(String).sort()).toEqual(owners(before).map(String).sort());
    expect(fleet.writes.filter(({ verb }) => verb === 'delete')).toEqual([]);
    expectHalted(fleet);
  });
});

test('a client that is admitted just after its pool was replaced gets the proven config', () => {
  const fleet = running('client').edit({ client: 'bad' });
  replacePool(fleet, { client: 'bad' });
  expect(tagOf(fleet.createPod('bare'))).toBe('1');
});

test('a hypervisor that was restored onto another node is made again on its own, from the same config', () => {
  const before = running('hypervisor').edit({ hypervisor: 'bad' });
  for (const pod of before.podsOf('hypervisor')) before.store.patch(pod, { spec: { nodeName: 'other' } });
  const fleet = restored(before);
  for (const { metadata, spec } of fleet.podsOf('hypervisor'))
    expect(metadata.name).toBe(`hypervisor-${spec.nodeName}`);
  expect(fleet.tags('hypervisor')).toEqual({ 1: 3, bad: 1 });
});

test('a restored client is not injected again', () => {
  const fleet = running('client');
  const [pod] = fleet.podsOf('client');
  expect(fleet.verdictOn(portable(pod, { 'velero.io/restore-name': 'monday' }))).toEqual({});
  expect(fleet.verdictOn({ ...clientTemplate(), metadata: portable(pod).metadata }).object).toBeDefined();
});

test('a pool without nodes is not taken for TensorFusion’s when it is replaced', () => {
  const fleet = FleetSimulation.of('worker', 4);
  replacePool(fleet, { worker: '2' });
  fleet.settle();
  expect(fleet.tags('worker')).toEqual({ 1: 3, 2: 1 });
});

describe('after a takeover', () => {
  function takenOver() {
    const fleet = running('hypervisor').edit({ hypervisor: '2' });
    fleet.apply(gpuWorkload('served'));
    fleet.settle();
    for (const object of fleet.store.all()) fleet.store.patch(object, asTensorFusionLeftIt(object, 1));
    fleet.settle();
    return fleet;
  }

  test('the hold outlasts a replacement and a restore', () => {
    const replaced = takenOver();
    replacePool(replaced, { hypervisor: '2' });
    for (const fleet of [replaced, restored(takenOver())]) {
      fleet.settle();
      fleet.advance(HOUR);
      expect([fleet.condition('HypervisorSynced').reason, fleet.tags('hypervisor')]).toEqual([
        'TakenOver',
        { 1: 3, 2: 1 },
      ]);
    }
  });

  test("replacing a workload with a new share replaces TensorFusion's workers", () => {
    const fleet = takenOver();
    const [[workload], [before]] = [fleet.store.list(workloads), fleet.podsOf('worker')];
    replaceIn(fleet, workload, { spec: { ...workload.spec, gpuCount: 2 } });
    fleet.settle();
    expect(fleet.podsOf('worker').map(({ metadata }) => metadata.uid === before.metadata.uid)).toEqual([
      false,
    ]);
  });
});

test('a copy of a pool, or of a workload, starts clean', () => {
  const fleet = running('worker').edit({ worker: 'bad' });
  const copy = (object, name, into = fleet) => {
    const { metadata, ...rest } = portable(object);
    into.store.create({ ...rest, metadata: { ...metadata, name, uid: `copy-${name}` } });
    into.settle();
  };
  copy(fleet.store.list(workloads)[0], 'second');
  expect(fleet.tags('worker')).toEqual({ 1: 4, bad: 1 });

  const elsewhere = new FleetSimulation();
  copy(running('hypervisor').edit({ hypervisor: 'bad' }).pool, 'pool', elsewhere);
  expect(elsewhere.pool.metadata.annotations['muster.dev/hypervisor-rollout']).not.toContain('hypervisor:1');
  expect([elsewhere.store.list(pods), elsewhere.events]).toEqual([[], []]);
});
