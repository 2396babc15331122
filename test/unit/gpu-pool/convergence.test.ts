import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MINUTE } from '../../../src/lib/time.ts';
import { GpuPoolSimulation } from '../../support/gpu-pool-simulation.ts';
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
      const sim = GpuPoolSimulation.of(component, 6);
      for (const { edit, lose, crashAfter, wait } of happenings) {
        const pods = sim.podsOf(component);
        if (edit) sim.apply(gpuPool({ [component]: edit }));
        if (pods[lose]) sim.remove(pods[lose]);
        if (crashAfter) {
          sim.round(crashAfter);
          sim.restart();
        }
        if (wait === undefined) continue;
        sim.now += wait;
        sim.settle();
        expect(
          sim.podsOf(component).filter((pod) => tagOf(pod).startsWith('bad')).length,
        ).toBeLessThanOrEqual(2);
      }
      sim.edit({ [component]: '2' }).advance(10 * MINUTE);
      expect([sim.tags(component), sim.progress(component)]).toEqual([{ 2: 6 }, 100]);
    });
    return expectAlways(property, 12);
  },
);
