import type { Family } from '../../common/family.ts';
import { gangOptions, gangSchedulerFor } from '../../common/gang/flags.ts';
import { rayJobControllers, rayJobOptions } from '../../operator/ray-job-settings.ts';
import { rayClusterController } from './cluster/controller.ts';
import { rayClusterDefinition } from './cluster/resource.ts';
import { readRayConfig } from './config-file.ts';
import { rayCronJobDefinition } from './cron-job/schema.ts';
import { envSwitch, rayOptions, raySettings } from './flags.ts';
import { rayJobDefinition } from './job/schema.ts';
import { rayServiceController } from './service/controller.ts';
import { rayServiceDefinition } from './service/resource.ts';

export const rayFamily: Family = {
  name: 'ray',
  onByDefault: true,
  definitions: [rayClusterDefinition, rayJobDefinition, rayCronJobDefinition, rayServiceDefinition],
  options: () => [...rayOptions(), ...rayJobOptions(), ...gangOptions()],
  overrides: ({ flags }) => readRayConfig(flags.config).flags,
  async controllers(settings) {
    const ray = raySettings(settings);
    const scheduler = await gangSchedulerFor('ray', settings);
    return [
      rayClusterController(ray, scheduler),
      ...rayJobControllers(settings, ray, scheduler),
      rayServiceController({ ...ray, zeroDowntime: envSwitch(settings, 'ENABLE_ZERO_DOWNTIME', true) }),
    ];
  },
};
