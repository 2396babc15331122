import fc from 'fast-check';
import { expect, test } from 'vitest';
import { services } from '../../../src/api/core-kinds.ts';
import { MINUTE, SECOND } from '../../../src/lib/time.ts';
import {
  incrementalService,
  rayService,
  serveConfig,
  simulateService,
  useImage,
} from '../../support/ray-service.ts';
import { expectAlways } from '../../support/seeded.ts';
import {
  expectOneHeadEach,
  expectQuiet,
  plantStranger,
  POD_MISHAPS,
  storiesOf,
  tell,
} from '../../support/stories.ts';

const edit = (change) => (world, n) => world.edit((spec) => change(spec, n), { settle: false });
const upgrade = edit((spec, n) => useImage(`ray:${n}`, n === 0 ? 'broken:app' : `model:v${n}`)(spec));

const MISHAPS = {
  ...POD_MISHAPS,
  upgrade,
  upgradeToo: upgrade,
  reconfigure: edit((spec, n) => (spec.serveConfigV2 = n === 0 ? '[' : serveConfig(`model:c${n}`))),
  bound: edit((spec, n) => (spec.rayClusterConfig.workerGroupSpecs[0].maxReplicas = n + 1)),
  suspend: edit((spec, n) => (spec.suspend = n === 0)),
  wait: ({ sim }, n) => (sim.now += n * 15 * SECOND),
  loseCluster({ sim, clusters, cluster }, n) {
    if (clusters[n]) sim.store.delete(cluster(clusters[n]));
  },
  dashboard({ clusters, serve }, n) {
    const dashboard = serve(clusters.at(-1));
    if (dashboard) dashboard.failure = n < 2 ? 503 : undefined;
  },
};

const receivers = ({ selected, weights }) => [
  selected,
  ...Object.keys(weights).filter((name) => weights[name] > 0),
];

test.for([
  ['at once', (spec) => rayService(spec)],
  ['in steps', (spec) => incrementalService({ stepSizePercent: 50 }, spec)],
])(
  'upgrading %s, a service never deletes the cluster that has its requests, and ends on its last spec',
  ([, manifestWith]) => {
    const property = fc.property(fc.constantFrom(0, 60), storiesOf(MISHAPS), (delay, story) => {
      const world = simulateService(manifestWith({ rayClusterDeletionDelaySeconds: delay }));
      const expectUnharmed = plantStranger(world.sim, world.sim.store.list(services)[0]);
      tell(story, MISHAPS, world, (action) => {
        expectOneHeadEach(world.sim);
        const isSuspending = world.service.spec.suspend || world.condition('Suspending')?.status === 'True';
        if (action?.type !== 'delete' || action.target.kind !== 'RayCluster' || isSuspending) return;
        expect(receivers(world)).not.toContain(action.target.metadata.name);
      });

      for (const cluster of world.clusters) Object.assign(world.serve(cluster) ?? {}, { failure: undefined });
      world.edit((spec) => {
        useImage('ray:2', 'model:last')(spec);
        spec.suspend = false;
      });
      world.sim.advance(20 * MINUTE);

      const { active, clusters, status, cause } = world;
      expect([clusters, status.serviceStatus, cause]).toEqual([[active], 'Running', undefined]);
      expect(receivers(world).filter(Boolean)).toEqual([active]);
      expect(world.head(active).spec.containers[0].image).toBe('ray:2');
      expect(world.serve(active).config.applications[0].import_path).toBe('model:last');
      expectQuiet(world.sim);
      expectUnharmed();
    });
    return expectAlways(property, 20);
  },
);
