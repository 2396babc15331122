import { expect, test } from 'vitest';
import { MINUTE } from '../../../src/lib/time.ts';
import { workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { FleetSimulation } from '../../support/gpu-pool-simulation.ts';
import { clientTemplate, tagOf } from '../../support/gpu-pool.ts';

const evictions = (fleet) => fleet.writes.filter(({ verb }) => verb === 'evict').length;

function withOwners(...sizes) {
  const fleet = new FleetSimulation().edit();
  for (const [index, size] of sizes.entries()) {
    fleet.now += 1000;
    fleet.clients(`app${index}`, size);
    fleet.settle();
  }
  return fleet;
}

test('each pod is evicted once, across owners, and no account is left over', () => {
  const fleet = withOwners(1, 4, 3).edit({ client: '2' });
  expect(fleet.tags('client')).toEqual({ 1: 6, 2: 2 });
  fleet.advance(3 * MINUTE);
  expect([fleet.tags('client'), evictions(fleet)]).toEqual([{ 2: 8 }, 8]);
  expect(JSON.stringify(fleet.store.list(workloads))).not.toContain('muster.dev/clients-');
});

test('a disruption budget holds the batch, is named, and is not gone around', () => {
  const fleet = FleetSimulation.of('client', 4);
  fleet.assume.refuse = ({ type }) =>
    type === 'evict' ? { problem: 'budget', message: 'it would violate the budget' } : undefined;
  const before = fleet.uids();
  fleet.edit({ client: '2' }).advance(5 * MINUTE);
  expect(fleet.uids()).toEqual(before);
  expect(fleet.condition('Stalled')).toMatchObject({
    reason: 'DisruptionBudget',
    message: expect.stringContaining('Pod app-'),
  });
  fleet.assume.refuse = undefined;
  fleet.settle();
  expect(fleet.tags('client')).toEqual({ 1: 3, 2: 1 });
});

test.each(['ReplicaSet', 'RayCluster'])('eviction stops while a %s makes no replacement', (kind) => {
  const fleet = new FleetSimulation().edit();
  fleet.clients('app', 4, clientTemplate(), kind);
  fleet.settle();
  fleet.replacesClients = false;
  fleet.edit({ client: '2' }).advance(60 * MINUTE);
  expect(fleet.tags('client')).toEqual({ 1: 3 });
  expect(fleet.condition('Stalled').message).toContain(`${kind} app has not replaced an evicted pod`);
  fleet.replacesClients = true;
  fleet.settle();
  expect(fleet.tags('client')).toEqual({ 1: 3, 2: 1 });
});

test('scaling down is not taken for a missing replacement', () => {
  const fleet = withOwners(1, 3);
  fleet.replacesClients = false;
  fleet.edit({ client: '2' });
  fleet.clients('app0', 0);
  fleet.replacesClients = true;
  fleet.settle();
  fleet.advance(3 * MINUTE);
  expect(fleet.tags('client')).toEqual({ 2: 3 });
});

test('scaling up and new owners do not spread a bad image', () => {
  const fleet = FleetSimulation.of('client', 4).edit({ client: 'bad' });
  fleet.clients('app', 8);
  fleet.clients('other', 2);
  fleet.settle();
  expect(fleet.tags('client')).toEqual({ 1: 9, bad: 1 });
});

test('with the switch off a new owner gets the new config, and a lone pod that is lost does not', () => {
  const fleet = withOwners(1).edit({ client: '2', policy: null });
  fleet.replacesClients = false;
  fleet.remove(fleet.podsOf('client')[0]);
  fleet.settle();
  fleet.replacesClients = true;
  fleet.clients('new', 1);
  fleet.settle();
  expect(fleet.podsOf('client').map(tagOf)).toEqual(['1', '2']);
});

test('bare pods and the pods of Jobs are reported and left running', () => {
  const fleet = FleetSimulation.of('client', 2);
  fleet.createPod('notebook');
  fleet.clients('training', 1, clientTemplate(), 'Job');
  fleet.settle();
  fleet.edit({ client: '2' }).advance(5 * MINUTE);
  expect(fleet.tags('client')).toEqual({ 1: 2, 2: 2 });
  expect(fleet.progress('client')).toBe(50);
  expect(fleet.condition('ClientSynced').message).toMatch(
    /default\/notebook has no owner.*default\/training-\d+ belongs to a Job/,
  );
});

test('pods that the webhook missed are reported, and not evicted', () => {
  const fleet = new FleetSimulation().edit();
  const missed = fleet.createPod('missed', clientTemplate(), { away: true });
  fleet.createPod('elsewhere', clientTemplate({ gpupool: 'other' }), { away: true });
  fleet.edit({ client: '2' });
  expect(fleet.condition('UninjectedPods').message).toMatch(/: default\/missed$/);
  expect(evictions(fleet)).toBe(0);
  fleet.remove(missed);
  fleet.settle();
  expect(fleet.condition('UninjectedPods')).toBeUndefined();
});

test('an owner with enabled-replicas keeps that many clients through a rollout', () => {
  const fleet = new FleetSimulation().edit();
  fleet.clients('app', 5, clientTemplate({ 'enabled-replicas': '2' }));
  fleet.settle();
  fleet.edit({ client: '2' }).advance(2 * MINUTE);
  expect(fleet.tags('client')).toEqual({ 2: 2, undefined: 3 });
  expect(fleet.condition('UninjectedPods')).toBeUndefined();
});

test('a replacement that the webhook missed is evicted again, ever more slowly, and nothing else is', () => {
  const fleet = FleetSimulation.of('client', 4);
  fleet.webhookIsAway = true;
  fleet.edit({ client: '2' }).advance(10 * MINUTE);
  expect(fleet.tags('client')).toEqual({ 1: 3, undefined: 1 });
  expect(evictions(fleet)).toBe(10);
  fleet.webhookIsAway = false;
  fleet.advance(15 * MINUTE);
  expect(fleet.tags('client')).toEqual({ 2: 4 });
});
