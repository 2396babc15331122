// The retries that Muster makes itself: of pods under v1's ExitCode policy, and of a launcher that lost a worker and
// exited with 0. A replaced pod takes its history with it, so the count is kept on the job.
import * as z from 'zod';
import { configMaps } from '../../../api/core-kinds.ts';
import { specHash } from '../../../api/hash.ts';
import type { Labels, Pod } from '../../../api/objects.ts';
import { jsonAnnotation } from '../../../common/annotations.ts';
import { countFailure } from '../../../common/crash-backoff.ts';
import { howItEnded } from '../../../common/pods/diagnosis.ts';
import { exitCodeOf, hasFailed, hasSucceeded, restartCount } from '../../../common/pods/state.ts';
import { historyAnnotation } from '../../../common/recovery/history.ts';
import { MINUTE, parseTimestamp, SECOND } from '../../../lib/time.ts';
import { type Action, annotate } from '../../../plan/actions.ts';
import { aboutOf, waiting } from '../../../plan/cause.ts';
import { ATTEMPT } from '../attempt.ts';
import type { MpiPlan } from '../controller.ts';
import { launcherName } from '../names.ts';
import type { Validated } from '../observe.ts';
import type { Desired } from '../validate.ts';

export const BACKOFF = { first: 5 * SECOND, longest: 5 * MINUTE };

const retriesSchema = z.object({
  /** The UID of the job that it was written for. */
  job: z.string(),
  /** What counts against `backoffLimit`. */
  count: z.int(),
  /** This and the next two are a `Backoff`: its `failures`, `pods` and `replaceAt`. */
  rounds: z.int(),
  pods: z.array(z.string()),
  dueAt: z.number(),
  /** How much of the deadline earlier launcher Jobs used, since the job's start time. */
  used: z.object({ since: z.string().optional(), seconds: z.int() }).optional(),
});
type Retries = z.output<typeof retriesSchema>;

export const RETRIES = jsonAnnotation('muster.dev/retries', retriesSchema);

/** The copy with the higher count, so that applying a manifest that was exported earlier cannot lower it. */
export function storedRetries({ job, configMap }: Validated): Retries {
  const none: Retries = { job: job.metadata.uid, count: 0, rounds: 0, pods: [], dueAt: 0 };
  const copies = [RETRIES.read(job), configMap && RETRIES.read(configMap)];
  return copies.reduce<Retries>((most, copy) => (copy && copy.count > most.count ? copy : most), none);
}

export function secondsUsed({ job, recovery: { history } }: Validated, { used }: Retries): number {
  const { startTime } = job.status ?? {};
  const stopped = history.attempts.find(({ number }) => number === history.stopped);
  const untilRestart = (parseTimestamp(stopped?.endedAt) ?? 0) - (parseTimestamp(startTime) ?? Infinity);
  return Math.max(used && used.since === startTime ? used.seconds : 0, untilRestart / SECOND);
}

export function restartPolicyOf(desired: Desired, pod: Pod): string {
  return desired.roles[pod.metadata.name === launcherName(desired) ? 'launcher' : 'worker'].restartPolicy;
}

/** Killed by a signal or by its node, rather than by an error of its own. */
export function isRetried(desired: Desired, pod: Pod): boolean {
  if (!hasFailed(pod) || restartPolicyOf(desired, pod) !== 'ExitCode') return false;
  return pod.status?.reason !== undefined || (exitCodeOf(pod) ?? 128) >= 128;
}

/** The stored retries, with the failed pods and a lost attempt added unless they are counted already. */
function countRetries(observed: Validated, failed: readonly Pod[]): Retries {
  const { job, launchers, launcherJob, attempt, seen } = observed;
  const costs = new Map(failed.map(({ metadata }) => [specHash(metadata.uid), 1]));
  if (attempt.lost) {
    // The launcher is replaced, so the retries that Kubernetes made for it are counted here from now on.
    const restarts = launchers.filter(hasSucceeded).reduce((sum, pod) => sum + restartCount(pod), 0);
    costs.set(specHash(attempt.record.exit?.launcher), 1 + restarts + (launcherJob?.status?.failed ?? 0));
  }
  const before = storedRetries(observed);
  const pods = [...costs.keys()];
  for (const counted of before.pods) costs.delete(counted);
  if (costs.size === 0) return before;

  const earlier = { failures: before.rounds, replaceAt: before.dueAt, pods: before.pods };
  const { failures: rounds, replaceAt: dueAt } = countFailure(earlier, pods, BACKOFF, seen.now);
  const count = [...costs.values()].reduce((sum, cost) => sum + cost, before.count);
  const ranFor = dueAt - (parseTimestamp(launcherJob?.status?.startTime) ?? dueAt);
  const seconds = secondsUsed(observed, before) + Math.round(ranFor / SECOND);
  const used = seconds > 0 ? { since: job.status?.startTime, seconds } : undefined;
  return { job: job.metadata.uid, count, rounds, pods, dueAt, used };
}

/** `why` is set if anything is to be retried now. */
function retriesOf(observed: Validated): { failed: Pod[]; why?: string; retries: Retries } {
  const failed = [...observed.launchers, ...observed.workers].filter((pod) => isRetried(observed, pod));
  const why = observed.attempt.lost ?? (failed[0] && howItEnded(failed[0]));
  return { failed, why, retries: countRetries(observed, failed) };
}

/** Why the job fails instead, if the retries that it needs are more than `limit`. */
export function whyNoRetry(observed: Validated, limit: number): string | undefined {
  const { why, retries } = retriesOf(observed);
  if (!why || retries.count <= limit) return undefined;
  return `${why}, and backoffLimit allows no more than ${limit} retries`;
}

/** What to delete so that it is created again. That is nothing until the back-off is over. */
export function planRetry(observed: Validated) {
  const { version, launchers, launcherJob, attempt, seen } = observed;
  const { failed, why, retries } = retriesOf(observed);
  if (!why) return undefined;
  const message = attempt.lost ? `${why}; it will be run again` : `${why}, and will be replaced`;
  const pods = attempt.lost && version === 'v1' ? [...failed, ...launchers] : failed;
  const cause = waiting('Restarting', message, { about: pods[0] && aboutOf(pods[0]) });
  if (seen.now < retries.dueAt) return { message, cause, wakeAt: retries.dueAt };
  return { message, cause, pods, launcherJob: attempt.lost ? launcherJob : undefined };
}

export function copyState({ configMap }: Validated, annotations: Labels): Action[] {
  return configMap ? [annotate(configMaps, configMap, annotations)] : [];
}

/** Stores the attempt, the retries and the history on the job, and then on its ConfigMap. */
export function storeState(observed: Validated, history = observed.recovery.history): MpiPlan {
  const { retries } = retriesOf(observed);
  const annotations = {
    ...ATTEMPT.write(observed.attempt.record),
    ...(retries.count > 0 && RETRIES.write(retries)),
    ...historyAnnotation(history),
  };
  return { commit: { annotations }, steps: [copyState(observed, annotations)] };
}

/** For a job that has ended, whose last copy to its ConfigMap may have failed or been cut off by a restart. */
export function finishCopy(observed: Validated): Action[] {
  const stored = Object.entries(observed.job.metadata.annotations ?? {}).filter(
    ([key]) => key === ATTEMPT.key || key === RETRIES.key,
  );
  return stored.length > 0 ? copyState(observed, Object.fromEntries(stored)) : [];
}
