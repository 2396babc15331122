import fc from 'fast-check';

/** Checks a property on the same cases every time. MUSTER_SEED and MUSTER_RUNS try others, or more. */
export function expectAlways(property, runs = 200) {
  const { MUSTER_SEED = 1, MUSTER_RUNS = runs } = process.env;
  return fc.assert(property, { seed: Number(MUSTER_SEED), numRuns: Number(MUSTER_RUNS) });
}
