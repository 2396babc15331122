// Whether the present attempt has ended, what goes into the history, and whether the job ends or restarts with it.
import { expiryOf, isDue } from '../../../common/jobs.ts';
import { exitCodeOf } from '../../../common/pods/state.ts';
import {
  describeVerdict,
  type Ending,
  eventsOf,
  readLogOf,
  recordFailure,
  recordSuccess,
} from '../../../common/recovery/attempts.ts';
import { failure as failureAt } from '../../../common/recovery/failures.ts';
import { checkForHang, type HangCheck } from '../../../common/recovery/hang.ts';
import type { AttemptRecord, Failure, History } from '../../../common/recovery/history.ts';
import { givingUp, withRestart } from '../../../common/recovery/restart.ts';
import { earliestFailure, knownFailures, withNoted } from '../../../common/recovery/verdict.ts';
import { earliest } from '../../../lib/time.ts';
import type { Wait } from '../../../plan/cause.ts';
import type { Event } from '../../../plan/controller.ts';
import { backoffLimitOf } from '../build/v2beta1.ts';
import type { Notes } from '../controller.ts';
import { type Launcher, launcherOf, type LauncherRun, workerFailures } from '../failures.ts';
import { workerIndex } from '../names.ts';
import type { Validated } from '../observe.ts';
import { wasSuspended } from '../status.ts';
import { isElastic } from '../validate.ts';
import { RUNTIMES } from './lifecycle.ts';
import { deadlineOf, failure, type Outcome } from './outcome.ts';

/** With none of `wait`, `outcome` and `restarts`, the attempt goes on. */
export interface Review extends Pick<HangCheck, 'silence' | 'wakeAt'> {
  history: History;
  /** The attempt has ended, and nothing may change until it is recorded. */
  wait?: Wait;
  outcome?: Outcome;
  restarts?: boolean;
  events?: Event[];
}

function isPastDeadline(observed: Validated): boolean {
  const { spec, status } = observed.launcherJob ?? {};
  const ofLauncher = expiryOf(status?.startTime, spec?.activeDeadlineSeconds);
  const hasExpired = status?.conditions?.some(({ reason }) => reason === 'DeadlineExceeded');
  return hasExpired || isDue(deadlineOf(observed) ?? ofLauncher, observed.seen.now);
}

function hangOf(
  { recovery, seen }: Validated,
  { run, isRunning }: Launcher,
  notes: Notes | undefined,
): HangCheck {
  const { pod, id } = run;
  if (!recovery.hangTimeout || !pod || !isRunning) return {};
  const endpoint = { pod, container: pod.spec.containers[0]?.name ?? '' };
  const output = { pod, run: id, read: (probe: { every: number }) => seen.log?.({ endpoint, ...probe }) };
  return checkForHang(output, recovery.hangTimeout, notes?.silence, seen.now);
}

/** Why a failed attempt is the last, by the same rules as where Kubernetes makes the restarts. */
function lastOutcome(
  observed: Validated,
  { failures }: History,
  { verdict }: AttemptRecord,
): Outcome | undefined {
  const { version, policy, roles, allPods } = observed;
  const pod = allPods.find(({ metadata }) => metadata.name === verdict?.pod);
  const isOwnExit = pod !== undefined && verdict?.blame !== 'infrastructure' && exitCodeOf(pod) !== undefined;
  const role = isOwnExit && workerIndex(observed, pod) !== undefined ? 'worker' : 'launcher';
  const { restartPolicy } = roles[role];
  const why = verdict ? describeVerdict(verdict) : 'the launcher failed';
  const reasonOr = (usual: string) => (verdict?.reason === 'Hung' ? 'Hung' : usual);
  const isPermanent = restartPolicy === 'ExitCode' && isOwnExit && (exitCodeOf(pod) ?? 0) < 128;
  if (version === 'v1' && (restartPolicy === 'Never' || isPermanent))
    return failure(why, reasonOr('MPIJobFailed'));
  const limit = version === 'v1' ? (policy.backoffLimit ?? Infinity) : backoffLimitOf(observed);
  if (failures <= limit) return undefined;
  const reason = reasonOr(version === 'v1' ? 'MPIJobFailed' : 'BackoffLimitExceeded');
  return failure(`${why}, and backoffLimit allows no more than ${limit} retries`, reason);
}

