import { createHash } from 'node:crypto';
import { brotliCompressSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { HISTORY, unpack } from '../../../src/common/rollout/history.ts';
import { CHANGE_CAUSE, HISTORY_LIMIT } from '../../../src/common/rollout/settings.ts';
import { hasRollouts, revisionsOf } from '../../../src/manage/rollout/history.ts';
import { ownerWarnings } from '../../../src/manage/rollout/owners.ts';
import { modelServings } from '../../../src/workloads/model-serving/api.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { served } from '../../support/model-serving-simulation.ts';
import { modelServing, role } from '../../support/model-serving.ts';
import { rayCluster, simulateCluster } from '../../support/ray-cluster.ts';
import { rayService, simulateService, useImage } from '../../support/ray-service.ts';
import { planners, rolloutIn } from '../../support/rollout.ts';

const release = (image, more = {}, container = {}) => ({
  roles: [role('decode', { image, workers: 0, container })],
  ...more,
});
const withValue = (image, value) => release(image, {}, { env: [{ name: 'TOKEN', value }] });
/** Text that does not compress below half its length. */
const noise = (seed, length) =>
  createHash('shake256', { outputLength: length / 2 })
    .update(seed)
    .digest('hex');

function released(first, ...more) {
  const sim = served(release(first));
  for (const image of more) sim.serve(release(image));
  return { sim, rollout: rolloutIn(sim, modelServings) };
}

describe('revisions', () => {
  test('are numbered, say what changed, and are not made by scaling', () => {
    const { sim, rollout } = released('v1', 'v2');
    rollout.annotate({ [CHANGE_CAUSE]: 'new weights' });
    sim.serve({ replicas: 2, roles: [role('decode', { image: 'v2', workers: 0, replicas: 3 })] });
    const field = 'spec.template.roles[0].entryTemplate.spec.containers[0].image';
    expect(rollout.rows).toMatchObject([
      { number: 1, completed: true, current: false, changeCause: undefined, changes: [] },
      { number: 2, current: true, changeCause: 'new weights', changes: [{ field, from: 'v1', to: 'v2' }] },
    ]);
    rollout.undo();
    expect(sim.pods.map(({ spec }) => spec.containers[0].image)).toEqual(Array(6).fill('v1'));
    expect(rollout.rows[2]).toMatchObject({ number: 3, sameAs: 1, completed: true, changeCause: undefined });
  });

  test('are bounded, and a run of bad releases does not push out the last good one', () => {
    const { sim, rollout } = released('v1', 'v2');
    rollout.annotate({ [HISTORY_LIMIT]: '2' });
    for (const image of ['bad3', 'bad4', 'bad5']) sim.serve(release(image));
    expect(rollout.revisions).toBe('2+ 4 5');
    expect(() => rollout.undo(3)).toThrow('has no revision 3; it has 2, 4, 5');
    expect(() => rollout.undo(5)).toThrow('is that of revision 5 already');
    expect(rollout.undo()).toMatchObject({ from: 5, to: 2, notes: [expect.stringContaining('revision 4')] });
    expect(sim.images).toEqual({ 0: 'v2' });
    expect(rollout.undo().notes).toContainEqual(expect.stringContaining('5 never completed'));
  });

  test('never show a secret, and a limit of 0 erases an earlier one', () => {
    const sim = served(withValue('v1', 'hunter2')).serve(withValue('v1', 'rotated'));
    const rollout = rolloutIn(sim, modelServings);
    const stored = () => JSON.stringify([...unpack(HISTORY.read(rollout.live))]);
    expect(JSON.stringify([rollout.rows, sim.events])).not.toMatch(/hunter2|rotated/);
    expect(stored()).toContain('hunter2');
    rollout.annotate({ [HISTORY_LIMIT]: '0' });
    expect(stored()).not.toContain('hunter2');
    expect(() => rollout.undo()).toThrow('has no earlier revision');
  });

  test('that are large give way to newer ones, and one that cannot be kept is reported', () => {
    const { sim, rollout } = released('v1');
    for (const image of ['v2', 'v3', 'v4']) sim.serve(withValue(image, noise(image, 40_000)));
    expect(rollout.revisions).toBe('3+ 4+');
    sim.serve(withValue('v5', noise('v5', 120_000)));
    expect(sim.messages('RevisionTooLarge')).toHaveLength(1);
    expect(rollout.revisions).toBe('3+ 4+ 5+');
    sim.serve(release('v6'));
    expect(() => rollout.undo(5)).toThrow('too large to keep');
    rollout.undo(4);
    expect(sim.images).toEqual({ 0: 'v4' });
  });

  test('leave room for the other annotations', () => {
    const { sim, rollout } = released('v1');
    sim.serve(withValue('v2', noise('v2', 60_000))).serve(release('v3'));
    rollout.annotate({ notes: 'x'.repeat(210_000) });
    expect(rollout.live.metadata.annotations[HISTORY.key].length).toBeLessThan(26_000);
    expect(sim.round()).toBe(false);
  });

  test('outlast kubectl replace and a stale export, but a copy starts with none', () => {
    const { sim, rollout } = released('v1');
    const exported = rollout.live.metadata.annotations[HISTORY.key];
    sim.serve(release('v2'));
    for (const value of [null, exported, '{"revisions":']) {
      rollout.annotate({ [HISTORY.key]: value });
      expect(rollout.revisions).toBe('1+ 2+');
    }
    const metadata = { annotations: rollout.live.metadata.annotations };
    const copy = sim.apply(modelServing({ ...release('v2'), name: 'copy', metadata }));
    sim.settle();
    expect(revisionsOf(sim.store.find(copy), planners)).toMatchObject([{ number: 1 }]);
  });

  test('that unpack to too much are taken as damaged', () => {
    const packed = (size) => ({
      contents: brotliCompressSync(`{"a":{"b":"${'x'.repeat(size)}"}}`, { params: { 1: 1 } }).toString(
        'base64',
      ),
    });
    expect([unpack(packed(10)).size, unpack(packed(5e6)).size]).toEqual([1, 0]);
  });

  test('a mistaken setting draws a warning, and loses nothing', () => {
    const { sim, rollout } = released('v1', 'v2');
    rollout.annotate({ [HISTORY_LIMIT]: '-1', 'muster.dev/rollout-paused': 'yes' });
    expect(sim.messages('InvalidAnnotation')).toEqual([
      expect.stringContaining('a whole number from 0 to 50'),
      expect.stringContaining('is not paused'),
    ]);
    expect(rollout.revisions).toBe('1+ 2+');
  });

  test("stay on the workload: no child has a copy, and a service's clusters keep none of their own", () => {
    const world = simulateService(rayService());
    world.edit(useImage('ray:2'));
    const holders = world.sim.store.all().filter((each) => JSON.stringify(each).includes(HISTORY.key));
    expect(holders.map(({ kind }) => kind)).toEqual(['RayService']);
    expect(hasRollouts(world.cluster(world.active), planners)).toBe(false);
    expect(() => revisionsOf(world.cluster(world.active), planners)).toThrow('use rayservice/demo');
  });
});

describe('a new workload costs no write for its history', () => {
  const commitsOf = ({ writes }) =>
    writes.filter(({ verb }) => verb === 'commit').map(({ object }) => object);

  test('where it is saved with something else', () => {
    for (const sim of [served(), simulateService(rayService()).sim]) {
      const saved = commitsOf(sim).map((each) => each.metadata.annotations[HISTORY.key]);
      expect(new Set(saved)).toEqual(new Set([expect.any(String)]));
    }
    expect(commitsOf(simulateService(rayService()).sim)).toHaveLength(1);
  });

  test("or where it waits for a RayCluster's first edit", () => {
    const world = simulateCluster(rayCluster());
    const rollout = rolloutIn(world.sim, rayClusters);
    expect([commitsOf(world.sim), world.writesAfterRestart(), rollout.revisions]).toEqual([[], [], '1+']);
    world.edit((spec) => (spec.workerGroupSpecs[0].template.spec.containers[0].image = 'ray:2'));
    expect([rollout.revisions, rollout.status.state]).toEqual(['1+ 2', 'Waiting']);
  });
});

test.each([
  [{ annotations: { 'argocd.argoproj.io/tracking-id': 'prod:ray.io/RayService:ml/a' } }, /^Argo CD \(prod\)/],
  [{ managedFields: [{ manager: 'argocd-controller' }] }, /^Argo CD manages/],
  [
    { labels: { 'helm.toolkit.fluxcd.io/name': 'a' }, annotations: { 'meta.helm.sh/release-name': 'a' } },
    /^Flux/,
  ],
  [{ annotations: { 'meta.helm.sh/release-name': 'chat' } }, /Helm release chat/],
  [{ ownerReferences: [{ kind: 'Model', name: 'a', controller: true }] }, /^Model\/a controls/],
  [{ labels: { 'app.kubernetes.io/instance': 'chat' }, managedFields: [{ manager: 'kubectl' }] }, /^$/],
])('an undo warns of who else writes the spec: %j', (metadata, warning) => {
  expect(ownerWarnings({ kind: 'RayService', metadata }).join('\n')).toMatch(warning);
});
