import { describe, expect, test } from 'vitest';
import { controllerRevisions, services } from '../../../src/api/core-kinds.ts';
import { isOwnedBy } from '../../../src/api/objects.ts';
import { served, ServingSimulation } from '../../support/model-serving-simulation.ts';
import { byGroup, label, modelServing, role } from '../../support/model-serving.ts';
import { portable, replaceIn, restoreInto } from '../../support/serving-backups.ts';

const on = (image, more = {}) => ({ replicas: 3, roles: [role('decode', { image })], ...more });
const canary = () => served(on('v1')).serve(on('v2', byGroup({ partition: 2 })));
const CANARY = { 0: 'v1', 1: 'v1', 2: 'v2' };
const unowned = (sim) =>
  sim.store.all().filter((each) => each !== sim.serving && !isOwnedBy(each, sim.serving.metadata));

/** Muster took it over with an outdated group, which must wait for the next edit. */
function held() {
  const sim = canary();
  const { conditions: _ours, ...status } = sim.status;
  replaceIn(sim, sim.serving, { spec: { ...sim.serving.spec, ...byGroup({ maxUnavailable: '10%' }) } });
  sim.store.replace({
    ...sim.serving,
    status: { ...status, observedGeneration: sim.serving.metadata.generation },
  });
  sim.settle();
  expect([sim.cause.reason, sim.images]).toEqual(['RolloutHeld', CANARY]);
  return sim;
}

describe('kubectl replace', () => {
  test.each([
    ['a partition', canary],
    ['a halted rollout', () => served(on('v1')).serve(on('bad'))],
    ['the hold of a takeover', held],
  ])('keeps %s', (_, start) => {
    const sim = start();
    const before = sim.status;
    expect(sim.lostBy(() => replaceIn(sim, sim.serving))).toEqual([]);
    expect(sim.status).toEqual(before);
  });

  test('does not hold a rollout whose percentage rounds to 0', () => {
    const sim = served(on('v1'));
    sim.startsSlowly = true;
    sim.serve(on('v2', byGroup({ maxUnavailable: '10%' })));
    sim.startsSlowly = false;
    for (const name of sim.names()) sim.start(name);
    sim.lostBy(() => replaceIn(sim, sim.serving));
    expect(sim.images).toEqual({ 0: 'v2', 1: 'v2', 2: 'v2' });
  });

  test.each([
    ['is gone', false],
    ['is terminating', true],
  ])('does not save the instance of a pod that %s', (_, stopsSlowly) => {
    const sim = Object.assign(new ServingSimulation(), { stopsSlowly }).serve();
    const lost = sim.lostBy(() => {
      sim.store.delete(sim.pod('llm-0-decode-0-1'));
      if (stopsSlowly) sim.settle();
      replaceIn(sim, sim.serving);
      sim.settle();
      sim.finishDeletions();
    });
    expect(lost).toEqual(['llm-0-decode-0-0', 'llm-0-decode-0-1']);
  });

  test('moves groups out of a queue that it drops, and off a scheduler that never placed them', () => {
    const sim = served({ metadata: { annotations: { 'scheduling.volcano.sh/queue-name': 'gpus' } } });
    sim.lostBy(() => replaceIn(sim, sim.serving));
    expect(sim.podGroup('llm-0').spec.queue).toBe('default');

    const waiting = served(on('bad'));
    waiting.lostBy(() =>
      replaceIn(waiting, waiting.serving, { spec: { ...waiting.serving.spec, schedulerName: 'other' } }),
    );
    expect(waiting.pods.map(({ spec }) => spec.schedulerName)).toEqual(Array(6).fill('other'));
  });
});

describe('a restore', () => {
  test.each([
    ['WaitingAtPartition', canary],
    ['RolloutHeld', held],
  ])('adopts every child, restarts no pod, and is still %s', (reason, start) => {
    const sim = restoreInto(new ServingSimulation(), start().store.all());
    expect(sim.lostBy(() => {})).toEqual([]);
    expect([unowned(sim), sim.cause.reason, sim.status.availableReplicas]).toEqual([[], reason, 3]);
  });

  test('that leaves out the pods makes each group at its own revision', () => {
    const backup = canary()
      .store.all()
      .filter(({ kind }) => kind !== 'Pod');
    const sim = restoreInto(new ServingSimulation(), backup);
    sim.settle();
    expect(sim.images).toEqual(CANARY);
  });

  test("leaves a user's own Service that has the label", () => {
    const sim = served();
    const metadata = { name: 'llm-router', namespace: 'default', labels: { [label('name')]: 'llm' } };
    const own = sim.store.create({ apiVersion: 'v1', kind: 'Service', metadata });
    expect(sim.lostBy(() => {}, services)).toEqual([]);
    expect(unowned(sim)).toEqual([own]);
  });
});

test('a copy starts clean', () => {
  const sim = new ServingSimulation();
  const { metadata, ...copy } = portable(held().serving);
  sim.store.create({ ...copy, metadata: { ...metadata, uid: 'copy' } });
  sim.settle();
  expect([sim.images, sim.cause]).toEqual([{ 0: 'v2', 1: 'v2', 2: 'v2' }, undefined]);
});

test('revisions that the garbage collector cannot orphan give way to copies, which are adopted', () => {
  const sim = canary();
  const lost = sim.lostBy(() => {
    const deleted = sim.store.patch(sim.serving, { metadata: { finalizers: ['orphan'] } });
    sim.store.delete(deleted);
    for (const child of sim.store.all().filter(({ kind }) => kind !== 'ControllerRevision'))
      sim.store.patch(child, { metadata: { ownerReferences: null } });
    sim.settle();
    sim.advance(3000);
    expect(sim.store.list(controllerRevisions).map(({ metadata }) => metadata.ownerReferences)).toEqual([
      [],
      [],
    ]);
    sim.store.patch(deleted, { metadata: { finalizers: null } });
    sim.apply(modelServing(on('v2', byGroup({ partition: 2 }))));
  });
  expect([lost, unowned(sim)]).toEqual([[], []]);
  sim.lostBy(() => sim.store.delete(sim.pod('llm-0-decode-0-0')));
  expect(sim.images).toEqual(CANARY);
});
