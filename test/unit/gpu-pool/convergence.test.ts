import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MINUTE } from '../../../src/lib/time.ts';
import { FleetSimulation } from '../../support/gpu-pool-simulation.ts';
import { gpuPool, tagOf } from '../../support/gpu-pool.ts';
import { expectAlways } from '../../support/seeded.ts';

const happening = fc.oneof(
  fc.record({ edit: fc.constantFrom('1', '2', '3', 'bad', 'bad2') }),
  fc.record({ lose: fc.nat(5) }),
  fc.record({ crashAfter: fc.integer({ min: 1, max: 5 }) }),
  fc.record({ wait: fc.constantFrom(0, MINUTE) }),
);

test.each(['hypervisor', 'worker', 'client'])(
  'whatever happens, bad %s images reach one batch, and a good one then reaches all',
  (component) => {
    const property = fc.property(fc.array(happening, { maxLength: 16, size: 'max' }), (happenings) => {
      const fleet = FleetSimulation.of(component, 6);
      for (const { edit, lose, crashAfter, wait } of happenings) {
        const pods = fleet.podsOf(component);
        if (edit) fleet.apply(gpuPool({ [component]: edit }));
        if (pods[lose]) fleet.remove(pods[lose]);
        if (crashAfter) {
          fleet.round(crashAfter);
          fleet.restart();
        }
        if (wait === undefined) continue;
        fleet.now += wait;
        fleet.settle();
        expect(
          fleet.podsOf(component).filter((pod) => tagOf(pod).startsWith('bad')).length,
        ).toBeLessThanOrEqual(2);
      }
      fleet.edit({ [component]: '2' }).advance(10 * MINUTE);
      expect([fleet.tags(component), fleet.progress(component)]).toEqual([{ 2: 6 }, 100]);
    });
    return expectAlways(property, 12);
  },
);
