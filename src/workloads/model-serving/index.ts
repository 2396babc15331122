import type { Family } from '../../common/family.ts';
import { knownSchedulers } from '../../common/gang/flags.ts';
import { modelServingDefinition } from './api.ts';
import { modelServingController } from './controller.ts';
import { servingDrainRules } from './drain.ts';

export const modelServingFamily: Family = {
  name: 'modelserving',
  onByDefault: true,
  definitions: [modelServingDefinition],
  predecessors: [{ name: 'Kthena', toStop: 'run it with --controllers=*,-modelserving' }],
  drainRules: [servingDrainRules],
  controllers: (settings) => [modelServingController(knownSchedulers(settings))],
};
