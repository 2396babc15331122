import type { Family } from '../../common/family.ts';
import { GANG_FLAGS, gangSchedulerFor } from '../../common/gang/flags.ts';
import { rayClusterController } from './cluster/controller.ts';
import { rayClusterDefinition } from './cluster/resource.ts';
import { readRayConfig } from './config-file.ts';
import { rayCronJobDefinition } from './cron-job/api.ts';
import { rayCronJobController } from './cron-job/controller.ts';
import { envSwitch, RAY_FLAGS, rayJobSettings, raySettings } from './flags.ts';
import { rayJobDefinition } from './job/api.ts';
import { rayJobController } from './job/controller.ts';
import { rayServiceController } from './service/controller.ts';
import { rayServiceDefinition } from './service/resource.ts';

// Asking Intl for the zone loads its data, which an operator without a RayCronJob never needs.
const timeZone = () => new Intl.DateTimeFormat().resolvedOptions().timeZone || 'UTC';

export const rayFamily: Family = {
  name: 'ray',
  onByDefault: true,
  definitions: [rayClusterDefinition, rayJobDefinition, rayCronJobDefinition, rayServiceDefinition],
  predecessors: [{ name: 'KubeRay', lease: 'ray-operator-leader' }],
  flags: [...RAY_FLAGS, ...GANG_FLAGS],
  overrides: (settings) => readRayConfig(settings).flags,
  controllers(settings) {
    const ray = raySettings(settings);
    const scheduler = gangSchedulerFor('ray', settings);
    const job = rayJobSettings(settings, ray, scheduler);
    return [
      rayClusterController(ray, scheduler),
      rayJobController(job),
      ...(ray.gates.RayCronJob ? [rayCronJobController({ ...job, timeZone })] : []),
      rayServiceController({ ...ray, zeroDowntime: envSwitch(settings, 'ENABLE_ZERO_DOWNTIME', true) }),
    ];
  },
};
