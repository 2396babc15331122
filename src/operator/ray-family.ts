import { rayClusterDefinition } from '../workloads/ray/cluster/resource.ts';
import { rayCronJobDefinition } from '../workloads/ray/cron-job/schema.ts';
import { rayJobDefinition } from '../workloads/ray/job/schema.ts';
import type { Family } from './family.ts';
import { readRayConfig } from './ray-config.ts';
import { rayJobControllers, rayJobOptions } from './ray-job-settings.ts';
import { rayOptions, raySettings } from './ray-settings.ts';

export const rayFamily: Family = {
  name: 'ray',
  onByDefault: true,
  definitions: [
    // One per line.
    rayClusterDefinition,
    rayJobDefinition,
    rayCronJobDefinition,
  ],
  options: () => [
    // One per line.
    ...rayOptions(),
    ...rayJobOptions(),
  ],
  overrides: ({ flags }) => readRayConfig(flags.config).flags,
  async controllers(settings) {
    raySettings(settings);
    return [
      // One per line.
      ...(await rayJobControllers(settings)),
    ];
  },
};
