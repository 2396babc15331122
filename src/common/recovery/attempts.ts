// The end of an attempt: its verdict and logs go into the history, and the budget decides whether it counts.
import type { Metadata, Pod } from '../../api/objects.ts';
import { SECOND, timestamp } from '../../lib/time.ts';
import { listSome, type Wait, waiting } from '../../plan/cause.ts';
import { type Event, warningEvent } from '../../plan/controller.ts';
import type { Seen } from '../../plan/seen.ts';
import { containerStatuses, containerStatusOf, latestExit, nodeDeadSince } from '../pods/state.ts';
import { DEAD_NODE_MARKED_WITHIN } from './failures.ts';
import { type AttemptRecord, type Failure, type History, type Verdict, withAttempt } from './history.ts';
import { disruptionBudget, HANG_TIMEOUT, type RecoverySettings, settingOf } from './settings.ts';
import { silentNodes, verdictOn } from './verdict.ts';

/** A worker's kubelet may report its end this much later than the launcher's does. */
const REPORTED_WITHIN = 3 * SECOND;
const SILENT_NODE_AWAITED = DEAD_NODE_MARKED_WITHIN + 15 * SECOND;
/** With two logs for each of three attempts, a history stays under a fifth of what a resource's annotations may hold. */
const LONGEST_LOG = 4096;

/** What one pass knows of a job's recovery. */
export interface Recovery {
  history: History;
  /** The job has a disruption budget or a hang timeout, or has been restarted under one. */
  isOn: boolean;
  budget: number;
  hasBudgetLeft: boolean;
  hangTimeout: number | undefined;
  logLines: number;
}

export function recoveryOf(
  job: { metadata: Metadata },
  history: History,
  settings: RecoverySettings,
): Recovery {
  const budget = disruptionBudget(job, settings.disruptionRetries);
  const hangTimeout = settingOf(job, HANG_TIMEOUT);
  const isOn = budget > 0 || hangTimeout !== undefined || history.stopped !== undefined;
  const hasBudgetLeft = history.disruptions < budget;
  return { history, isOn, budget, hasBudgetLeft, hangTimeout, logLines: settings.logLines };
}

/** None, one, or undefined while it is being read. */
export type LogRead = NonNullable<AttemptRecord['logs']> | undefined;

export function logEnd(pod: Pod, container: string, text: string): LogRead {
  const end = text.length > LONGEST_LOG ? `…${text.slice(-LONGEST_LOG)}` : text;
  return end ? [{ pod: pod.metadata.name, container, text: end }] : [];
}

/** Of the container that failed, or else of `main` or the first. A log that cannot be read is left out. */
export function readLogOf(pod: Pod | undefined, lines: number, seen: Seen, main?: string): LogRead {
  if (!pod || !seen.log || lines === 0 || nodeDeadSince(pod)) return [];
  const named = containerStatusOf(pod, main) ?? containerStatusOf(pod);
  const failed = [named, ...containerStatuses(pod)].find((each) => each?.state?.terminated?.exitCode);
  const status = failed ?? named;
  const exit = latestExit(status);
  if (!status || (!exit && !status.state?.running)) return [];
  const end = {
    lines,
    previous: exit !== undefined && !status.state?.terminated,
    hasFailed: Boolean(exit?.exitCode),
  };
  const answer = seen.log({ endpoint: { pod, container: status.name }, end, every: 10 * SECOND });
  return answer && logEnd(pod, status.name, answer.ok ? answer.value : '');
}

interface Run {
  /** The same in every pass that sees this run end. */
  id: string;
  /** The API server gives null for a container that never started. */
  startedAt: string | null | undefined;
  /** Of the job's own output. */
  output: LogRead;
}

export interface FailedRun extends Run {
  own: Failure;
  others: readonly Failure[];
  /** The attempt's pods. Omitted where no pod can be to blame, as for a deadline. */
  pods?: readonly Pod[];
}

/** Either the attempt is recorded, or the pass must wait and change nothing. */
export type Ending = { wait: Wait; attempt?: undefined } | { history: History; attempt: AttemptRecord };

const READING_LOGS = {
  wait: { cause: waiting('AttemptEnded', 'the attempt has ended; keeping the end of its log') },
};

