import type { Family } from '../../common/family.ts';
import { knownSchedulers } from '../../common/gang/flags.ts';
import { withBadNodes } from '../../common/recovery/bad-nodes.ts';
import { recoverySettings } from '../../common/recovery/settings.ts';
import { modelServingDefinition } from './api.ts';
import { modelServingController } from './controller.ts';
import { servingDrainRules } from './drain.ts';

export const modelServingFamily: Family = {
  name: 'modelserving',
  onByDefault: true,
  definitions: [modelServingDefinition],
  predecessors: [{ name: 'Kthena', toStop: 'run it with --controllers=*,-modelserving' }],
  drainRules: [servingDrainRules],
  controllers: (settings) => [
    withBadNodes(modelServingController(knownSchedulers(settings)), recoverySettings(settings)),
  ],
};
