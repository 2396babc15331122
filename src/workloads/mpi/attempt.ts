// One run of the launcher: what is remembered of it, and what its exit with 0 is worth.
import * as z from 'zod';
import { isTrue } from '../../api/conditions.ts';
import { specHash } from '../../api/hash.ts';
import { isOwnedBy, isTerminating, type Pod } from '../../api/objects.ts';
import { restartCount } from '../../common/pods/state.ts';
import { parseTimestamp, SECOND } from '../../lib/time.ts';
import { launcherMentions } from './blueprint.ts';
import { explains, type Loss, loss, lossesOf, lossOf, silentSince } from './lost-workers.ts';
import { allWorkers, hasSucceeded } from './members.ts';
import { workerIndex, workerName } from './names.ts';
import type { Found } from './runtime.ts';
import { recall, STATE } from './state.ts';
import { holds } from './status.ts';

/** A worker's kubelet may report its end later than the launcher's does. */
const REPORTED_WITHIN = 5 * SECOND;

const record = z.object({
  /** The job's UID: after a restore, the pods are other runs. */
  job: z.string(),
  /** How many workers were made. One below this index that is absent was lost; one above is yet to be added. */
  workers: z.int(),
  /** The launcher Job was started, so its absence is no reason to make one. */
  launched: z.boolean(),
  /** A worker's node has stopped answering. */
  silent: z.boolean().optional(),
  /** Which workers are absent, so that the time of their loss is noted once. */
  absent: z.string().optional(),
  /** The last loss of a pod that is gone, and the UID of the launcher's pod or Job at the time. */
  gone: loss.extend({ launcher: z.string() }).optional(),
  /** The launcher's exit with 0, and the loss that explains it, if any. It outlasts a Job that a TTL removes. */
  exit: z
    .object({
      launcher: z.string(),
      startedAt: z.number(),
      finishedAt: z.number(),
      lost: z.string().optional(),
    })
    .optional(),
});
type Record = z.output<typeof record>;

export interface Attempt {
  /** To be saved before any pod is replaced. */
  record: Record;
  /** The launcher Job was started, and is gone with no sign of how it ended. */
  vanished: boolean;
  /** The launcher exited with 0, and it is too early to say why. */
  undecidedUntil?: number;
  succeeded: boolean;
  /** The launcher exited with 0 because it lost a worker: in words. */
  lost?: string;
}

/** For a job that another operator or an earlier release began, the status tells what it had. */
function fromStatus({ job: { resource } }: Found): Record {
  const { status, metadata } = resource;
  const { Launcher, Worker } = status?.replicaStatuses ?? {};
  const launched = holds(status, 'Running') || Boolean(Launcher?.active);
  return { job: metadata.uid, workers: Worker?.active ?? 0, launched };
}

const endOf = (pod: Pod | undefined) =>
  pod?.status?.containerStatuses?.find(({ name }) => name === pod.spec.containers[0]?.name)?.state
    ?.terminated;

function exitOf({ members: { launcherJob, launchers, all }, seen }: Found): Record['exit'] {
  const isComplete = launcherJob && isTrue(launcherJob.status?.conditions, 'Complete');
  const candidates = isComplete ? all.filter((pod) => isOwnedBy(pod, launcherJob.metadata)) : launchers;
  const pod = candidates.find(hasSucceeded);
  const launcher = (isComplete || pod) && (launcherJob ?? pod);
  if (!launcher) return undefined;
  const end = endOf(pod);
  return {
    launcher: launcher.metadata.uid,
    startedAt: parseTimestamp(end?.startedAt ?? (pod ?? launcher).metadata.creationTimestamp) ?? 0,
    finishedAt: parseTimestamp(end?.finishedAt ?? launcherJob?.status?.completionTime) ?? seen.now,
  };
}

