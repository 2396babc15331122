// A job is suspended, active or ended, and an end is final. Each move is saved before anything is done about it.
import { findCondition } from '../../api/conditions.ts';
import { jobs, pods } from '../../api/core-kinds.ts';
import { annotationOf, isOwnedBy, isTerminating, type Labels, type Pod } from '../../api/objects.ts';
import { releaseGangs } from '../../common/gang/placement.ts';
import { isFinished } from '../../common/pods/state.ts';
import { earliest, parseTimestamp, SECOND, timestamp } from '../../lib/time.ts';
import { type Action, annotate, keep, remove } from '../../plan/actions.ts';
import { aboutOf, listSome, waiting } from '../../plan/cause.ts';
import type { Event } from '../../plan/controller.ts';
import { describeRefusal } from '../../plan/refusals.ts';
import { whyNotRunning } from './causes.ts';
import { deadline, overdue } from './deadline.ts';
import { schedulerOf } from './gang.ts';
import { ANNOTATIONS, workerIndex } from './names.ts';
import { mpiJobs } from './resource.ts';
import { retriesOf, retryOf } from './retries.ts';
import type { MpiPlan, Outcome, PlacedRun, Run, Runtime } from './runtime.ts';
import { copyState, STATE } from './state.ts';
import { type Progress, replicaStatuses, SUSPENDING, wasSuspended } from './status.ts';
import { GO_ON_ANNOTATION, waitOf } from './wait-for-workers.ts';

const release = ({ job, seen }: Run, runtime: Runtime) =>
  releaseGangs(schedulerOf(job), job.resource, seen, runtime.announces.release);

export const deletions = (targets: readonly Pod[], runtime: Runtime) =>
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

/** All that the job must remember, as annotations. */
export function stateOf(run: Run): Labels {
  const { ledger } = retriesOf(run);
  return {
    [STATE.attempt]: JSON.stringify(run.attempt.record),
    ...(ledger.count > 0 && { [STATE.retries]: JSON.stringify(ledger) }),
  };
}

const unfinished = ({ members }: Run) =>
  [...members.all, ...members.leftOver].filter((pod) => !isFinished(pod));

function waitingFor(reason: string, ending: readonly Pod[]) {
  const message = `waiting for pods to end: ${listSome(ending.map(({ metadata }) => metadata.name).toSorted())}`;
  return waiting(reason, message, { about: ending[0] && aboutOf(ending[0]) });
}

/** Kueue gives the job's quota away once no pod is active, so each counts until it has ended. */
export function planStop(run: Run, runtime: Runtime, progress: Progress): MpiPlan {
  const { name, version } = run.job;
  const message = `MPIJob ${name} is suspended`;
  if (version === 'v2beta1' || progress.holds('Running') || progress.holds('Restarting'))
    progress.set('Running', false, 'MPIJobSuspended', message);
  const ending = unfinished(run);
  const workers = ending.filter(({ metadata }) => workerIndex(run.job, metadata.name) !== undefined).length;
  const { Launcher, Worker } = replicaStatuses(run);
  progress.status.replicaStatuses = {
    Launcher: { ...Launcher, active: ending.length - workers || undefined },
    Worker: { ...Worker, active: workers || undefined },
  };
  const steps = [copyState(run, stateOf(run)), ...runtime.stop(run)];
  if (ending.length > 0 && !progress.holds('Suspended')) {
    progress.set('Suspended', false, SUSPENDING, `MPIJob ${name} is stopping its pods`);
    return { steps, cause: waitingFor('Suspending', ending) };
  }
  progress.set('Suspended', true, 'MPIJobSuspended', message);
  return {
    steps: [...steps, release(run, runtime)],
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
  if (wasSuspended(status)) {
    const ending = unfinished(run).filter(isTerminating);
    if (ending.length > 0) return { cause: waitingFor('Resuming', ending) };
    const spared = [...members.workers.values()].filter(isFinished);
    if (spared.length > 0) return { steps: [deletions(spared, runtime)] };
    progress.set('Suspended', false, 'MPIJobResumed', `MPIJob ${job.name} is resumed`);
    status.startTime = undefined;
  }

  // Volcano takes a group that loses a pod for queued again, so only a job without pods waits.
  const isQueued = job.version === 'v1' && !placement.admitted && members.all.length === 0;
  if (!isQueued) status.startTime ??= timestamp(seen.now);
  status.replicaStatuses = replicaStatuses(run);

  const retry = retryOf(run);
  if (retry && job.version === 'v1') progress.set('Restarting', true, 'MPIJobRestarting', retry.message);
  else if (runtime.isRunning(run))
    progress.set('Running', true, 'MPIJobRunning', `MPIJob ${job.name} is running`);

  const { lost } = run.attempt;
  const wait = waitOf(run);
  const podSteps = () => [
    [
      ...deletions([...members.surplus, ...(retry?.due ?? [])], runtime),
      ...(retry?.dueJob ? [remove(jobs, retry.dueJob)] : []),
      // A change to a pod has its kubelet refresh the pod's files at once.
      ...(wait?.isOver ? [annotate(pods, wait.launcher, { [GO_ON_ANNOTATION]: 'true' })] : []),
    ],
    missingWorkers(run, runtime),
    ...(lost ? [] : runtime.launch(run)),
  ];
  const { cause, wakeAt } =
    retry ??
    (members.leftOver.length > 0
      ? { cause: waitingFor('Restarting', members.leftOver), wakeAt: undefined }
      : whyNotRunning(run));
  const warnings = Object.entries({
    WorkerLost: lost,
    WaitForWorkersEnded: wait?.isOver && wait.warning,
  }).flatMap(([reason, message]): Event[] => (message ? [{ type: 'Warning', reason, message }] : []));
  return {
    steps: [
      copyState(run, stateOf(run)),
      ...runtime.support(run),
      placement.keep,
      ...(isQueued ? [] : podSteps()),
    ],
    events: [...failedCreations(run), ...warnings],
    cause,
    wakeAt: earliest(wakeAt, wait?.isOver ? undefined : wait?.endsAt, deadline(job, status)),
  };
}

export function recordEnd(run: Run, outcome: Outcome, progress: Progress): void {
  const { job, members, seen } = run;
  const { type, reason, message, at = timestamp(seen.now) } = outcome;
  const running = findCondition(progress.status.conditions, 'Running');
  if (job.version === 'v2beta1' || progress.holds('Running') || progress.holds('Restarting'))
    progress.set('Running', false, running?.reason ?? 'MPIJobRunning', `MPIJob ${job.name} has ended`);
  progress.set(type, true, reason, message);

  const { Launcher, Worker } = replicaStatuses(run);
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
  const leaving = new Set([...cleanUp(run), ...overdue(run, status)]);
  const stopsAt = members.launchers.every(isFinished) ? undefined : deadline(job, status);
  return {
    events: job.version === 'v1' && groups.length > 0 ? [terminated] : [],
    steps: [[...groups, ...deletions([...leaving], runtime)], ...runtime.windUp(run, isExpired)],
    wakeAt: earliest(...[expiresAt, stopsAt].filter((at = 0) => at > seen.now && at < Infinity)),
  };
}
