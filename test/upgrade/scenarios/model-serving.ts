import { byGroup, modelServing, role } from '../../support/model-serving.ts';
import { until } from '../cluster.ts';
import { hasImage, HELD, type Scenario, startHeld } from './scenario.ts';

const untilServing = (world, image) =>
  until(() => {
    const { updatedReplicas, availableReplicas } = world.one('ModelServing').status;
    return (
      world.runs(6) && world.runs(6, hasImage(image)) && updatedReplicas === 3 && availableReplicas === 3
    );
  });

/** The swap comes while the first of three groups is starting on the new revision. */
export const modelServingRollout: Scenario = {
  name: 'modelserving-rolling',
  onPod: startHeld,
  async start(world) {
    await world.create(
      modelServing({ replicas: 3, schedulerName: 'default-scheduler', ...byGroup({ maxUnavailable: 1 }) }),
    );
    await untilServing(world, 'v1');
    const decode = role('decode', { image: 'v2' });
    decode.entryTemplate.metadata = HELD;
    await world.edit('ModelServing', { template: { roles: [decode] } });
    await until(() => world.runs(4, hasImage('v1')) && world.all('Pod').filter(hasImage('v2')).length === 2);
  },
  finish: (world) => untilServing(world, 'v2'),
  async edit(world) {
    await world.edit('ModelServing', { template: { roles: [role('decode', { image: 'v3' })] } });
    await untilServing(world, 'v3');
  },
  pods: { start: 8, finish: 4, edit: 6 },
};
