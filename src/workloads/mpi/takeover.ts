import { howItEnded } from '../../common/pods/diagnosis.ts';
import { hasFailed } from '../../common/pods/state.ts';
import { annotatedTakeover, TAKEN_OVER_AT } from '../../common/takeover.ts';
import { stuck } from '../../plan/cause.ts';
import type { MpiPlan } from './controller.ts';
import { pinnedVersion, type Validated } from './observe.ts';
import { deadlineOf, pastDeadline } from './plan/outcome.ts';
import { storedRetries } from './plan/retries.ts';
import { hasCondition } from './status.ts';

/**
 * training-operator leaves a v1 job Restarting for ever, maybe for months. To apply ExitCode to it unasked would run
 * its work again or delete its pods, so that waits for the next edit, or for the deadline.
 */
export function planHold(observed: Validated): MpiPlan | undefined {
  const { job, version, launchers, workers } = observed;
  if (version !== 'v1' || !hasCondition(job.status, 'Restarting') || pastDeadline(observed)) return undefined;
  const hasActed = pinnedVersion(job) !== undefined || storedRetries(observed).count > 0;
  const takeover = hasActed ? undefined : annotatedTakeover(job, true);
  const failed = [...launchers, ...workers].find(hasFailed);
  if (!failed || !takeover?.isHeld) return undefined;
  const message = `${howItEnded(failed)} before Muster took the job over; it is left so until the spec is edited`;
  const next = 'Edit the spec to have the ExitCode policy applied, or delete the pod to have it replaced.';
  return {
    commit: { annotations: { [TAKEN_OVER_AT]: takeover.at } },
    cause: stuck('RestartOnHold', message, { next }),
    wakeAt: deadlineOf(observed),
  };
}
