// The retries that Muster makes itself: of pods under v1's ExitCode policy, and of a launcher that lost a worker and
// exited with 0. A replaced pod takes its history with it, so the count is kept on the job.
import * as z from 'zod';
import { specHash } from '../../api/hash.ts';
import type { Pod } from '../../api/objects.ts';
import { restartCount } from '../../common/pods/state.ts';
import { backOff, MINUTE, parseTimestamp, SECOND } from '../../lib/time.ts';
import { aboutOf, waiting } from '../../plan/cause.ts';
import type { Blueprint } from './blueprint.ts';
import { exitCodeOf, howItEnded } from './causes.ts';
import { hasFailed, hasSucceeded } from './members.ts';
import { launcherName } from './names.ts';
import type { Retry, Run } from './runtime.ts';
import { recall, STATE } from './state.ts';

const FIRST_DELAY = 5 * SECOND;
const LONGEST_DELAY = 5 * MINUTE;

const ledger = z.object({
  /** The UID of the job that it was written for. */
  job: z.string(),
  count: z.int(),
  /** Times that pods failed, however many did. */
  rounds: z.int(),
  /** Those already counted, until they are gone. */
  pods: z.array(z.string()),
  dueAt: z.number(),
  /** How much of the deadline earlier launcher Jobs used, since the job's start time. */
  used: z.object({ since: z.string().optional(), seconds: z.int() }).optional(),
});
type Ledger = z.output<typeof ledger>;

/** The count only grows, so a manifest that was exported earlier cannot take it back. */
export function storedLedger(run: Run): Ledger {
  const blank: Ledger = { job: run.job.resource.metadata.uid, count: 0, rounds: 0, pods: [], dueAt: 0 };
  return recall(run, STATE.retries, ledger).reduce((a, b) => (b.count > a.count ? b : a), blank);
}

export function secondsUsed({ resource }: Blueprint, { used }: Ledger): number {
  return used && used.since === resource.status?.startTime ? used.seconds : 0;
}

export function roleOfPod(job: Blueprint, pod: Pod): Blueprint['worker'] {
  return pod.metadata.name === launcherName(job) ? job.launcher : job.worker;
}

/** Killed by a signal or by its node, rather than by an error of its own. */
export function isRetried(job: Blueprint, pod: Pod): boolean {
  if (!hasFailed(pod) || roleOfPod(job, pod).restartPolicy !== 'ExitCode') return false;
  return pod.status?.reason !== undefined || (exitCodeOf(pod) ?? 128) >= 128;
}

/** The failed pods to replace, why, and the ledger with them and a lost attempt counted. */
export function retriesOf(run: Run): { failed: Pod[]; why?: string; ledger: Ledger } {
  const { job, members, attempt, seen } = run;
  const { launchers, launcherJob } = members;
  const failed = [...launchers, ...members.workers.values()].filter((pod) => isRetried(job, pod));
  const why = attempt.lost ?? (failed[0] && howItEnded(failed[0]));
  const costs = new Map(failed.map(({ metadata }) => [specHash(metadata.uid), 1]));
  if (attempt.lost) {
    const restarts = launchers.filter(hasSucceeded).reduce((sum, pod) => sum + restartCount(pod), 0);
    costs.set(specHash(attempt.record.exit?.launcher), 1 + restarts + (launcherJob?.status?.failed ?? 0));
  }
  const before = storedLedger(run);
  const pods = [...costs.keys()];
  for (const counted of before.pods) costs.delete(counted);
  if (costs.size === 0) return { failed, why, ledger: before };

  const joins = costs.size < pods.length;
  const dueAt = joins ? before.dueAt : seen.now + backOff(before.rounds, FIRST_DELAY, LONGEST_DELAY);
  const ranFor = dueAt - (parseTimestamp(launcherJob?.status?.startTime) ?? dueAt);
  const seconds = secondsUsed(job, before) + Math.round(ranFor / SECOND);
  const after = {
    job: job.resource.metadata.uid,
    count: [...costs.values()].reduce((sum, cost) => sum + cost, before.count),
    rounds: before.rounds + Number(!joins),
    pods,
    dueAt,
    used: seconds > 0 ? { since: job.resource.status?.startTime, seconds } : undefined,
  };
  return { failed, why, ledger: after };
}

/** Why the job fails instead, if the retries that it needs are more than `limit`. */
export function whyNoRetry(run: Run, limit: number): string | undefined {
  const { why, ledger } = retriesOf(run);
  return why && ledger.count > limit
    ? `${why}, and backoffLimit allows no more than ${limit} retries`
    : undefined;
}

export function retryOf(run: Run): Retry | undefined {
  const { failed, why, ledger } = retriesOf(run);
  if (!why) return undefined;
  const { lost } = run.attempt;
  const message = lost ? `${why}; it will be run again` : `${why}, and will be replaced`;
  const isDue = run.seen.now >= ledger.dueAt;
  const replaced = [...failed, ...(lost && run.job.version === 'v1' ? run.members.launchers : [])];
  return {
    message,
    due: isDue ? replaced : [],
    dueJob: isDue && lost ? run.members.launcherJob : undefined,
    wakeAt: isDue ? undefined : ledger.dueAt,
    cause: waiting('Restarting', message, { about: replaced[0] && aboutOf(replaced[0]) }),
  };
}