function runFor({ recovery, seen }: Validated, { id, pod, startedAt }: LauncherRun) {
  return { id, startedAt, output: readLogOf(pod, recovery.logLines, seen) };
}

/** `then` says what follows once the attempt is in the history. */
function once(
  observed: Validated,
  history: History,
  ending: Ending,
  then: (history: History, attempt: AttemptRecord) => Partial<Review>,
): Review {
  if (!ending.attempt) return { history, wait: ending.wait };
  const events =
    ending.history === history ? [] : eventsOf(observed.recovery, ending.history, ending.attempt);
  return { history: ending.history, events, ...then(ending.history, ending.attempt) };
}

function reviewAttempt(observed: Validated, outcome: Outcome | undefined, notes: Notes | undefined): Review {
  const { allPods, recovery, seen } = observed;
  const launcher = launcherOf(observed);
  const { run, earlier } = launcher;
  const ofWorkers = workerFailures(observed, launcher);
  const history = withNoted(recovery.history, ofWorkers, seen.now);
  const others = knownFailures(history, ofWorkers);
  const isRecorded = ({ id }: LauncherRun) => history.attempts.some((attempt) => attempt.id === id);
  const record = (ended: LauncherRun, own: Failure, counts: boolean) => {
    const within = { ...recovery, history, hasBudgetLeft: recovery.hasBudgetLeft && !counts };
    return recordFailure(within, { ...runFor(observed, ended), own, others, pods: allPods }, seen);
  };

  // Where Muster makes no restart itself, a failed run only goes into the history.
  const unrecorded = [earlier, !recovery.isOn && !outcome ? run : undefined].find(
    (each) => each?.failure && !isRecorded(each),
  );
  if (unrecorded?.failure)
    return once(observed, history, record(unrecorded, unrecorded.failure, true), () => ({}));

  // An elastic job goes on without a worker.
  const shown = run.failure ?? (outcome || !isElastic(observed) ? earliestFailure(ofWorkers) : undefined);
  const { hang, ...watching } = shown || outcome ? {} : hangOf(observed, launcher, notes);
  const own = shown ?? hang;
  if (own && recovery.isOn) {
    const ended = run.pod || run.failure ? run : { id: `${own.pod}/${own.at}` };
    const review = once(observed, history, record(ended, own, false), (after, attempt) => {
      const last = attempt.outcome === 'failed' ? lastOutcome(observed, after, attempt) : undefined;
      return last ? { outcome: last } : { history: withRestart(after, allPods), restarts: true };
    });
    return { ...review, silence: watching.silence };
  }
  if (!outcome) return { history, ...watching };
  const { reason, message } = outcome;
  const unexplained = failureAt(undefined, { blame: 'unclear', reason, message, at: seen.now });
  return once(observed, history, record(run, own ?? unexplained, true), () => ({ outcome }));
}

export function review(observed: Validated, notes: Notes | undefined): Review {
  const { job, version, policy, allPods, leftOver, attempt, recovery, seen } = observed;
  const { history } = recovery;
  const isSuspended = policy.suspend || wasSuspended(job.status);
  const stuck = isSuspended || isElastic(observed) ? {} : givingUp(job, [...allPods, ...leftOver], seen.now);
  const outcome =
    RUNTIMES[version].outcome(observed) ??
    (stuck.why ? failure(stuck.why, 'PodStuckTerminating') : undefined);
  const run = () => runFor(observed, launcherOf(observed).run);

  if (outcome?.type === 'Succeeded')
    return once(observed, history, recordSuccess(recovery, run(), seen.now), () => ({ outcome }));
  if (outcome && (isSuspended || isPastDeadline(observed))) {
    const { message, reason } = outcome;
    const own = failureAt(undefined, { blame: 'application', reason, message, at: seen.now });
    return once(observed, history, recordFailure(recovery, { ...run(), own, others: [] }, seen), () => ({
      outcome,
    }));
  }
  if (isSuspended) return { history: history.noted ? { ...history, noted: undefined } : history };
  // The launcher's Job is about to say so.
  if (attempt.succeeded || isPastDeadline(observed)) return { history };
  const reviewed = reviewAttempt(observed, outcome, notes);
  return { ...reviewed, wakeAt: earliest(reviewed.wakeAt, stuck.wakeAt) };
}
