// A restart that Muster makes: every pod of the last attempt goes before any of the next is created. The gang stays.
import { jobs, pods } from '../../../api/core-kinds.ts';
import { controllerOf, isOwnedBy, type Pod } from '../../../api/objects.ts';
import { delayAfter } from '../../../common/crash-backoff.ts';
import { hasTimedOut } from '../../../common/gang/yunikorn.ts';
import { isFinished } from '../../../common/pods/state.ts';
import { describeAttempt } from '../../../common/recovery/attempts.ts';
import { type History, historyAnnotation } from '../../../common/recovery/history.ts';
import {
  forcedDeletions,
  givingUp,
  isOfStoppedAttempt,
  recovering,
  untilStopped,
} from '../../../common/recovery/restart.ts';
import { earliest, parseTimestamp } from '../../../lib/time.ts';
import { remove } from '../../../plan/actions.ts';
import { waiting } from '../../../plan/cause.ts';
import { ATTEMPT } from '../attempt.ts';
import type { MpiPlan } from '../controller.ts';
import { LABELS, launcherName } from '../names.ts';
import type { Validated } from '../observe.ts';
import type { StatusBuilder } from '../status.ts';
import { deletePods, planEnded } from './lifecycle.ts';
import { deadlineOf, failure, pastDeadline, recordOutcome } from './outcome.ts';
import { BACKOFF, copyState } from './retries.ts';

/** So that the pods and the Job that are about to be deleted are not taken for lost. */
const notStarted = ({ job }: Validated) =>
  ATTEMPT.write({ job: job.metadata.uid, workers: 0, launched: false });

/** Finished ones too, since a gang scheduler counts them as placed. */
function stoppedPods(observed: Validated, history: History): Pod[] {
  const { name, owner, seen } = observed;
  const isOurs = (pod: Pod) => {
    const controller = controllerOf(pod);
    return (
      isOwnedBy(pod, owner) || (controller?.kind === jobs.kind && controller.name === launcherName(observed))
    );
  };
  return seen
    .list(pods, { label: LABELS.job, value: name })
    .filter((pod) => isOurs(pod) && isOfStoppedAttempt(pod, history));
}

/** A failed attempt's pods keep their nodes through the back-off. A disruption has none. */
function restartsAt({ attempts, failures }: History): number {
  const last = attempts.at(-1);
  const delay = last?.outcome === 'failed' ? delayAfter(failures - 1, BACKOFF) : 0;
  return (parseTimestamp(last?.endedAt) ?? 0) + delay;
}

/** Undefined once nothing is left of the attempts that `history` marks as stopped. */
export function planRestart(
  observed: Validated,
  status: StatusBuilder,
  history: History,
): MpiPlan | undefined {
  const { job, owner, policy, launcherJob, seen } = observed;
  const last = history.attempts.at(-1);
  if (history.stopped === undefined || !last) return undefined;
  const leaving = stoppedPods(observed, history);
  const oldJob = launcherJob && isOfStoppedAttempt(launcherJob.spec?.template ?? {}, history) && launcherJob;
  const isNew = history.stopped !== observed.recovery.history.stopped;
  if (leaving.length === 0 && !oldJob && !isNew) return undefined;

  const stuck = givingUp(job, leaving, seen.now);
  const outcome = pastDeadline(observed) ?? (stuck.why && failure(stuck.why, 'PodStuckTerminating'));
  const annotations = {
    ...historyAnnotation(history),
    ...notStarted(observed),
  };
  if (outcome) {
    recordOutcome(observed, status, outcome);
    return status.addTo({ commit: { annotations } }, planEnded(observed, status));
  }
  status.set('Restarting', true, 'MPIJobRestarting', describeAttempt(last));
  const stored = { commit: { annotations }, steps: [copyState(observed, annotations)] };
  const deadline = deadlineOf(observed);
  if (seen.now < restartsAt(history) && !policy.suspend) {
    const cause = recovering(history, 'waiting a little before the next');
    return status.addTo(stored, { cause, wakeAt: earliest(restartsAt(history), deadline) });
  }

  const own = leaving.filter((pod) => isOwnedBy(pod, owner));
  // Garbage collection would get to these, but later.
  const ofJob = leaving.filter((pod) => !isOwnedBy(pod, owner));
  const forced = forcedDeletions(job, ofJob, seen.now);
  const removals = ofJob.map((pod) => remove(pods, pod, { owner: controllerOf(pod) }));
  const { cause, wakeAt } = untilStopped(
    history,
    leaving.filter((pod) => !isFinished(pod)),
    seen.now,
  );
  return status.addTo(stored, {
    steps: [
      oldJob ? [remove(jobs, oldJob)] : [],
      [...removals, ...deletePods(observed, own)],
      forced.actions,
    ],
    cause,
    wakeAt: earliest(wakeAt, forced.wakeAt, stuck.wakeAt, deadline),
  });
}

/** A scheduler may fail the unstarted pods of a gang that found no room. They queue again, and no attempt is counted. */
export function planQueueAgain(observed: Validated): MpiPlan | undefined {
  const { owner, allPods, launcherJob } = observed;
  const timedOut = allPods.filter(hasTimedOut);
  if (timedOut.length === 0) return undefined;
  const annotations = notStarted(observed);
  const own = timedOut.filter((pod) => isOwnedBy(pod, owner));
  return {
    commit: { annotations },
    steps: [
      copyState(observed, annotations),
      launcherJob ? [remove(jobs, launcherJob)] : [],
      deletePods(observed, own),
    ],
    cause: waiting(
      'GangPending',
      'the scheduler gave up waiting for room for the gang, so its pods are created again',
    ),
  };
}
