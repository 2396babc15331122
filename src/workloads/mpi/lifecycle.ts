// A job is suspended, active or ended, and an end is final. Each move is saved before anything is done about it.
import { releaseGangs } from '../../gang/placement.ts';
import { type Action, keep, remove } from '../../model/actions.ts';
import { waiting } from '../../model/cause.ts';
import { findCondition } from '../../model/conditions.ts';
import type { Event } from '../../model/controller.ts';
import { pods } from '../../model/core-kinds.ts';
import { annotationOf, isTerminating, type Pod } from '../../model/objects.ts';
import { isOwnedBy } from '../../model/ownership.ts';
import { describeRefusal } from '../../model/refusals.ts';
import { earliest, parseTimestamp, SECOND, timestamp } from '../../model/time.ts';
import { isFinished } from '../../pods/state.ts';
import { whyNotRunning } from './causes.ts';
import { schedulerOf } from './gang.ts';
import { ANNOTATIONS } from './names.ts';
import { mpiJobs } from './resource.ts';
import type { MpiPlan, Outcome, PlacedRun, Run, Runtime } from './runtime.ts';
import { type Progress, replicaStatuses } from './status.ts';

const release = ({ job, seen }: Run, runtime: Runtime) =>
  releaseGangs(schedulerOf(job), job.resource, seen, runtime.announces.release);

const deletions = (targets: readonly Pod[], runtime: Runtime) =>
  targets.map((pod) => remove(pods, pod, runtime.announces.delete));

function* missingWorkers({ job, members, templates }: PlacedRun, runtime: Runtime): Iterable<Action> {
  for (let index = 0; index < job.worker.replicas; index++) {
    if (!members.workers.has(index))
      yield keep(pods, runtime.worker(job, templates.worker, index), runtime.announces.create);
  }
}

/** training-operator says this beside MPIJobFailed. */
function failedCreations({ job, seen }: Run): Event[] {
  const refusal = seen.refusals.find(({ action }) => action.type === 'keep' && action.kind === pods);
  if (!refusal || job.version !== 'v1') return [];
  return [{ type: 'Warning', reason: 'FailedCreatePod', message: describeRefusal(refusal) }];
}

export function planStop(run: Run, runtime: Runtime, progress: Progress): MpiPlan {
  const { name, version } = run.job;
  const message = `MPIJob ${name} is suspended`;
  if (version === 'v2beta1' || progress.holds('Running') || progress.holds('Restarting'))
    progress.set('Running', false, 'MPIJobSuspended', message);
  progress.set('Suspended', true, 'MPIJobSuspended', message);
  progress.status.replicaStatuses = replicaStatuses(run.members);
  return {
    steps: [...runtime.stop(run), release(run, runtime)],
    cause: waiting('Suspended', 'spec.runPolicy.suspend is true'),
  };
}

export function planSuspended(run: PlacedRun, runtime: Runtime, progress: Progress): MpiPlan {
  const plan = planStop(run, runtime, progress);
  return { ...plan, steps: [...(plan.steps ?? []), ...(runtime.standBy?.(run) ?? [])] };
}

export function planActive(run: PlacedRun, runtime: Runtime, progress: Progress): MpiPlan {
  const { job, members, placement, seen } = run;
  const { status } = progress;
  if (progress.holds('Suspended')) {
    const spared = [...members.workers.values()].filter(isFinished);
    if (spared.length > 0) return { steps: [deletions(spared, runtime)] };
    progress.set('Suspended', false, 'MPIJobResumed', `MPIJob ${job.name} is resumed`);
    status.startTime = undefined;
  }

  // Volcano takes a group that loses a pod for queued again, so only a job without pods waits.
  const isQueued = job.version === 'v1' && !placement.admitted && members.all.length === 0;
  if (!isQueued) status.startTime ??= timestamp(seen.now);
  status.replicaStatuses = replicaStatuses(members);

  const retry = runtime.retry?.(run);
  if (retry) progress.set('Restarting', true, 'MPIJobRestarting', retry.message);
  else if (runtime.isRunning(run))
    progress.set('Running', true, 'MPIJobRunning', `MPIJob ${job.name} is running`);

  const podSteps = () => [
    deletions([...members.surplus, ...(retry?.due ?? [])], runtime),
    missingWorkers(run, runtime),
    ...runtime.launch(run),
  ];
  const { cause, wakeAt } = retry ?? whyNotRunning(run);
  return {
    commit: { annotations: retry?.annotations },
    steps: [...runtime.support(run), placement.keep, ...(isQueued ? [] : podSteps())],
    events: failedCreations(run),
    cause,
    wakeAt: earliest(wakeAt, runtime.deadline?.(job, status.startTime)),
  };
}

export function recordEnd({ job, members, seen }: Run, outcome: Outcome, progress: Progress): void {
  const { type, reason, message, at = timestamp(seen.now) } = outcome;
  const running = findCondition(progress.status.conditions, 'Running');
  if (job.version === 'v2beta1' || progress.holds('Running') || progress.holds('Restarting'))
    progress.set('Running', false, running?.reason ?? 'MPIJobRunning', `MPIJob ${job.name} has ended`);
  progress.set(type, true, reason, message);

  const { Launcher, Worker } = replicaStatuses(members);
  const launcherEnded = members.launchers.every(isFinished);
  progress.status.completionTime = at;
  progress.status.replicaStatuses = {
    Launcher: { ...Launcher, active: undefined },
    Worker: launcherEnded ? {} : { ...Worker, active: undefined },
  };
}

function cleanUp({ job, members }: Run): Pod[] {
  const own = members.all.filter((pod) => isOwnedBy(pod, job.owner) && !isTerminating(pod));
  if (job.policy.cleanPodPolicy === 'None') return [];
  return job.policy.cleanPodPolicy === 'All' ? own : own.filter((pod) => !isFinished(pod));
}

export function planEnded(run: Run, runtime: Runtime, { status }: Progress): MpiPlan {
  const { job, members, seen } = run;
  if (!status.completionTime) {
    // mpi-operator fails a job on an eviction and lets its launcher run on, which a takeover must not cut short.
    if (!members.launchers.every(isFinished)) return {};
    status.completionTime = timestamp(seen.now);
  }
  const ttl = job.policy.ttlSecondsAfterFinished ?? Infinity;
  const expiresAt = (parseTimestamp(status.completionTime) ?? seen.now) + ttl * SECOND;
  const isExpired = seen.now >= expiresAt;
  const deletesItself =
    job.version === 'v1' || annotationOf(job.resource, ANNOTATIONS.deleteAfterTtl) === 'true';
  const events = { done: 'SuccessfulDeleteJob', failed: 'FailedDeleteJob' };
  if (isExpired && deletesItself) return { steps: [[remove(mpiJobs, job.resource, { events })]] };
  const groups = release(run, runtime);
  const terminated: Event = {
    type: 'Normal',
    reason: 'JobTerminated',
    message: 'The job has ended, so its gang is released',
  };
  return {
    events: job.version === 'v1' && groups.length > 0 ? [terminated] : [],
    steps: [[...groups, ...deletions(cleanUp(run), runtime)], ...runtime.windUp(run, isExpired)],
    wakeAt: isExpired || ttl === Infinity ? undefined : expiresAt,
  };
}
