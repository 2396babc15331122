import type { GangScheduler } from '../../../common/gang/scheduler.ts';
import type { RaySettings } from '../settings.ts';

export interface RayJobSettings extends RaySettings {
  scheduler: GangScheduler;
  /** Milliseconds that a submitter may outlive its Ray job. */
  submitterGrace: number;
  /** Milliseconds for which Ray may fail to answer, or refuse a submission. */
  statusCheckTimeout: number;
  /** `shutdownAfterJobFinishes` deletes the RayJob itself. */
  deletesJobOnShutdown: boolean;
  /** For jobs whose annotation does not say. */
  expandsInSubmitter: boolean;
}
