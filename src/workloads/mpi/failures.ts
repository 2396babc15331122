// What the launcher and the workers of the present attempt show of a failure.
import { pods } from '../../api/core-kinds.ts';
import { isOwnedBy, isTerminating, oldestFirst, type Pod } from '../../api/objects.ts';
import { jobResult } from '../../common/jobs.ts';
import { containerStatusOf, isFinished, isLive } from '../../common/pods/state.ts';
import { failure, failureOf, failureOfMissing } from '../../common/recovery/failures.ts';
import type { Failure } from '../../common/recovery/history.ts';
import { isOfStoppedAttempt } from '../../common/recovery/restart.ts';
import { parseTimestamp, timestamp } from '../../lib/time.ts';
import { launcherName, workerIndex, workerNames } from './names.ts';
import type { Validated } from './observe.ts';
import { hasCondition } from './status.ts';

/** One run of the launcher's command. */
export interface LauncherRun {
  id: string;
  pod?: Pod;
  startedAt?: string;
  failure?: Failure;
}

export interface Launcher {
  /** The latest run, which may have yet to begin. */
  run: LauncherRun;
  isRunning: boolean;
  /** The run before it, which failed, if Kubernetes has started another by itself. */
  earlier?: LauncherRun;
}

function deletedPods({ recovery, seen }: Validated, owner: string): readonly Pod[] {
  return seen.deletedPods?.({ owner }).filter((pod) => !isOfStoppedAttempt(pod, recovery.history)) ?? [];
}

/** A suspension deletes pods too, and one that has ended may still be there when the job is resumed. */
function failureIn({ job }: Validated, pod: Pod, since: number, container?: string): Failure | undefined {
  const found = failureOf(pod, since, container);
  const resumedAt = parseTimestamp(job.status?.startTime) ?? 0;
  return found?.reason === 'Deleted' && isFinished(pod) && found.at <= resumedAt ? undefined : found;
}

function runsOf(observed: Validated, pod: Pod): Launcher {
  const { state, lastState, restartCount = 0 } = containerStatusOf(pod) ?? {};
  const idOf = (restarts: number) => `${pod.metadata.uid}/${restarts}`;
  const isRunning = state?.running !== undefined;
  const { startedAt } = state?.running ?? state?.terminated ?? lastState?.terminated ?? {};
  const run = {
    id: idOf(restartCount),
    pod,
    startedAt,
    failure: failureIn(observed, pod, isRunning ? Infinity : 0),
  };
  const before = isRunning && !run.failure ? failureOf(pod) : undefined;
  const earlier = before && {
    id: idOf(restartCount - 1),
    pod,
    startedAt: lastState?.terminated?.startedAt,
    failure: before,
  };
  return { run, isRunning, earlier };
}

export function launcherOf(observed: Validated): Launcher {
  const { job, owner, version, launcherJob, attempt, recovery, seen } = observed;
  const name = launcherName(observed);
  const { uid } = launcherJob?.metadata ?? owner;
  const isLauncher = (pod: Pod) => launcherJob !== undefined || pod.metadata.name === name;
  const present = seen.list(pods, { owner: uid }).filter(isLauncher).toSorted(oldestFirst);
  const hadOne =
    version === 'v1'
      ? hasCondition(job.status, 'Running') && !attempt.record.exit
      : Boolean(launcherJob?.status?.failed) || jobResult(launcherJob)?.reason === 'BackoffLimitExceeded';
  const pod = present.at(-1) ?? (hadOne ? deletedPods(observed, uid).findLast(isLauncher) : undefined);
  const found: Launcher = pod ? runsOf(observed, pod) : { run: { id: uid }, isRunning: false };

  const { exit } = attempt.record;
  if (exit && attempt.lost) {
    const details = { reason: 'WorkerLost', message: attempt.lost, at: exit.finishedAt };
    const id = `${exit.launcher}/${exit.finishedAt}`;
    const lost = failure(pod, { ...details, blame: 'unclear' });
    return { run: { id, pod, startedAt: timestamp(exit.startedAt), failure: lost }, isRunning: false };
  }
  if (!pod && hadOne && recovery.isOn) {
    const id = `${uid}/${recovery.history.stopped}`;
    return { run: { id, failure: failureOfMissing(name, [], seen.now) }, isRunning: false };
  }
  // A launcher Job has a pod for each of its tries.
  const previous = present.at(-2);
  return { ...found, earlier: found.earlier ?? (previous && runsOf(observed, previous).run) };
}

/** Until the launcher's command begins, a worker that is deleted or restarted has cost nothing, and comes back by itself. */
export function workerFailures(observed: Validated, { run }: Launcher): Failure[] {
  const { owner, spec, workerCount, allPods, attempt, seen } = observed;
  const since = parseTimestamp(run.startedAt);
  const created = Math.min(attempt.record.workers, workerCount);
  const shown = allPods.flatMap((pod) => {
    // Launchers are left out, and so are the workers that a scale-down deletes.
    const index = (isOwnedBy(pod, owner) ? workerIndex(observed, pod) : undefined) ?? Infinity;
    if (index >= (isTerminating(pod) ? created : workerCount)) return [];
    const found = failureIn(observed, pod, since ?? Infinity, spec.mainContainer);
    const comesBack = isTerminating(pod) || isLive(pod);
    return found && (since !== undefined || !comesBack || found.reason === 'NodeLost') ? found : [];
  });
  if (since === undefined || observed.hasAllWorkers) return shown;
  const present = new Set(allPods.map(({ metadata }) => metadata.name));
  const deleted = deletedPods(observed, owner.uid);
  const missing = workerNames(observed, created).filter((name) => !present.has(name));
  return [...shown, ...missing.map((name) => failureOfMissing(name, deleted, seen.now))];
}
