// Open MPI 5 exits with 0 when it loses a worker. So a launcher's exit with 0 is a success only if no worker was lost
// just before it. Pods take their history with them when they go, so each pass stores what that judgement needs.
import * as z from 'zod';
import { specHash } from '../../api/hash.ts';
import { createdAt, isOwnedBy, isTerminating, type Pod } from '../../api/objects.ts';
import { jsonAnnotation } from '../../common/annotations.ts';
import { jobResult } from '../../common/jobs.ts';
import { containerStatusOf, hasSucceeded, nodeDeadSince, restartCount } from '../../common/pods/state.ts';
import { parseTimestamp, SECOND } from '../../lib/time.ts';
import type { MpiJob } from './api.ts';
import { explainsExit, type Loss, lossesOf, lossOf, lossSchema } from './lost-workers.ts';
import { workerIndex, workerNames } from './names.ts';
import type { Children } from './observe.ts';
import { hasCondition } from './status.ts';
import { type Desired, launcherMentions } from './validate.ts';

/** A worker's kubelet may report its end this much later than the launcher's does. */
const REPORTED_WITHIN = 5 * SECOND;

/** A launcher's exit with 0. Here and below, `launcher` is the UID of its pod in v1, and of its Job in v2beta1. */
const exitSchema = z.object({
  launcher: z.string(),
  startedAt: z.number(),
  finishedAt: z.number(),
  /** The loss that explains it, if any. */
  lost: z.string().optional(),
});
export type Exit = z.output<typeof exitSchema>;

const recordSchema = z.object({
  /** The job's UID, so that a restored job starts a new record. */
  job: z.string(),
  /** How many workers were created. An absent one below this index was lost, and one above is yet to be added. */
  workers: z.int(),
  /** The launcher Job was started, so its absence is no reason to create one. */
  launched: z.boolean(),
  /** A worker's node has stopped answering. */
  silent: z.boolean().optional(),
  /** A hash of which workers are absent, so that the time of their loss is noted once. */
  absent: z.string().optional(),
  /** The last loss of a worker whose pod is gone, and the launcher at the time. */
  gone: lossSchema.extend({ launcher: z.string() }).optional(),
  /** It outlasts a Job that a TTL removes. */
  exit: exitSchema.optional(),
});
type AttemptRecord = z.output<typeof recordSchema>;

export const ATTEMPT = jsonAnnotation('muster.dev/attempt', recordSchema);

/** One run of the launcher. Once it has exited with 0, exactly one of `succeeded`, `lost` and `undecidedUntil` is set. */
export interface Attempt {
  /** To be saved before any pod is replaced. */
  record: AttemptRecord;
  succeeded: boolean;
  /** Why the exit is a failure, in words. */
  lost?: string;
  /** No loss shows so far, but one may be reported until this time. */
  undecidedUntil?: number;
  /** The launcher Job was started, and is gone with no sign of how it ended. */
  vanished: boolean;
}

type JobWithChildren = Desired & Children;

/** For a job that another operator or an earlier release began, the status tells what it had. */
function recordFromStatus({ status, metadata }: MpiJob): AttemptRecord {
  const { Launcher, Worker } = status?.replicaStatuses ?? {};
  const launched = hasCondition(status, 'Running') || Boolean(Launcher?.active);
  return { job: metadata.uid, workers: Worker?.active ?? 0, launched };
}

const launcherUid = ({ version, launchers, launcherJob }: JobWithChildren) =>
  (version === 'v1' ? launchers[0] : launcherJob)?.metadata.uid;

const terminationOf = (pod: Pod) => containerStatusOf(pod)?.state?.terminated;

/** The launcher's exit with 0, as its pod or its Job shows it. A complete Job may have no pod left. */
function observedExit({ launcherJob, launchers, allPods }: JobWithChildren, now: number): Exit | undefined {
  const complete = jobResult(launcherJob)?.succeeded ? launcherJob : undefined;
  const candidates = complete ? allPods.filter((pod) => isOwnedBy(pod, complete.metadata)) : launchers;
  const pod = candidates.find(hasSucceeded);
  const exited = pod ?? complete;
  if (!exited) return undefined;
  const end = pod && terminationOf(pod);
  return {
    launcher: (launcherJob ?? exited).metadata.uid,
    startedAt: parseTimestamp(end?.startedAt ?? exited.metadata.creationTimestamp) ?? 0,
    finishedAt: parseTimestamp(end?.finishedAt ?? launcherJob?.status?.completionTime) ?? now,
  };
}

/** A stored exit stands until there is another launcher. With none, a success stands, and a failure is run again. */
function storedExit({ exit }: AttemptRecord, launcher: string | undefined): Exit | undefined {
  const stands = launcher ? exit?.launcher === launcher : !exit?.lost;
  return stands ? exit : undefined;
}

