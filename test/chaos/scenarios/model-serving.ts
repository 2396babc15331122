import { pods } from '../../../src/api/core-kinds.ts';
import { modelServings } from '../../../src/workloads/model-serving/api.ts';
import { byGroup, modelServing, readyGroups, role } from '../../support/model-serving.ts';
import { hasImage, scenario } from './scenario.ts';

const GROUP_SIZE = 2;

const serves = (groups, image) => (world) =>
  world.runs(groups * GROUP_SIZE) &&
  world.runs(groups * GROUP_SIZE, hasImage(image)) &&
  world.one(modelServings).status?.availableReplicas === groups;

const scaleTo = (replicas) => (world) => world.edit(modelServings, { replicas });

export const modelServingScenario = scenario({
  name: 'ModelServing',
  kind: modelServings,
  flags: { controllers: 'modelserving' },
  // As in Kthena, a condition is written only once it has been true, and a run may never be seen in that state.
  masks: [[/,\{[^{}]*"status":"False","type":"(Progressing|UpdateInProgress)"\}/g, '']],
  imitate: () => true,
  create: (world) =>
    world.create(
      modelServing({ replicas: 1, schedulerName: 'default-scheduler', ...byGroup({ maxUnavailable: 1 }) }),
    ),
  created: serves(1, 'v1'),
  stages: [
    { name: 'scale up', act: scaleTo(2), done: serves(2, 'v1') },
    {
      name: 'roll',
      act: (world) => world.edit(modelServings, { template: { roles: [role('decode', { image: 'v2' })] } }),
      budget: (world) => readyGroups(world.all(pods), GROUP_SIZE).length === 0 && 'no group was ready',
      done: serves(2, 'v2'),
    },
    { name: 'scale down', act: scaleTo(1), done: serves(1, 'v2') },
  ],
});