function* lossesInPods({ job, members, seen }: Found, made: number, startedAt: number): Iterable<Loss> {
  for (const pod of members.all) {
    const { name, creationTimestamp } = pod.metadata;
    const index = workerIndex(job, name) ?? Infinity;
    if (index >= (isTerminating(pod) ? made : job.worker.replicas)) continue;
    yield* lossesOf(job, pod, seen.now);
    // A job that was never edited has not been scaled up.
    const createdAt = parseTimestamp(creationTimestamp) ?? 0;
    if (job.resource.metadata.generation === 1 && createdAt > startedAt)
      yield lossOf(name, 'was replaced', createdAt);
  }
}

/** A worker that is gone shows nothing, so its loss is noted by the first pass that misses it. */
function absences({ job, members, seen }: Found, before: Record, made: number, launcher: string | undefined) {
  const present = new Set(members.all.map(({ metadata }) => metadata.name));
  const names = Array.from({ length: made }, (_, index) => workerName(job, index));
  const missing = names.filter((name) => !present.has(name));
  const runs = members.launchers.map((pod) => [pod.metadata.uid, restartCount(pod)]);
  const absent = missing[0] && specHash([missing, runs]);
  const earlier = before.gone?.launcher === launcher ? before.gone : undefined;
  if (!missing[0] || !launcher || absent === before.absent) return { absent, gone: earlier };
  const latest = { ...lossOf(missing[0], 'was deleted or evicted', seen.now, before.silent), launcher };
  return { absent, gone: { ...latest, noticedBy: Math.max(latest.noticedBy, earlier?.noticedBy ?? 0) } };
}

export function attemptOf(found: Found): Attempt {
  const { job, members, seen } = found;
  const { launcherJob, launchers, leftOver } = members;
  const stored = recall(found, STATE.attempt, record).find((each) => each.job === job.resource.metadata.uid);
  const before = stored ?? fromStatus(found);
  const launcher = (job.version === 'v1' ? launchers[0] : launcherJob)?.metadata.uid;
  const isStarted = launcherJob !== undefined && !launcherJob.spec?.suspend && !isTerminating(launcherJob);
  // The Job is started only once every worker is made.
  const hasAll = allWorkers(job, members) || (isStarted && stored?.launched === false);
  const made = hasAll ? job.worker.replicas : Math.min(before.workers, job.worker.replicas);

  const isSame = launcher ? before.exit?.launcher === launcher : !before.exit?.lost;
  const known = isSame ? before.exit : undefined;
  // A worker that goes once the launcher is known to have ended cannot have ended it.
  const { absent, gone } = known ? before : absences(found, before, made, launcher);
  const exit = known ?? exitOf(found);
  // Elastic Horovod does without mpirun, and its exit code is true.
  const isDoubted =
    exit && made + members.workers.size > 0 && !launcherMentions(job, /--host-discovery-script/);
  const losses = isDoubted ? [...lossesInPods(found, made, exit.startedAt), ...(gone ? [gone] : [])] : [];
  const lost = exit && (exit.lost ?? losses.find((each) => explains(each, exit))?.what);
  const isTimed = !launchers.some((pod) => hasSucceeded(pod) && !endOf(pod)?.finishedAt);
  const isEarly = isDoubted && !lost && isTimed && Math.abs(seen.now - exit.finishedAt) < REPORTED_WITHIN;

  return {
    record: {
      job: before.job,
      workers: job.policy.suspend ? 0 : made,
      launched: isStarted && !lost,
      silent: members.all.some(silentSince) || undefined,
      absent,
      gone,
      exit: exit && { ...exit, lost },
    },
    // A pod that outlives its Job shows that the Job was deleted before it ended.
    vanished: job.version !== 'v1' && before.launched && !launcherJob && !exit && leftOver.length === 0,
    undecidedUntil: isEarly ? exit.finishedAt + REPORTED_WITHIN : undefined,
    succeeded: exit !== undefined && !lost && !isEarly,
    lost: lost && `the launcher exited with code 0, but only after it lost a worker: ${lost}`,
  };
}
