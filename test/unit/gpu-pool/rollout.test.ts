// What the three components have in common.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MINUTE } from '../../../src/lib/time.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
import { gpuPool, tagOf, tf } from '../../support/gpu-pool.ts';
import { expectAlways } from '../../support/seeded.ts';

const HOUR = 60 * MINUTE;

describe.each([
  ['hypervisor', 'HypervisorSynced', 'autoUpdateHypervisor'],
  ['worker', 'WorkerSynced', 'autoUpdateWorker'],
  ['client', 'ClientSynced', 'autoUpdateClient'],
])('the %s rollout', (component, synced, autoUpdate) => {
  const off = { [autoUpdate]: false };
  const to = (tag, policy = {}) => ({ [component]: tag, policy });
  const annotation = (sim, name) => sim.pool.metadata.annotations[tf(`${component}-${name}`)];

  test('goes in four batches, oldest first and an interval apart', () => {
    const sim = GpuPoolSimulation.of(component, 8);
    const byAge = sim.podsOf(component).map(({ metadata }) => metadata.uid);
    expect(sim.pool.status.componentStatus[`${component}ConfigSynced`]).toBe(true);

    sim.edit(to('2'));
    const hash = sim.pool.status.componentStatus[component];
    for (const batches of [1, 2, 3]) {
      const old = sim.podsOf(component).filter((pod) => tagOf(pod) === '1');
      expect(old.map(({ metadata }) => metadata.uid)).toEqual(byAge.slice(2 * batches));
      expect(sim.progress(component)).toBe(25 * batches);
      expect(annotation(sim, 'update-in-progress')).toBe(hash);
      expect(Date.parse(annotation(sim, 'batch-update-last-time'))).toBe(sim.now);
      sim.advance(MINUTE - 1);
      expect(sim.tags(component)[2]).toBe(2 * batches);
      sim.advance(1);
    }
    expect(sim.tags(component)).toEqual({ 2: 8 });
    expect(sim.progress(component)).toBe(100);
    expect(sim.condition(synced).status).toBe('True');
    expect([annotation(sim, 'update-in-progress'), annotation(sim, 'batch-update-last-time')]).toEqual([
      '',
      '',
    ]);
    expect(sim.events.filter(({ reason }) => reason === 'BatchStarted')).toHaveLength(4);
    expect(sim.pool.metadata.annotations[`muster.dev/${component}-rollout`]).not.toContain(`${component}:1`);
    sim.restart();
    expect(sim.round()).toBe(false);
  });

  test('stops a bad image at one batch, reports the overrun, and recovers on a good one (tensor-fusion#751)', () => {
    const sim = GpuPoolSimulation.of(component, 8).edit(to('bad'));
    expect(sim.condition(synced)).toMatchObject({ status: 'False', reason: 'BatchInProgress' });
    sim.advance(HOUR);
    expect(sim.tags(component)).toEqual({ 1: 6, bad: 2 });
    expect(sim.progress(component)).toBe(0);
    expect(sim.condition('Stalled').reason).toBe('BatchOverdue');
    expect(sim.condition('Stalled').message).toMatch(
      /waits for \w+ \S*(node-008|workload-008|app-\d+) and 1 more/,
    );

    sim.edit(to('3'));
    expect(sim.tags(component)).toEqual({ 1: 6, 3: 2 });
    sim.advance(3 * MINUTE);
    expect(sim.tags(component)).toEqual({ 3: 8 });
    expect(sim.condition('Stalled')).toBeUndefined();
  });

  test('reverting repairs the broken targets and touches no other', () => {
    const sim = GpuPoolSimulation.of(component, 8).edit(to('bad'));
    const healthy = sim.podsOf(component).filter((pod) => tagOf(pod) === '1');
    sim.edit(to('1'));
    expect(sim.tags(component)).toEqual({ 1: 8 });
    expect(sim.podsOf(component)).toEqual(expect.arrayContaining(healthy));
    expect(sim.progress(component)).toBe(100);
  });

  test('going back to a bad image before its victims are repaired does not start another batch', () => {
    const sim = GpuPoolSimulation.of(component, 8).edit(to('bad'));
    sim.edit(to('1', { maintenanceWindow: { includes: ['0 12 * * *'] } }));
    expect(sim.edit(to('bad')).tags(component)).toEqual({ 1: 6, bad: 2 });
  });

  test('a broken target goes before older healthy ones', () => {
    const sim = GpuPoolSimulation.of(component, 4);
    const youngest = sim.podsOf(component).at(-1);
    sim.change(youngest, { status: { conditions: [{ type: 'Ready', status: 'False' }] } });
    sim.edit(to('2'));
    expect(sim.tags(component)).toEqual({ 1: 3, 2: 1 });
    expect(sim.uids()).not.toContain(youngest.metadata.uid);
  });

  test('a restart after the first batch replaces nothing before the interval ends (tensor-fusion#721)', () => {
    const sim = GpuPoolSimulation.of(component, 4).edit(to('2'));
    sim.advance(MINUTE / 2);
    sim.restart();
    expect(sim.round()).toBe(false);
    sim.advance(MINUTE / 2);
    expect(sim.tags(component)).toEqual({ 1: 2, 2: 2 });
  });

  test('a crash after any number of writes changes neither the batches nor the halt', () => {
    const crashes = fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 4, maxLength: 12 });
    const property = fc.property(crashes, fc.constantFrom('2', 'bad'), (writes, tag) => {
      const sim = GpuPoolSimulation.of(component, 6, { policy: { batchPercentage: 50 } });
      sim.apply(gpuPool(to(tag, { batchPercentage: 50 })));
      for (const expected of [3, tag === 'bad' ? 3 : 6]) {
        for (const limit of writes) {
          sim.round(limit);
          sim.restart();
        }
        sim.settle();
        expect(sim.tags(component)[tag]).toBe(expected);
        sim.now += MINUTE;
      }
    });
    return expectAlways(property, 8);
  });

  test.each([
    ['halted', to('bad'), { 1: 3, bad: 1 }],
    ['between batches', to('2'), { 1: 3, 2: 1 }],
    ['switched off', to('2', off), { 1: 4 }],
  ])('lost pods come back as they were while it is %s', (_, change, tags) => {
    const sim = GpuPoolSimulation.of(component, 4).edit(change);
    for (const pod of sim.podsOf(component)) sim.remove(pod);
    sim.restart();
    sim.settle();
    expect(sim.tags(component)).toEqual(tags);
  });

  test('a target of an earlier batch that turns unhealthy holds back the next', () => {
    const sim = GpuPoolSimulation.of(component, 4).edit(to('2'));
    const rolled = sim.podsOf(component).find((pod) => tagOf(pod) === '2');
    const crashing = {
      name: 'main',
      ready: false,
      restartCount: 3,
      lastState: { terminated: { exitCode: 7 } },
    };
    sim.change(rolled, {
      status: { conditions: [{ type: 'Ready', status: 'False' }], containerStatuses: [crashing] },
    });
    sim.advance(5 * MINUTE);
    expect(sim.tags(component)).toEqual({ 1: 3, 2: 1 });
    expect(sim.condition('Stalled')).toMatchObject({
      reason: 'RolloutBlocked',
      message: expect.stringContaining('code 7'),
    });
    sim.change(rolled, { status: rolled.status });
    expect(sim.tags(component)).toEqual({ 1: 2, 2: 2 });
  });

  test('with no policy nothing rolls, and turning the switch on after the edit starts it (tensor-fusion#717)', () => {
    const sim = GpuPoolSimulation.of(component, 4, { policy: null }).edit(to('2', null));
    sim.advance(HOUR);
    expect(sim.tags(component)).toEqual({ 1: 4 });
    expect(sim.condition(synced)).toMatchObject({ status: 'False', reason: 'AutoUpdateOff' });
    expect(sim.edit(to('2')).tags(component)).toEqual({ 1: 3, 2: 1 });
  });

  test('the switch pauses and resumes', () => {
    const sim = GpuPoolSimulation.of(component, 4).edit(to('2')).edit(to('2', off));
    sim.advance(HOUR);
    expect(sim.tags(component)).toEqual({ 1: 3, 2: 1 });
    expect(sim.edit(to('2')).tags(component)).toEqual({ 1: 2, 2: 2 });
  });

  test('batches start only inside the maintenance window', () => {
    const policy = { maintenanceWindow: { includes: ['0-1 2 * * *', 'CRON_TZ=Asia/Tokyo * 14 * * *'] } };
    const sim = GpuPoolSimulation.of(component, 4).edit(to('2', policy));
    expect(sim.condition(synced).message).toContain('window at 2026-01-01T02:00:00Z');
    sim.advance(Date.UTC(2026, 0, 1, 5) - 1 - sim.now);
    expect(sim.tags(component)).toEqual({ 1: 2, 2: 2 });
    sim.advance(1 + MINUTE);
    expect(sim.tags(component)).toEqual({ 2: 4 });
  });

  test('it ends with the last target, not after empty batches', () => {
    const sim = GpuPoolSimulation.of(component, 5).edit(to('2', { batchPercentage: 30 }));
    expect(sim.progress(component)).toBe(40);
    sim.advance(2 * MINUTE);
    expect(sim.progress(component)).toBe(100);
  });

  test('with no targets it is done at once', () => {
    expect(GpuPoolSimulation.of(component, 0).edit(to('2')).progress(component)).toBe(100);
  });

  test.each(['yesterday', '2999-01-01T00:00:00Z'])('a batch time of %s does not block it', (time) => {
    const sim = GpuPoolSimulation.of(component, 4).edit(to('2'));
    sim.change(sim.pool, {
      metadata: { annotations: { [tf(`${component}-batch-update-last-time`)]: time } },
    });
    expect(sim.tags(component)).toEqual({ 1: 2, 2: 2 });
  });
});
