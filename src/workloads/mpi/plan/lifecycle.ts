// A job is suspended, active or ended, and an end is final.
import { jobs, pods } from '../../../api/core-kinds.ts';
import {
  annotationOf,
  createdAt,
  type Draft,
  isOwnedBy,
  isTerminating,
  type Pod,
  type PodTemplate,
} from '../../../api/objects.ts';
import { releaseGangs } from '../../../common/gang/placement.ts';
import { expiryOf, isDue } from '../../../common/jobs.ts';
import { whyAnyStuck } from '../../../common/pods/diagnosis.ts';
import { isFinished, isReady, isRunning } from '../../../common/pods/state.ts';
import { earliest, timestamp } from '../../../lib/time.ts';
import { type Action, type Announced, keep, remove } from '../../../plan/actions.ts';
import { aboutOf, type Cause, listSome, type Wait, waiting } from '../../../plan/cause.ts';
import { type Event, normalEvent, warningEvent } from '../../../plan/controller.ts';
import { describeRefusal } from '../../../plan/refusals.ts';
import { mpiJobs, type Version } from '../api.ts';
import type { MpiPlan } from '../controller.ts';
import { ANNOTATIONS, workerIndex } from '../names.ts';
import type { Validated } from '../observe.ts';
import { replicaStatuses, type StatusBuilder, SUSPENDING, wasSuspended } from '../status.ts';
import type { Desired } from '../validate.ts';
import type { Placed } from './gang.ts';
import { deadlineOf, type Outcome, podsPastDeadline } from './outcome.ts';
import { finishCopy, planRetry } from './retries.ts';
import { kubectlRuntime } from './v1.ts';
import { sshRuntime } from './v2beta1.ts';
import { planEndOfWait, whyLauncherWaits } from './wait-for-workers.ts';

/** What differs between the two ways to start ranks. The lifecycle is the same for both. */
export interface Runtime {
  build: {
    launcherTemplate(desired: Desired): PodTemplate;
    workerTemplate(desired: Desired): PodTemplate;
    workerPod(desired: Desired, template: PodTemplate, index: number): Draft<Pod>;
  };
  /** The Event reasons for creating and deleting a pod, and for releasing the gang. */
  announce: Record<'create' | 'delete' | 'release', Announced>;
  /** What must exist before the pods do. */
  prerequisites(observed: Validated): Action[][];
  /** Starts the launcher, or keeps it going. */
  launch(observed: Placed): Action[][];
  /** Stops the launcher and then the workers. The other way round, the launcher would fail. */
  stop(observed: Validated): Action[][];
  /** The children that even a suspended job has. */
  whileSuspended?(observed: Placed): Action[][];
  isRunning(observed: Validated): boolean;
  outcome(observed: Validated): Outcome | undefined;
  /** What an ended job needs beside the deletion of its workers. `isExpired` is of its TTL. */
  cleanup(observed: Validated, isExpired: boolean): Action[][];
}

export const RUNTIMES: Record<Version, Runtime> = { v1: kubectlRuntime, v2beta1: sshRuntime };

export const deletePods = ({ version }: Desired, targets: readonly Pod[]): Action[] =>
  targets.map((pod) => remove(pods, pod, RUNTIMES[version].announce.delete));

const releaseGang = ({ job, version, scheduler, seen }: Validated) =>
  releaseGangs(scheduler, job, seen, RUNTIMES[version].announce.release);

const unfinishedPods = ({ allPods, leftOver }: Validated) =>
  [...allPods, ...leftOver].filter((pod) => !isFinished(pod));

function waitingForPods(reason: string, ending: readonly Pod[]): Cause {
  const names = ending.map(({ metadata }) => metadata.name).toSorted();
  const about = ending[0] && aboutOf(ending[0]);
  return waiting(reason, `waiting for pods to end: ${listSome(names)}`, { about });
}

/** Kueue gives the job's quota away once no pod is active, so each counts until it has ended. */
export function planSuspended(observed: Validated, status: StatusBuilder): MpiPlan {
  const { name, version } = observed;
  const message = `MPIJob ${name} is suspended`;
  status.setNotRunning('MPIJobSuspended', message);
  const ending = unfinishedPods(observed);
  const workers = ending.filter((pod) => workerIndex(observed, pod) !== undefined).length;
  const { Launcher, Worker } = replicaStatuses(observed);
  status.value.replicaStatuses = {
    Launcher: { ...Launcher, active: ending.length - workers || undefined },
    Worker: { ...Worker, active: workers || undefined },
  };
  const steps = RUNTIMES[version].stop(observed);
  if (ending.length > 0 && !status.has('Suspended')) {
    status.set('Suspended', false, SUSPENDING, `MPIJob ${name} is stopping its pods`);
    return { steps, cause: waitingForPods('Suspending', ending) };
  }
  status.set('Suspended', true, 'MPIJobSuspended', message);
  const cause = waiting('Suspended', 'spec.runPolicy.suspend is true');
  return { steps: [...steps, releaseGang(observed)], cause };
}

/** Clears away the pods from before a suspension. Undefined once there are none. */
export function planResuming(observed: Validated): MpiPlan | undefined {
  const ending = unfinishedPods(observed).filter(isTerminating);
  if (ending.length > 0) return { cause: waitingForPods('Resuming', ending) };
  const finished = observed.workers.filter(isFinished);
  return finished.length > 0 ? { steps: [deletePods(observed, finished)] } : undefined;
}

function* createMissingWorkers(observed: Placed): Iterable<Action> {
  const { build, announce } = RUNTIMES[observed.version];
  const present = new Set(observed.workers.map((pod) => workerIndex(observed, pod)));
  for (let index = 0; index < observed.workerCount; index++) {
    if (!present.has(index))
      yield keep(pods, build.workerPod(observed, observed.templates.worker, index), announce.create);
  }
}

