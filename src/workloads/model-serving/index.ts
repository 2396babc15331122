import type { Family } from '../../common/family.ts';
import { knownSchedulers } from '../../operator/plugins.ts';
import { modelServingController } from './controller.ts';
import { modelServingDefinition } from './schema.ts';

export const modelServingFamily: Family = {
  name: 'modelserving',
  onByDefault: true,
  definitions: [modelServingDefinition],
  controllers: async (settings) => [modelServingController(await knownSchedulers(settings))],
};
