import { FAMILIES } from '../../src/operator/families.ts';
import { Simulation } from '../../src/simulate/simulation.ts';

/** A `Simulation` of all the operator's controllers, with its default settings. */
export async function simulateEveryFamily(assume = {}) {
  const controllers = await Promise.all(
    FAMILIES.map(async (family) => family.controllers({ flags: {}, env: {} })),
  );
  const definitions = FAMILIES.flatMap((family) => family.definitions);
  return new Simulation({ controllers: controllers.flat(), definitions, ...assume });
}
