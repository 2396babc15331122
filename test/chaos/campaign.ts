// Which runs there are, how they share the machine, and what they add up to.
import fc from 'fast-check';
import pLimit from 'p-limit';
import { replacedLabels, stampedWrites } from './admission.ts';
import * as faults from './faults.ts';
import { mirrorCluster } from './mirror.ts';
import { orphaned, replaced, restoredFromBackup } from './reapplying.ts';
import { Run } from './run.ts';
import { gpuPoolScenario } from './scenarios/gpu-pool.ts';
import { gpuSharesScenario } from './scenarios/gpu-shares.ts';
import { modelServingScenario } from './scenarios/model-serving.ts';
import { mpiJobScenarios } from './scenarios/mpi.ts';
import {
  rayClusterScenario,
  rayCronJobScenario,
  rayJobScenarios,
  rayServiceScenario,
} from './scenarios/ray.ts';

const { MUSTER_CHAOS = '', MUSTER_SEED = 1 } = process.env;
/** Runs mostly wait. */
const AT_ONCE = 14;

/** `all`, or a pattern for the runs to make, such as `RayService, crash`. Otherwise a seeded share is run. */
export const isWhole = MUSTER_CHAOS !== '';
export const isChosen = (name) => MUSTER_CHAOS === 'all' || new RegExp(MUSTER_CHAOS).test(name);

export const SCENARIOS = [
  gpuPoolScenario,
  // Serial runs are slow, so the seeded share leaves this one out.
  ...(isWhole ? [gpuSharesScenario] : []),
  rayClusterScenario,
  ...rayJobScenarios,
  rayCronJobScenario,
  rayServiceScenario,
  ...mpiJobScenarios,
  modelServingScenario,
];

export const shuffled = (items) =>
  fc.sample(fc.shuffledSubarray(items, { minLength: items.length }), {
    seed: Number(MUSTER_SEED),
    numRuns: 1,
  })[0];

/** Between them, these points are every write of every stage. */
function pointsOf(series, reference) {
  const length = Math.min(faults.STRIDE, Math.max(...reference.map((stage) => stage[series])));
  return Array.from({ length }, (_, index) => ({ series, ordinal: index + 1 }));
}

export const crashPlans = (reference) =>
  ['actions', 'updates'].flatMap((series) => pointsOf(series, reference)).map(faults.crashAfter);

/** Late updates are tried only where a scenario asks: most name the version that they apply to. */
export const latePlans = (reference, { late = ['actions'] } = {}) =>
  late.flatMap((series) => pointsOf(series, reference)).map(faults.lateWrite);

export const otherPlans = () => [
  faults.lostAnswers(),
  ...[409, 429, 500, 503].map(faults.refusals),
  faults.delayedWatches('pods', (plural) => plural === 'pods'),
  faults.delayedWatches('all but pods', (plural) => plural !== 'pods'),
  faults.cutWatches(),
  faults.silentWatches(),
  faults.expiredWatches(),
  faults.rotatedToken(),
  faults.recreatedMidWrite(),
  faults.recreatedUnseen(),
];

/** In these, others change the operator's objects. */
export const changePlans = () => [
  replacedLabels(),
  stampedWrites(),
  replaced(),
  orphaned(),
  restoredFromBackup(),
];

const references = new Map();
/** By fault, and then by scenario. */
const counts = {};

function tally(scenario, fired) {
  for (const [fault, count] of Object.entries({ runs: 1, ...fired })) {
    counts[fault] ??= {};
    for (const column of [scenario.name, 'total'])
      counts[fault][column] = (counts[fault][column] ?? 0) + count;
  }
}

export function report() {
  const columns = [...SCENARIOS.map(({ name }) => name), 'total'];
  const rows = Object.entries(counts).map(([fault, row]) => [
    fault,
    ...columns.map((name) => row[name] ?? 0),
  ]);
  return [['Survived', ...columns], ...rows].map((cells) => cells.join(' | ')).join('\n');
}

/** Call it inside a test. */
export async function campaign({ atOnce = AT_ONCE } = {}) {
  const mirror = await mirrorCluster();
  const lanes = { shared: pLimit(atOnce), serial: pLimit(1) };
  const inLane = (scenario, task) => lanes[scenario.serial ? 'serial' : 'shared'](task);
  const failures = [];

  const referenceOf = (scenario) => {
    if (!references.has(scenario))
      references.set(
        scenario,
        inLane(scenario, () => new Run(mirror, scenario, faults.noFaults()).live()),
      );
    return references.get(scenario);
  };

  const attempt = async (scenario, plan) => {
    const run = new Run(mirror, scenario, plan, await referenceOf(scenario));
    await inLane(scenario, () => run.live());
    return run.fired;
  };

  /** Failures are told as they happen, since the end may be minutes away. */
  function fail(error) {
    console.error(error.message);
    failures.push(error.message.split('\n')[0]);
  }

  return {
    referenceOf,
    attempt,
    /** `plansOf(scenario, reference)` gives the plans to put a scenario through. */
    failuresUnder: async (plansOf, scenarios = SCENARIOS) => {
      const survive = async (scenario, plan) => tally(scenario, await attempt(scenario, plan));
      const tryAll = async (scenario) => {
        const plans = plansOf(scenario, await referenceOf(scenario));
        await Promise.all(plans.map((plan) => survive(scenario, plan).catch(fail)));
      };
      await Promise.all(scenarios.map((scenario) => tryAll(scenario).catch(fail)));
      return failures;
    },
  };
}
