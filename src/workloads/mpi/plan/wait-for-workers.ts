// A launcher whose init container is still trying to reach the workers: when it is told to go on, and when it never can.
import { configMaps, pods } from '../../../api/core-kinds.ts';
import { annotationOf, type Pod } from '../../../api/objects.ts';
import { howItEnded } from '../../../common/pods/diagnosis.ts';
import { isFinished, isReady, readyChangedAt } from '../../../common/pods/state.ts';
import { MINUTE, parseTimestamp } from '../../../lib/time.ts';
import { type Action, annotate, keep } from '../../../plan/actions.ts';
import { aboutOf, stuck, type Wait, waiting } from '../../../plan/cause.ts';
import { type Event, warningEvent } from '../../../plan/controller.ts';
import { ATTEMPT } from '../attempt.ts';
import { childMetadata } from '../build/base.ts';
import { GO_ON, WAIT_CONTAINER } from '../build/wait-container.ts';
import { ANNOTATIONS, configName, TAKEN } from '../names.ts';
import { pinOf, type Validated } from '../observe.ts';
import { isElastic } from '../validate.ts';
import { failure, type Outcome } from './outcome.ts';
import { isRetried } from './retries.ts';

/** Changing a pod has its kubelet refresh the pod's files at once. */
const WAIT_ENDED = 'muster.dev/wait-ended';

/** Longer than DNS caches that a name does not exist, and than a slow sshd takes to start. */
const REACHABLE_WITHIN = 2 * MINUTE;
/** Longer than a new node and a large image take. A job may be elastic in a script that Muster cannot see. */
const READY_WITHIN = 30 * MINUTE;
/** Longer than a kubelet takes to refresh a pod's files. */
const GOES_ON_WITHIN = 2 * MINUTE;

function waitingSince(launcher: Pod): number | undefined {
  const status = launcher.status?.initContainerStatuses?.find(({ name }) => name === WAIT_CONTAINER);
  return parseTimestamp(status?.state?.running?.startedAt);
}

/**
 * When a waiting launcher is told to go on. Its own command may reach workers that the init container cannot, as in a
 * service mesh, and an elastic job needs only some of them.
 */
function waitOf(observed: Validated) {
  const { job, workerCount, launchers, workers, seen } = observed;
  const launcher = launchers.find(waitingSince);
  const ready = workers.filter(isReady);
  if (!launcher || ready.length === 0) return undefined;
  const hasAll = ready.length === workerCount;
  if (!hasAll && annotationOf(job, ANNOTATIONS.wait) === 'true') return undefined;
  const since = ready.map(readyChangedAt).reduce((a, b) => Math.max(a, b), waitingSince(launcher) ?? 0);
  const limit = hasAll || isElastic(observed) ? REACHABLE_WITHIN : READY_WITHIN;
  return { launcher, ready, limit, endsAt: since + limit, isOver: seen.now >= since + limit };
}

/**
 * Keeps the hostfile and the scripts, by file name. Once the wait is over, one of them tells the launcher so.
 * It is created with the job's state, so it must be the first child.
 */
export function keepConfigMap(observed: Validated, files: Record<string, string>): Action {
  const data = { ...files };
  if (waitOf(observed)?.isOver) data['discover_hosts.sh'] += `\n${GO_ON}\n`;
  const annotations = { ...pinOf(observed), ...ATTEMPT.write(observed.attempt.record) };
  const metadata = { ...childMetadata(observed, configName(observed)), annotations };
  return keep(configMaps, { metadata, data }, { owns: ['data'], ...TAKEN });
}

export function planEndOfWait(observed: Validated): {
  actions?: Action[];
  events?: Event[];
  wakeAt?: number;
} {
  const wait = waitOf(observed);
  if (!wait?.isOver) return { wakeAt: wait?.endsAt };
  const { launcher, ready, limit } = wait;
  const message =
    `${ready.length} of ${observed.workerCount} workers have been ready for ${limit / MINUTE} minutes, so pod ${launcher.metadata.name} ` +
    `goes on without having reached them all; the annotation ${ANNOTATIONS.wait}: "false" skips this wait`;
  const actions = [annotate(pods, launcher, { [WAIT_ENDED]: 'true' })];
  return { actions, events: [warningEvent('WaitForWorkersEnded', message)] };
}

/** For a job whose workers all run. A launcher that an earlier release made cannot be told to go on, so it gets stuck. */
export function whyLauncherWaits(observed: Validated): Wait | undefined {
  const wait = waitOf(observed);
  if (!wait) return undefined;
  const about = aboutOf(wait.launcher, WAIT_CONTAINER);
  const { name } = about;
  const wakeAt = wait.endsAt + GOES_ON_WITHIN;
  const cause = waiting('ReachingWorkers', `pod ${name} is trying to reach the workers`, { about });
  if (observed.seen.now < wakeAt) return { cause, wakeAt };
  const message = `the workers are running, but pod ${name} cannot reach them all; the log of its container ${WAIT_CONTAINER} says why`;
  const next = `Correct that, or create the job with the annotation ${ANNOTATIONS.wait}: "false".`;
  return { cause: stuck('WorkersUnreachable', message, { about, next }) };
}

/** A launcher would wait for ever for a worker that has ended, and that nothing will replace. */
export function neverReachable(observed: Validated): Outcome | undefined {
  if (!observed.launchers.some(waitingSince)) return undefined;
  const ended = observed.workers.find((pod) => isFinished(pod) && !isRetried(observed, pod));
  return ended && failure(`${howItEnded(ended)} before the launcher could reach it`);
}
