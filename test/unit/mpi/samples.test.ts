import { expect, test } from 'vitest';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { hideMpiDifferences } from '../../support/mpi.ts';
import { expectRecorded } from '../../support/recorded.ts';
import { describeWithUpstream, upstreamSamples } from '../../support/upstream.ts';

describeWithUpstream("the MPI operators' samples", () => {
  const samples = ['training-operator', 'mpi-operator'].flatMap((folder) => upstreamSamples(folder));

  test.for(samples)('$name gets the children that upstream makes', ({ manifests: [manifest], recorded }) => {
    const world = simulateMpi(manifest);
    expect(world.states).toEqual(['Created', 'Running']);
    expectRecorded(world.children, recorded, { deliberate: hideMpiDifferences });
  });
});
