import { expect, test } from 'vitest';
import { MINUTE } from '../../../src/lib/time.ts';
import { workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
import { clientTemplate, tagOf } from '../../support/gpu-pool.ts';

const evictions = (sim) => sim.writes.filter(({ verb }) => verb === 'evict').length;

function withOwners(...sizes) {
  const sim = new GpuPoolSimulation().edit();
  for (const [index, size] of sizes.entries()) {
    sim.now += 1000;
    sim.clients(`app${index}`, size);
    sim.settle();
  }
  return sim;
}

test('each pod is evicted once, across owners, and no account is left over', () => {
  const sim = withOwners(1, 4, 3).edit({ client: '2' });
  expect(sim.tags('client')).toEqual({ 1: 6, 2: 2 });
  sim.advance(3 * MINUTE);
  expect([sim.tags('client'), evictions(sim)]).toEqual([{ 2: 8 }, 8]);
  expect(JSON.stringify(sim.store.list(workloads))).not.toContain('muster.dev/clients-');
});

test('a disruption budget holds the batch, is named, and is not gone around', () => {
  const sim = GpuPoolSimulation.of('client', 4);
  sim.assume.refuse = ({ type }) =>
    type === 'evict' ? { problem: 'budget', message: 'it would violate the budget' } : undefined;
  const before = sim.uids();
  sim.edit({ client: '2' }).advance(5 * MINUTE);
  expect(sim.uids()).toEqual(before);
  expect(sim.condition('Stalled')).toMatchObject({
    reason: 'DisruptionBudget',
    message: expect.stringContaining('Pod app-'),
  });
  sim.assume.refuse = undefined;
  sim.settle();
  expect(sim.tags('client')).toEqual({ 1: 3, 2: 1 });
});

test.each(['ReplicaSet', 'RayCluster'])('eviction stops while a %s makes no replacement', (kind) => {
  const sim = new GpuPoolSimulation().edit();
  sim.clients('app', 4, clientTemplate(), kind);
  sim.settle();
  sim.replacesClients = false;
  sim.edit({ client: '2' }).advance(60 * MINUTE);
  expect(sim.tags('client')).toEqual({ 1: 3 });
  expect(sim.condition('Stalled').message).toContain(`${kind} app has not replaced an evicted pod`);
  sim.replacesClients = true;
  sim.settle();
  expect(sim.tags('client')).toEqual({ 1: 3, 2: 1 });
});

test('scaling down is not taken for a missing replacement', () => {
  const sim = withOwners(1, 3);
  sim.replacesClients = false;
  sim.edit({ client: '2' });
  sim.clients('app0', 0);
  sim.replacesClients = true;
  sim.settle();
  sim.advance(3 * MINUTE);
  expect(sim.tags('client')).toEqual({ 2: 3 });
});

test('scaling up and new owners do not spread a bad image', () => {
  const sim = GpuPoolSimulation.of('client', 4).edit({ client: 'bad' });
  sim.clients('app', 8);
  sim.clients('other', 2);
  sim.settle();
  expect(sim.tags('client')).toEqual({ 1: 9, bad: 1 });
});

test('with the switch off a new owner gets the new config, and a lone pod that is lost does not', () => {
  const sim = withOwners(1).edit({ client: '2', policy: null });
  sim.replacesClients = false;
  sim.remove(sim.podsOf('client')[0]);
  sim.settle();
  sim.replacesClients = true;
  sim.clients('new', 1);
  sim.settle();
  expect(sim.podsOf('client').map(tagOf)).toEqual(['1', '2']);
});

test('bare pods and the pods of Jobs are reported and left running', () => {
  const sim = GpuPoolSimulation.of('client', 2);
  sim.createPod('notebook');
  sim.clients('training', 1, clientTemplate(), 'Job');
  sim.settle();
  sim.edit({ client: '2' }).advance(5 * MINUTE);
  expect(sim.tags('client')).toEqual({ 1: 2, 2: 2 });
  expect(sim.progress('client')).toBe(50);
  expect(sim.condition('ClientSynced').message).toMatch(
    /default\/notebook has no owner.*default\/training-\d+ belongs to a Job/,
  );
});

test('pods that the webhook missed are reported, and not evicted', () => {
  const sim = new GpuPoolSimulation().edit();
  const missed = sim.createPod('missed', clientTemplate(), { away: true });
  sim.createPod('elsewhere', clientTemplate({ gpupool: 'other' }), { away: true });
  sim.edit({ client: '2' });
  expect(sim.condition('UninjectedPods').message).toMatch(/: default\/missed$/);
  expect(evictions(sim)).toBe(0);
  sim.remove(missed);
  sim.settle();
  expect(sim.condition('UninjectedPods')).toBeUndefined();
});

test('an owner with enabled-replicas keeps that many clients through a rollout', () => {
  const sim = new GpuPoolSimulation().edit();
  sim.clients('app', 5, clientTemplate({ 'enabled-replicas': '2' }));
  sim.settle();
  sim.edit({ client: '2' }).advance(2 * MINUTE);
  expect(sim.tags('client')).toEqual({ 2: 2, undefined: 3 });
  expect(sim.condition('UninjectedPods')).toBeUndefined();
});

test('a replacement that the webhook missed is evicted again, ever more slowly, and nothing else is', () => {
  const sim = GpuPoolSimulation.of('client', 4);
  sim.webhookIsAway = true;
  sim.edit({ client: '2' }).advance(10 * MINUTE);
  expect(sim.tags('client')).toEqual({ 1: 3, undefined: 1 });
  expect(evictions(sim)).toBe(10);
  sim.webhookIsAway = false;
  sim.advance(15 * MINUTE);
  expect(sim.tags('client')).toEqual({ 2: 4 });
});
