import { Simulation } from '../../src/inspect/simulate.ts';
import { FAMILIES } from '../../src/operator/families.ts';

/** A `Simulation` of all the operator's controllers, with its default settings. */
export async function simulateEveryFamily(assume = {}) {
  const controllers = await Promise.all(
    FAMILIES.map(async (family) => family.controllers({ flags: {}, env: {} })),
  );
  const definitions = FAMILIES.flatMap((family) => family.definitions);
  return new Simulation({ controllers: controllers.flat(), definitions, ...assume });
}
