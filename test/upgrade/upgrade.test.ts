// Every kind runs side by side under a release, which is then upgraded as docs/install.md says.
import { expect, test } from 'vitest';
import { build, RELEASES, TODAY } from './builds.ts';
import { startCluster } from './cluster.ts';
import { expectKept } from './fields.ts';
import { installation } from './installation.ts';
import { crdFields, jsonFields, metricsIn, routes, stuck } from './offer.ts';
import { gpuPoolRollout } from './scenarios/gpu-pool.ts';
import { takenOver } from './scenarios/kuberay.ts';
import { modelServingRollout } from './scenarios/model-serving.ts';
import { countMpiEvents, MPI_SCENARIOS } from './scenarios/mpi.ts';
import { RAY_SCENARIOS, sentToRay } from './scenarios/ray.ts';

const SCENARIOS = [...RAY_SCENARIOS, takenOver, ...MPI_SCENARIOS, modelServingRollout, gpuPoolRollout, stuck];
const STAGES = ['start', 'finish', 'edit'];

async function openScenarios(cluster) {
  cluster.follow();
  const worlds = await Promise.all(SCENARIOS.map(({ name, onPod }) => cluster.open(name, onPod)));
  const byName = (read) =>
    Object.fromEntries(SCENARIOS.map((each, index) => [each.name, read(worlds[index], each)]));

  return {
    objects: () => byName((world) => world.objects),
    release: () => worlds.forEach((world) => world.release()),

    /** Lets every scenario end, so that all that fail are told of. */
    async run(stage) {
      const failures = await Promise.all(
        SCENARIOS.map((scenario, index) =>
          Promise.resolve(scenario[stage]?.(worlds[index])).then(
            () => [],
            async (error) => {
              const { stdout } = await cluster.kubectl('get', 'pods,events', '-n', scenario.name);
              return [`${scenario.name}, at "${stage}": ${error.message}\n${stdout.slice(0, 4000)}`];
            },
          ),
        ),
      );
      if (failures.flat().length > 0) throw new Error(failures.flat().join('\n'));
    },

    /** A pod that was replaced twice, or a job that ran twice, is one too many here. */
    expectTotalsAfter(stage) {
      const total = (counts = {}) =>
        STAGES.slice(0, STAGES.indexOf(stage) + 1).reduce((sum, each) => sum + (counts[each] ?? 0), 0);
      expect(
        byName((world) => ({ podsMade: world.podsMade.size, sentToRay: sentToRay(world) })),
        `all that was made up to "${stage}"`,
      ).toEqual(byName((_, { pods, sent }) => ({ podsMade: total(pods), sentToRay: total(sent) })));
    },
  };
}

test.for(RELEASES)('upgrading from $version disturbs no workload', async (release) => {
  const released = await build(release);
  const cluster = await startCluster();
  const muster = await installation(cluster);

  await muster.helm('install', released);
  const scenarios = await openScenarios(cluster);
  await scenarios.run('prepare');
  await muster.roll(released);
  await Promise.all([scenarios.run('start'), cluster.open('counted-before').then(countMpiEvents)]);
  await muster.settle();
  scenarios.expectTotalsAfter('start');
  const { probes } = muster.replica;
  const before = {
    objects: scenarios.objects(),
    crds: await crdFields(cluster),
    json: await jsonFields(released, cluster),
    metrics: metricsIn(await muster.metrics()),
    routes: await routes(cluster, muster, probes),
  };

  await muster.helm('upgrade', TODAY);
  await muster.roll(TODAY);
  await muster.settle();
  expect(scenarios.objects(), "on the release's CRDs").toEqual(before.objects);
  await muster.applyCrds(TODAY);
  expectKept(before.crds, await crdFields(cluster), 'RayJob/v1.spec.entrypoint: string');
  expectKept(before.json, await jsonFields(TODAY, cluster), 'why.verdict: string');
  expectKept(before.routes, await routes(cluster, muster, probes), '/readyz');
  await muster.settle();
  expect(scenarios.objects(), "on today's CRDs").toEqual(before.objects);
  scenarios.expectTotalsAfter('start');
  const metrics = metricsIn(await muster.metrics());

  scenarios.release();
  await scenarios.run('finish');
  await muster.settle();
  scenarios.expectTotalsAfter('finish');

  const writes = cluster.audit.mark();
  await muster.roll(TODAY);
  await muster.settle();
  expect(writes(), 'writes to a settled cluster, by a new replica').toEqual([]);

  await Promise.all([scenarios.run('edit'), cluster.open('counted-after').then(countMpiEvents)]);
  await muster.settle();
  scenarios.expectTotalsAfter('edit');
  metrics.push(...metricsIn(await muster.metrics()));
  expectKept(before.metrics, metrics, 'muster_stuck_resources{reason}');
});