function whyNotRunning(observed: Placed): Wait {
  const { workerCount, workers, launchers, leftOver, hasAllWorkers, placement } = observed;
  if (leftOver.length > 0) return { cause: waitingForPods('Restarting', leftOver) };
  const launcher = launchers.find((pod) => !isFinished(pod));
  const current = launcher ? [...workers, launcher] : workers;
  const ofGang = placement.wait(current);
  if (ofGang.cause) return ofGang;
  const cause = whyAnyStuck(current);
  if (cause) return { cause };
  if (hasAllWorkers && workers.every(isRunning)) {
    const wait = launcher && isRunning(launcher) ? {} : whyLauncherWaits(observed);
    if (wait) return wait;
  }
  const ready = workers.filter(isReady).length;
  return ready < workerCount
    ? { cause: waiting('WorkersStarting', `${ready} of ${workerCount} workers are ready`) }
    : { cause: waiting('LauncherStarting', 'the launcher is not running yet') };
}

function* warningsOf({ version, attempt, seen }: Validated): Iterable<Event> {
  const refusal = seen.refusals.find(({ action }) => action.type === 'keep' && action.kind === pods);
  // training-operator says this beside MPIJobFailed.
  if (refusal && version === 'v1') yield warningEvent('FailedCreatePod', describeRefusal(refusal));
  if (attempt.lost) yield warningEvent('WorkerLost', attempt.lost);
}

/** An operator may have started the job, and stopped before it saved the status. */
function startedAt({ job, configMap, seen }: Validated): number {
  return configMap && !job.status ? Math.max(createdAt(job), createdAt(configMap)) : seen.now;
}

export function planActive(observed: Placed, status: StatusBuilder): MpiPlan {
  const { name, version, allPods, surplus, attempt, placement } = observed;
  const runtime = RUNTIMES[version];
  if (wasSuspended(status.value)) {
    status.set('Suspended', false, 'MPIJobResumed', `MPIJob ${name} is resumed`);
    status.value.startTime = undefined;
  }
  // Volcano takes a group that loses a pod for queued again, so only a job without pods waits.
  const isQueued = version === 'v1' && !placement.admitted && allPods.length === 0;
  if (!isQueued) status.value.startTime ??= timestamp(startedAt(observed));
  status.value.replicaStatuses = replicaStatuses(observed);

  const retry = planRetry(observed);
  if (retry && version === 'v1') status.set('Restarting', true, 'MPIJobRestarting', retry.message);
  else if (runtime.isRunning(observed))
    status.set('Running', true, 'MPIJobRunning', `MPIJob ${name} is running`);

  const endOfWait = planEndOfWait(observed);
  const podSteps = () => [
    [
      ...deletePods(observed, [...surplus, ...(retry?.pods ?? [])]),
      ...(retry?.launcherJob ? [remove(jobs, retry.launcherJob)] : []),
      ...(endOfWait.actions ?? []),
    ],
    createMissingWorkers(observed),
    ...(attempt.lost ? [] : runtime.launch(observed)),
  ];
  const { cause, wakeAt } = retry ?? whyNotRunning(observed);
  return {
    steps: [...runtime.prerequisites(observed), placement.keep, ...(isQueued ? [] : podSteps())],
    events: [...warningsOf(observed), ...(endOfWait.events ?? [])],
    cause,
    wakeAt: earliest(wakeAt, endOfWait.wakeAt, deadlineOf(observed, status.value)),
  };
}

function podsToClean({ policy: { cleanPodPolicy }, owner, allPods, launchers, recovery }: Validated): Pod[] {
  const own = allPods.filter((pod) => isOwnedBy(pod, owner) && !isTerminating(pod));
  // A launcher that hangs would keep its ranks running.
  const running = recovery.isOn ? launchers.filter((pod) => own.includes(pod) && !isFinished(pod)) : [];
  if (cleanPodPolicy === 'None') return running;
  return cleanPodPolicy === 'All' ? own : own.filter((pod) => !isFinished(pod));
}

export function planEnded(observed: Validated, { value: status }: StatusBuilder): MpiPlan {
  const { job, version, policy, launchers, seen } = observed;
  const hasLauncherEnded = launchers.every(isFinished);
  // mpi-operator fails a job on an eviction and lets its launcher run on, which a takeover must not cut short.
  if (!status.completionTime && !hasLauncherEnded) return {};
  status.completionTime ||= timestamp(seen.now);

  const expiresAt = expiryOf(status.completionTime, policy.ttlSecondsAfterFinished);
  const isExpired = isDue(expiresAt, seen.now);
  if (isExpired && (version === 'v1' || annotationOf(job, ANNOTATIONS.deleteAfterTtl) === 'true')) {
    const events = { done: 'SuccessfulDeleteJob', failed: 'FailedDeleteJob' };
    return { steps: [[remove(mpiJobs, job, { events })]] };
  }
  const release = releaseGang(observed);
  const terminated = normalEvent('JobTerminated', 'The job has ended, so its gang is released');
  const leaving = new Set([...podsToClean(observed), ...podsPastDeadline(observed, status)]);
  const stopsAt = hasLauncherEnded ? undefined : deadlineOf(observed, status);
  return {
    events: version === 'v1' && release.length > 0 ? [terminated] : [],
    steps: [
      [...release, ...deletePods(observed, [...leaving])],
      ...RUNTIMES[version].cleanup(observed, isExpired),
      finishCopy(observed),
    ],
    wakeAt: earliest(...[expiresAt, stopsAt].filter((time) => !isDue(time, seen.now))),
  };
}
