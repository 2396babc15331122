import { modelServingController } from '../workloads/model-serving/controller.ts';
import { modelServingDefinition } from '../workloads/model-serving/schema.ts';
import type { Family } from './family.ts';
import { knownSchedulers } from './gang-plugins.ts';

export const modelServingFamily: Family = {
  name: 'modelserving',
  onByDefault: true,
  definitions: [modelServingDefinition],
  controllers: async (settings) => [modelServingController(await knownSchedulers(settings))],
};
