import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { conditionOf, rayCluster, rayTemplate, workerGroup } from '../../support/ray-cluster.ts';
import { rayCronJob, rayJob, raySimulation } from '../../support/ray-job.ts';
import { rayService } from '../../support/ray-service.ts';
import { settling } from '../../support/settling.ts';

/** The store keeps every field, as a newer CRD would. */
async function applied(manifest) {
  const sim = await raySimulation({ healthyAnswers: true });
  const made = sim.apply(manifest);
  sim.settle();
  return {
    ...settling(sim),
    sim,
    made,
    condition: () => conditionOf(sim.store.find(made), 'UnsupportedFields'),
    warnings: () =>
      sim.events.filter(
        ({ reason, about }) => reason === 'UnsupportedFields' && about.startsWith(`${made.kind}/`),
      ),
  };
}

test.for([rayCluster, rayService, rayCronJob].map((make) => make({ futureOptions: { on: true } })))(
  'a $kind reports a field that Muster does not know, once, until it is removed',
  async (manifest) => {
    const world = await applied(manifest);
    expect(world.condition()).toMatchObject({
      status: 'True',
      message: expect.stringMatching(/: spec.futureOptions$/),
    });
    expect([world.writesAfterRestart(), world.warnings().length]).toEqual([[], 1]);
    world.patch(world.made, { spec: { futureOptions: null } });
    expect(world.condition()).toBeUndefined();
  },
);

test('a RayJob warns of one, and runs', async () => {
  const { sim, made, warnings } = await applied(rayJob({ futureLimit: 3 }));
  expect(warnings()).toMatchObject([
    { type: 'Warning', message: expect.stringContaining('spec.futureLimit') },
  ]);
  expect(sim.store.find(made).status.jobDeploymentStatus).toBe('Running');
});

test("nested fields and a standby head count, and empty ones and a pod's own do not", async () => {
  const { sim, condition } = await applied(
    rayCluster({
      futureSwitch: false,
      head: { template: rayTemplate({}, { futurePodField: 1 }) },
      groups: [
        workerGroup('small', 1, {
          futureList: [],
          scaleStrategy: { order: 'Oldest', scaleGate: [{ type: 'a/b' }] },
        }),
      ],
      gcsFaultToleranceOptions: { redisAddress: 'redis', activePassiveHeadOptions: { enabled: true } },
    }),
  );
  expect(condition().message.split(': ')[1].split(', ').toSorted()).toEqual([
    'spec.gcsFaultToleranceOptions.activePassiveHeadOptions.enabled',
    'spec.workerGroupSpecs[0].scaleStrategy.order',
  ]);
  expect(sim.store.list(pods)[0].spec.futurePodField).toBe(1);
});
