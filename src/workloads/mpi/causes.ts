import type { Pod } from '../../api/objects.ts';
import { whyAnyStuck } from '../../common/pods/diagnosis.ts';
import { containerStatuses, isFinished, isReady, isRunning } from '../../common/pods/state.ts';
import { MINUTE } from '../../lib/time.ts';
import { stuck, type Wait, waiting } from '../../plan/cause.ts';
import { allWorkers } from './members.ts';
import { ANNOTATIONS } from './names.ts';
import type { Outcome, PlacedRun, Run } from './runtime.ts';
import { heldSince, WAIT_CONTAINER, waitOf } from './wait-for-workers.ts';

/** Longer than a kubelet takes to refresh a pod's files. */
const GOES_ON_WITHIN = 2 * MINUTE;

/** Of the first container that failed. There is none for a pod that its node lost or refused. */
export function exitCodeOf(pod: Pod): number | undefined {
  const main = pod.status?.containerStatuses?.find(({ name }) => name === pod.spec.containers[0]?.name);
  const statuses = [main, ...containerStatuses(pod).toReversed()];
  return statuses.map((status) => status?.state?.terminated?.exitCode).find(Boolean);
}

export function howItEnded(pod: Pod): string {
  const { phase, reason, message } = pod.status ?? {};
  const subject = `pod ${pod.metadata.name}`;
  if (reason) return `${subject} failed: ${reason}${message ? `: ${message}` : ''}`;
  const code = phase === 'Succeeded' ? 0 : exitCodeOf(pod);
  if (code === undefined) return `${subject} failed`;
  const ranOut = containerStatuses(pod).some(({ state }) => state?.terminated?.reason === 'OOMKilled');
  return `${subject} exited with code ${code}${ranOut ? ' (OOMKilled)' : ''}`;
}

/** A launcher that is held back for a worker that has ended, and that nothing will replace, would wait for ever. */
export function neverReachable(
  { members }: Run,
  isReplaced: (pod: Pod) => boolean = () => false,
): Outcome | undefined {
  if (!members.launchers.some(heldSince)) return undefined;
  const ended = [...members.workers.values()].find((pod) => isFinished(pod) && !isReplaced(pod));
  const message = ended && `${howItEnded(ended)} before the launcher could reach it`;
  return message ? { type: 'Failed', reason: 'MPIJobFailed', message } : undefined;
}

/** A launcher that an earlier release made cannot be told to go on. */
function whyHeldBack({ seen }: Run, launcher: Pod, endsAt: number): Wait {
  const { name, namespace } = launcher.metadata;
  const about = { kind: 'Pod', name, namespace, container: WAIT_CONTAINER };
  const wakeAt = endsAt + GOES_ON_WITHIN;
  if (seen.now < wakeAt)
    return {
      cause: waiting('ReachingWorkers', `pod ${name} is trying to reach the workers`, { about }),
      wakeAt,
    };
  const message = `the workers are running, but pod ${name} cannot reach them all; the log of its container ${WAIT_CONTAINER} says why`;
  const next = `Correct that, or create the job with the annotation ${ANNOTATIONS.wait}: "false".`;
  return { cause: stuck('WorkersUnreachable', message, { about, next }) };
}

/** Why a job that has not ended is not running as it should. */
export function whyNotRunning(run: PlacedRun): Wait {
  const { job, members, placement } = run;
  const launcher = members.launchers.find((pod) => !isFinished(pod));
  const pods = [...members.workers.values(), ...(launcher ? [launcher] : [])];
  const ofGang = placement.wait(pods);
  if (ofGang.cause) return ofGang;
  const cause = whyAnyStuck(pods);
  if (cause) return { cause };
  if (launcher && isRunning(launcher) && allWorkers(job, members, isRunning)) return {};

  const wait = waitOf(run);
  if (wait && allWorkers(job, members, isRunning)) return whyHeldBack(run, wait.launcher, wait.endsAt);
  const ready = [...members.workers.values()].filter(isReady).length;
  return ready < job.worker.replicas
    ? { cause: waiting('WorkersStarting', `${ready} of ${job.worker.replicas} workers are ready`) }
    : { cause: waiting('LauncherStarting', 'the launcher is not running yet') };
}
