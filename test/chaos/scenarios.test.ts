import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { Store } from '../../src/engine/cache/store.ts';
import {
  campaign,
  changePlans,
  crashPlans,
  isChosen,
  isWhole,
  latePlans,
  otherPlans,
  report,
  SCENARIOS,
  shuffled,
} from './campaign.ts';
import { delayedWatches } from './faults.ts';
import { apiServerRestart, pausedLeader } from './outages.ts';
import { rayClusterScenario } from './scenarios/ray.ts';

afterAll(() => console.log(report()));

test.runIf(isWhole)('every scenario survives every fault', async () => {
  const { failuresUnder } = await campaign();
  const plansOf = (scenario, reference) =>
    [
      pausedLeader(),
      ...otherPlans(),
      ...changePlans(),
      ...crashPlans(reference),
      ...latePlans(reference, scenario),
    ].filter((plan) => isChosen(`${scenario.name}, ${plan.name}`));
  expect(await failuresUnder(plansOf)).toEqual([]);
});

test.skipIf(isWhole)('every scenario survives a seeded share of the faults', async () => {
  const { failuresUnder } = await campaign({ atOnce: Infinity });
  const others = shuffled([...otherPlans(), ...changePlans()]);
  const sharing = SCENARIOS.filter(({ serial }) => !serial);
  const shareOf = (scenario, reference) => {
    const crashes = shuffled(crashPlans(reference)).slice(0, 1);
    if (scenario.serial) return crashes;
    const share = others.filter((_, index) => sharing[index % sharing.length] === scenario);
    return [...crashes, ...share];
  };
  expect(await failuresUnder(shareOf)).toEqual([]);
});

test('without the guard against stale reads, a scenario fails', async () => {
  const { referenceOf, attempt } = await campaign();
  await referenceOf(rayClusterScenario);
  for (const method of ['answered', 'vanished'])
    vi.spyOn(Store.prototype, method).mockImplementation(() => {});
  onTestFinished(() => vi.restoreAllMocks());
  const plan = delayedWatches('pods', (plural) => plural === 'pods');
  await expect(attempt(rayClusterScenario, plan)).rejects.toThrow(/second head|made twice|past its budget/);
});

// Last, because Kubernetes' own controllers are slow for a while afterwards.
test.runIf(isWhole)('every scenario survives a restart of the API server', async ({ skip }) => {
  const { referenceOf, failuresUnder } = await campaign({ atOnce: Infinity });
  const scenarios = SCENARIOS.filter((scenario) => isChosen(`${scenario.name}, API server restart`));
  skip(scenarios.length === 0);
  const stages = new Map();
  for (const scenario of scenarios) {
    const acting = (await referenceOf(scenario)).flatMap(({ actions }, index) =>
      actions > 0 ? [index] : [],
    );
    stages.set(scenario, scenario.serial ? [scenario.stages.findIndex(({ budget }) => budget)] : acting);
  }
  const planFor = apiServerRestart([...stages.values()].flat().length);
  expect(await failuresUnder((scenario) => stages.get(scenario).map(planFor), scenarios)).toEqual([]);
});
