import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { Store } from '../../src/engine/cache/store.ts';
import {
  campaign,
  changePlans,
  crashPlans,
  isChosen,
  isWhole,
  latePlans,
  LIVES,
  otherPlans,
  report,
  shuffled,
} from './campaign.ts';
import { delayedWatches } from './faults.ts';
import { rayClusterLife } from './lives/ray.ts';
import { apiServerRestart, pausedLeader } from './outages.ts';

afterAll(() => console.log(report()));

test.runIf(isWhole)('every life survives every fault', async () => {
  const { failuresUnder } = await campaign();
  const plansOf = (life, reference) =>
    [
      pausedLeader(),
      ...otherPlans(),
      ...changePlans(),
      ...crashPlans(reference),
      ...latePlans(reference),
    ].filter((plan) => isChosen(`${life.name}, ${plan.name}`));
  expect(await failuresUnder(plansOf)).toEqual([]);
});

test.skipIf(isWhole)('every life survives a seeded share of the faults', async () => {
  const { failuresUnder } = await campaign({ atOnce: Infinity });
  const others = shuffled([...otherPlans(), ...changePlans()]);
  const sharing = LIVES.filter(({ serial }) => !serial);
  const shareOf = (life, reference) => {
    const crashes = shuffled(crashPlans(reference)).slice(0, 1);
    if (life.serial) return crashes;
    const share = others.filter((_, index) => sharing[index % sharing.length] === life);
    return [...crashes, ...share];
  };
  expect(await failuresUnder(shareOf)).toEqual([]);
});

test('without the guard against stale reads, a life fails', async () => {
  const { referenceOf, attempt } = await campaign();
  await referenceOf(rayClusterLife);
  for (const method of ['answered', 'vanished'])
    vi.spyOn(Store.prototype, method).mockImplementation(() => {});
  onTestFinished(() => vi.restoreAllMocks());
  const plan = delayedWatches('pods', (plural) => plural === 'pods');
  await expect(attempt(rayClusterLife, plan)).rejects.toThrow(/second head|made twice|past its budget/);
});

// Last, because Kubernetes' own controllers are slow for a while afterwards.
test.runIf(isWhole)('every life survives a restart of the API server', async ({ skip }) => {
  const { referenceOf, failuresUnder } = await campaign({ atOnce: Infinity });
  const lives = LIVES.filter((life) => isChosen(`${life.name}, API server restart`));
  skip(lives.length === 0);
  const stages = new Map();
  for (const life of lives) {
    const acting = (await referenceOf(life)).flatMap(({ actions }, index) => (actions > 0 ? [index] : []));
    stages.set(life, life.serial ? [life.stages.findIndex(({ budget }) => budget)] : acting);
  }
  const planFor = apiServerRestart([...stages.values()].flat().length);
  expect(await failuresUnder((life) => stages.get(life).map(planFor), lives)).toEqual([]);
});
