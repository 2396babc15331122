import { annotationOf } from '../../../api/objects.ts';
import { TAKEN_OVER_AT } from '../../../common/takeover.ts';
import { stuck } from '../../../plan/cause.ts';
import { howItEnded } from '../causes.ts';
import { hasFailed } from '../members.ts';
import { storedLedger } from '../retries.ts';
import type { MpiPlan, Run } from '../runtime.ts';
import { holds } from '../status.ts';
import { pinnedVersion } from '../version.ts';

/**
 * training-operator leaves a job Restarting for ever, maybe for months. To apply ExitCode to it unasked would run its
 * work again or delete its pods, so that waits for the next edit.
 */
export function hold(run: Run): MpiPlan | undefined {
  const { members } = run;
  const { resource } = run.job;
  if (pinnedVersion(resource) || storedLedger(run).count > 0 || !holds(resource.status, 'Restarting'))
    return undefined;
  const failed = [...members.launchers, ...members.workers.values()].find(hasFailed);
  const generation = String(resource.metadata.generation);
  if (!failed || (annotationOf(resource, TAKEN_OVER_AT) ?? generation) !== generation) return undefined;
  const next = 'Edit the spec to have the ExitCode policy applied, or delete the pod to have it replaced.';
  return {
    commit: { annotations: { [TAKEN_OVER_AT]: generation } },
    cause: stuck(
      'RestartOnHold',
      `${howItEnded(failed)} before Muster took the job over; it is left so until the spec is edited`,
      { next },
    ),
  };
}