function recorded(history: History, { id, startedAt }: Run, rest: Omit<AttemptRecord, 'number'>): Ending {
  const updated = withAttempt(history, { id, startedAt: startedAt ?? undefined, ...rest });
  return { history: updated, attempt: updated.attempts.at(-1) as AttemptRecord };
}

export function recordSuccess({ history }: Recovery, run: Run, now: number): Ending {
  const last = history.attempts.at(-1);
  if (last?.outcome === 'succeeded') return { history, attempt: last };
  if (!run.output) return READING_LOGS;
  return recorded(history, run, { endedAt: timestamp(now), outcome: 'succeeded', logs: run.output });
}

/** Where a restart depends on it, a failure that looks like the application's is given time to show another cause. */
function settledVerdict(
  { hasBudgetLeft }: Recovery,
  run: FailedRun,
  seen: Seen,
): { verdict: Verdict } | Wait {
  const { own, others, pods } = run;
  const verdict = verdictOn(own, others);
  if (verdict.blame === 'infrastructure' || own.reason === 'Hung' || !pods) return { verdict };
  const silent = silentNodes(pods, seen);
  const patience = silent?.length ? SILENT_NODE_AWAITED : REPORTED_WITHIN;
  const noAnswer = silent?.length ? [`node ${listSome(silent)} did not answer`] : [];
  // A node's clock may be far ahead, and a wait from an unknown time would never end.
  const isEarly = hasBudgetLeft && !own.undated && Math.abs(seen.now - own.at) < patience;
  if (!silent || isEarly) {
    const message = [own.message, ...noAnswer, 'checking whether a node or another pod failed first'].join(
      '; ',
    );
    return { cause: waiting('AttemptEnded', message), wakeAt: isEarly ? own.at + patience : undefined };
  }
  if (silent.length === 0) return { verdict };
  return { verdict: { ...verdict, blame: 'unclear', evidence: [...verdict.evidence, ...noAnswer] } };
}

export function recordFailure(recovery: Recovery, run: FailedRun, seen: Seen): Ending {
  const { history, hasBudgetLeft, logLines } = recovery;
  const known = history.attempts.findLast(({ id }) => id === run.id);
  if (known) return { history, attempt: known };
  const settled = settledVerdict(recovery, run, seen);
  if (!('verdict' in settled)) return { wait: settled };

  const { verdict } = settled;
  const first = run.pods?.find(({ metadata }) => metadata.name === verdict.pod);
  const isOutput = run.output?.some(({ pod }) => pod === verdict.pod);
  const ofFirst = isOutput ? [] : readLogOf(first, logLines, seen);
  if (!run.output || !ofFirst) {
    const { reason, message, from } = run.own;
    return reason === 'Hung'
      ? { wait: { cause: { ...waiting(reason, message), since: from } } }
      : READING_LOGS;
  }
  const outcome = verdict.blame === 'infrastructure' && hasBudgetLeft ? 'disrupted' : 'failed';
  const logs = [...run.output, ...ofFirst];
  return recorded(history, run, { endedAt: timestamp(seen.now), outcome, verdict, logs });
}

export function describeVerdict({ message, node }: Verdict): string {
  return node ? `${message}, on node ${node}` : message;
}

/** `attempt 2 was disrupted: pod a was evicted, on node b` */
export function describeAttempt({ number, outcome, verdict }: AttemptRecord): string {
  const ended = `attempt ${number} ${outcome === 'disrupted' ? 'was disrupted' : outcome}`;
  return verdict ? `${ended}: ${describeVerdict(verdict)}` : ended;
}

/** For an attempt that has just been recorded. The kinds announce other failures themselves. */
export function eventsOf({ budget }: Recovery, { disruptions }: History, attempt: AttemptRecord): Event[] {
  const what = describeAttempt(attempt);
  if (attempt.outcome === 'disrupted')
    return [warningEvent('Disrupted', `${what}; using restart ${disruptions} of ${budget}`)];
  if (attempt.verdict?.reason === 'Hung') return [warningEvent('Hung', what)];
  const isSpent = attempt.verdict?.blame === 'infrastructure' && budget > 0;
  const spent = `${what}; all ${budget} restarts for disruptions are used, so this counts as a failure`;
  return isSpent ? [warningEvent('DisruptionRetriesExceeded', spent)] : [];
}