/** A worker whose pod is gone shows nothing, so its loss is dated by the first pass that misses it. */
function noteAbsentWorkers(observed: JobWithChildren, before: AttemptRecord, created: number, now: number) {
  const launcher = launcherUid(observed);
  const earlier = before.gone?.launcher === launcher ? before.gone : undefined;
  const present = new Set(observed.allPods.map(({ metadata }) => metadata.name));
  const missing = workerNames(observed, created).filter((name) => !present.has(name));
  if (!missing[0]) return { absent: undefined, gone: earlier };

  // To a launcher that has restarted, a worker that is still absent is a new loss.
  const launcherRuns = observed.launchers.map((pod) => [pod.metadata.uid, restartCount(pod)]);
  const absent = specHash([missing, launcherRuns]);
  if (!launcher || absent === before.absent) return { absent, gone: earlier };
  const loss = lossOf(missing[0], 'was deleted or evicted', now, before.silent);
  const noticedBy = Math.max(loss.noticedBy, earlier?.noticedBy ?? 0);
  return { absent, gone: { ...loss, noticedBy, launcher } };
}

/** Every loss that is known of: in the workers' pods, and then in the record. */
function* knownLosses(
  observed: JobWithChildren,
  record: AttemptRecord,
  exit: Exit,
  now: number,
): Iterable<Loss> {
  const { job, spec, workerCount, allPods } = observed;
  for (const pod of allPods) {
    // Launchers are left out, and so are the workers that a scale-down or a suspension deletes.
    const index = workerIndex(observed, pod) ?? Infinity;
    if (index >= (isTerminating(pod) ? record.workers : workerCount)) continue;
    yield* lossesOf(pod, spec.mainContainer, now);
    // A job that was never edited has not been scaled up, so a worker that is newer than the launcher replaced another.
    if (job.metadata.generation === 1 && createdAt(pod) > exit.startedAt)
      yield lossOf(pod.metadata.name, 'was replaced', createdAt(pod));
  }
  if (record.gone) yield record.gone;
}

/** Whether an exit with 0 came of a loss, or it is too early to tell. If neither, it is a success. */
function judgeExit(observed: JobWithChildren, record: AttemptRecord, now: number) {
  const { exit } = record;
  if (!exit || exit.lost) return { lost: exit?.lost };
  const hadWorkers = record.workers + observed.workers.length > 0;
  // Elastic Horovod does without mpirun, and its exit code is true.
  if (!hadWorkers || launcherMentions(observed, /--host-discovery-script/)) return {};

  const loss = [...knownLosses(observed, record, exit, now)].find((each) => explainsExit(each, exit));
  if (loss) return { lost: loss.what };
  // The wait counts from the time in the pod's status. Without that, or with a node's clock far ahead, there is none.
  const hasTime = observed.launchers.filter(hasSucceeded).every((pod) => terminationOf(pod)?.finishedAt);
  const isRecent = Math.abs(now - exit.finishedAt) < REPORTED_WITHIN;
  return hasTime && isRecent ? { undecidedUntil: exit.finishedAt + REPORTED_WITHIN } : {};
}

export function attemptOf(observed: JobWithChildren, now: number): Attempt {
  const { job, version, policy, workerCount, allPods, launcherJob, leftOver, configMap } = observed;
  const copies = [ATTEMPT.read(job), configMap && ATTEMPT.read(configMap)];
  const stored = copies.find((copy) => copy?.job === job.metadata.uid);
  const before = stored ?? recordFromStatus(job);

  const isStarted = launcherJob !== undefined && !launcherJob.spec?.suspend && !isTerminating(launcherJob);
  // The Job is started only after every worker is created, so its start counts them even if one is gone already.
  const createdAll = observed.hasAllWorkers || (isStarted && stored?.launched === false);
  const workers = createdAll ? workerCount : Math.min(before.workers, workerCount);
  const knownExit = storedExit(before, launcherUid(observed));
  // A worker that goes after the launcher is known to have exited cannot have made it exit.
  const { absent, gone } = knownExit ? before : noteAbsentWorkers(observed, before, workers, now);
  const exit = knownExit ?? observedExit(observed, now);
  const silent = allPods.some(nodeDeadSince) || undefined;
  const record = { job: before.job, workers, launched: isStarted, silent, absent, gone, exit };

  const { lost, undecidedUntil } = judgeExit(observed, record, now);
  // A pod that outlives its Job shows that the Job was deleted before it ended.
  const vanished = version !== 'v1' && before.launched && !launcherJob && !exit && leftOver.length === 0;
  return {
    record: {
      ...record,
      // Workers that a suspension deletes are not lost, and a launcher that lost one is to be created again.
      workers: policy.suspend ? 0 : workers,
      // The verdict on a vanished Job can take several passes, none of which may create it again.
      launched: vanished || (isStarted && !lost),
      exit: exit && { ...exit, lost },
    },
    succeeded: exit !== undefined && !lost && !undecidedUntil,
    lost: lost && `the launcher exited with code 0, but only after it lost a worker: ${lost}`,
    undecidedUntil,
    vanished,
  };
}
