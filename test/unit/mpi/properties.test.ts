import fc from 'fast-check';
import { expect, test } from 'vitest';
import { roles } from '../../../src/api/core-kinds.ts';
import { volcano, volcanoPodGroups } from '../../../src/common/gang/volcano.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { deleteChild, simulateMpi } from '../../support/mpi-simulation.ts';
import { mpiJob, VERSIONS } from '../../support/mpi.ts';
import { expectAlways } from '../../support/seeded.ts';

const happening = fc.oneof(
  fc.record({ replicas: fc.integer({ min: 1, max: 4 }) }),
  fc.record({ suspend: fc.boolean() }),
  fc.record({ deletes: fc.nat() }),
  fc.record({ crashesAfter: fc.integer({ min: 1, max: 4 }) }),
);

function happen(world, { replicas, suspend, deletes, crashesAfter }) {
  const { sim, children } = world;
  if (crashesAfter) {
    sim.round(crashesAfter);
    sim.restart();
  } else if (deletes === undefined) {
    sim.store.patch(world.job, {
      spec: { runPolicy: { suspend }, mpiReplicaSpecs: { Worker: { replicas } } },
    });
  } else if (children.length > 0) {
    deleteChild(sim, children[deletes % children.length]);
  }
}

function settleAdmitted(world) {
  world.settle();
  const group = world.get(volcanoPodGroups, 'pi');
  if (group) world.patch(group, { status: { phase: 'Running' } });
}

test.for(VERSIONS)(
  'a %s job reaches its spec after any edits, deletions and crashes, and stays there',
  (version) => {
    const property = fc.property(fc.array(happening, { maxLength: 14 }), (happenings) => {
      const world = simulateMpi(mpiJob(version), { scheduler: volcano });
      settleAdmitted(world);
      for (const each of happenings) happen(world, each);
      settleAdmitted(world);

      const { runPolicy, mpiReplicaSpecs } = world.job.spec;
      const count = runPolicy?.suspend ? 0 : mpiReplicaSpecs.Worker.replicas;
      const workers = Array.from({ length: count }, (_, index) => `worker-${index}`);
      expect(world.podNames).toEqual(count > 0 ? ['launcher', ...workers] : []);
      expect(world.get(volcanoPodGroups, 'pi')?.spec.minMember).toBe(count > 0 ? count + 1 : undefined);
      const allowed = world.get(roles, 'pi-launcher')?.rules[1]?.resourceNames ?? [];
      expect(allowed).toEqual(version === 'v1' ? workers.map((name) => `pi-${name}`) : []);
      expect(world.states.at(-1)).toBe(count > 0 ? 'Running' : 'Suspended');
      expect(world.noise()).toEqual([]);
    });
    return expectAlways(property, 30);
  },
);

test('a failed pod is counted once, wherever the operator crashes while replacing it', () => {
  const property = fc.property(fc.array(fc.integer({ min: 1, max: 3 }), { maxLength: 4 }), (crashes) => {
    const world = simulateMpi(
      mpiJob('v1', { launcher: { restartPolicy: 'ExitCode' }, runPolicy: { backoffLimit: 3 } }),
    );
    while (!world.condition('Failed')) {
      world.finish(137, { settle: false });
      for (const crashesAfter of crashes) happen(world, { crashesAfter });
      world.settle();
      world.sim.advance(MINUTE);
    }
    expect(world.writes('create').filter((name) => name === 'pi-launcher')).toHaveLength(4);
  });
  return expectAlways(property, 12);
});
