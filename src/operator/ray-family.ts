import { rayClusterDefinition } from '../workloads/ray/cluster/resource.ts';
import type { Family } from './family.ts';
import { readRayConfig } from './ray-config.ts';
import { rayOptions, raySettings } from './ray-settings.ts';

export const rayFamily: Family = {
  name: 'ray',
  onByDefault: true,
  definitions: [
    // One per line.
    rayClusterDefinition,
  ],
  options: () => [
    // One per line.
    ...rayOptions(),
  ],
  overrides: ({ flags }) => readRayConfig(flags.config).flags,
  controllers(settings) {
    raySettings(settings);
    return [
      // One per line.
    ];
  },
};
