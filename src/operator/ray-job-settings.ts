import type { Option } from 'commander';
import type { Settings } from '../common/family.ts';
import type { GangScheduler } from '../common/gang/scheduler.ts';
import { SECOND } from '../lib/time.ts';
import { UserError } from '../lib/user-error.ts';
import type { Controller } from '../plan/controller.ts';
import { rayCronJobController } from '../workloads/ray/cron-job/controller.ts';
import { envSwitch } from '../workloads/ray/flags.ts';
import { rayJobController } from '../workloads/ray/job/controller.ts';
import type { RayJobSettings } from '../workloads/ray/job/settings.ts';
import type { RaySettings } from '../workloads/ray/settings.ts';
import { booleanOption } from './options.ts';

const DEFAULT_PATIENCE = 300 * SECOND;

export function rayJobOptions(): Option[] {
  return [
    booleanOption(
      '--expand-in-submitter',
      "let the submitter's shell expand every RayJob's entrypoint and runtime env, as KubeRay's does",
    ),
  ];
}

function envSeconds({ env }: Settings, name: string): number {
  const text = env[name];
  if (!text) return DEFAULT_PATIENCE;
  if (!/^\d{1,9}$/.test(text)) throw new UserError(`${name}: "${text}" is not a whole number of seconds`);
  return Number(text) * SECOND;
}

/** RayJob's controller, and RayCronJob's unless its gate is off. */
export function rayJobControllers(given: Settings, ray: RaySettings, scheduler: GangScheduler): Controller[] {
  const { expandInSubmitter, deleteRayJobAfterJobFinishes } = given.flags;
  const settings: RayJobSettings = {
    ...ray,
    scheduler,
    submitterGrace: envSeconds(given, 'RAYJOB_DEPLOYMENT_STATUS_TRANSITION_GRACE_PERIOD_SECONDS'),
    statusCheckTimeout: envSeconds(given, 'RAYJOB_STATUS_CHECK_TIMEOUT_SECONDS'),
    deletesJobOnShutdown:
      deleteRayJobAfterJobFinishes === true || envSwitch(given, 'DELETE_RAYJOB_CR_AFTER_JOB_FINISHES', false),
    expandsInSubmitter: expandInSubmitter === true,
  };
  // Asking Intl for the zone loads its data, which an operator without a RayCronJob never needs.
  const timeZone = () => new Intl.DateTimeFormat().resolvedOptions().timeZone || 'UTC';
  const cron = settings.gates.RayCronJob ? [rayCronJobController({ ...settings, timeZone })] : [];
  return [rayJobController(settings), ...cron];
}
