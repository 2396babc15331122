import { rayClusterController } from '../workloads/ray/cluster/controller.ts';
import { rayClusterDefinition } from '../workloads/ray/cluster/resource.ts';
import { rayCronJobDefinition } from '../workloads/ray/cron-job/schema.ts';
import { rayJobDefinition } from '../workloads/ray/job/schema.ts';
import { rayServiceController } from '../workloads/ray/service/controller.ts';
import { rayServiceDefinition } from '../workloads/ray/service/resource.ts';
import type { Family } from './family.ts';
import { gangOptions, gangSchedulerFor } from './gang-choice.ts';
import { readRayConfig } from './ray-config.ts';
import { rayJobControllers, rayJobOptions } from './ray-job-settings.ts';
import { envSwitch, rayOptions, raySettings } from './ray-settings.ts';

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
