// Which runs there are, how they share the machine, and what they add up to.
import fc from 'fast-check';
import pLimit from 'p-limit';
import { replacedLabels, stampedWrites } from './admission.ts';
import * as faults from './faults.ts';
import { gpuPoolLife } from './lives/gpu-pool.ts';
import { modelServingLife } from './lives/model-serving.ts';
import { mpiJobLives } from './lives/mpi.ts';
import { rayClusterLife, rayCronJobLife, rayJobLives, rayServiceLife } from './lives/ray.ts';
import { mirrorCluster } from './mirror.ts';
import { orphaned, replaced, restoredFromBackup } from './reapplying.ts';
import { Run } from './run.ts';

const { MUSTER_CHAOS = '', MUSTER_SEED = 1 } = process.env;
/** Runs mostly wait. */
const AT_ONCE = 14;

/** `all`, or a pattern for the runs to make, such as `RayService, crash`. Otherwise a seeded share is run. */
export const isWhole = MUSTER_CHAOS !== '';
export const isChosen = (name) => MUSTER_CHAOS === 'all' || new RegExp(MUSTER_CHAOS).test(name);

export const LIVES = [
  gpuPoolLife,
  rayClusterLife,
  ...rayJobLives,
  rayCronJobLife,
  rayServiceLife,
  ...mpiJobLives,
  modelServingLife,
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

/** A late update is not tried: most name the version that they apply to. */
export const latePlans = (reference) => pointsOf('actions', reference).map(faults.lateWrite);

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
/** By fault, and then by life. */
const counts = {};

function tally(life, fired) {
  for (const [fault, count] of Object.entries({ runs: 1, ...fired })) {
    counts[fault] ??= {};
    for (const column of [life.name, 'total']) counts[fault][column] = (counts[fault][column] ?? 0) + count;
  }
}

export function report() {
  const columns = [...LIVES.map(({ name }) => name), 'total'];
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
  const inLane = (life, task) => lanes[life.serial ? 'serial' : 'shared'](task);
  const failures = [];

  const referenceOf = (life) => {
    if (!references.has(life))
      references.set(
        life,
        inLane(life, () => new Run(mirror, life, faults.noFaults()).live()),
      );
    return references.get(life);
  };

  const attempt = async (life, plan) => {
    const run = new Run(mirror, life, plan, await referenceOf(life));
    await inLane(life, () => run.live());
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
    /** `plansOf(life, reference)` gives the plans to put a life through. */
    failuresUnder: async (plansOf, lives = LIVES) => {
      const survive = async (life, plan) => tally(life, await attempt(life, plan));
      const tryAll = async (life) => {
        const plans = plansOf(life, await referenceOf(life));
        await Promise.all(plans.map((plan) => survive(life, plan).catch(fail)));
      };
      await Promise.all(lives.map((life) => tryAll(life).catch(fail)));
      return failures;
    },
  };
}
