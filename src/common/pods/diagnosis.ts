import { findCondition } from '../../api/conditions.ts';
import {
  allContainers,
  compareText,
  type ContainerStatus,
  isTerminating,
  oldestFirst,
  type Pod,
} from '../../api/objects.ts';
import { MINUTE, parseTimestamp, SECOND } from '../../lib/time.ts';
import { aboutOf, type Cause, causeFrom, mergeWaits, stuck, type Wait, waiting } from '../../plan/cause.ts';
import { sortedBy } from '../replicas.ts';
import { containerStatuses, exitCodeOf, isFinished, isReady, readyChangedAt } from './state.ts';

const PULL_FAILURES = new Set(['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull']);
const START_FAILURES = new Set(['CreateContainerConfigError', 'CreateContainerError']);
/** The kubelet may restart a container before it reports that the pod is no longer ready. */
const STATUS_LAG = 10 * SECOND;
const SCHEDULED_WITHIN = 30 * SECOND;

const MISSING = {
  secret: 'Secret',
  configmap: 'ConfigMap',
  persistentvolumeclaim: 'PersistentVolumeClaim',
} as const;

export function causeOfMissing(pod: Pod, kind: string, name: string): Cause {
  const next = `Create ${kind} ${name} in namespace ${pod.metadata.namespace}, or correct the name in the pod template.`;
  const message = `pod ${pod.metadata.name} needs ${kind} ${name}, which does not exist`;
  return stuck(`Missing${kind}`, message, { about: aboutOf(pod), next });
}

/** Reads the words in which the kubelet and the scheduler say that something is not there. */
export function missingIn(message: string | undefined, pod: Pod): Cause | undefined {
  const [, kind, name] =
    /\b(secret|configmap|persistentvolumeclaim) "([^"]+)" not found/.exec(message ?? '') ?? [];
  return name ? causeOfMissing(pod, MISSING[kind as keyof typeof MISSING], name) : undefined;
}

/** The exit that explains why a container is not ready. One from before the pod was last ready explains nothing. */
function lastExit(pod: Pod, { state, lastState }: ContainerStatus) {
  if (state?.terminated) return state.terminated;
  const runningSince = parseTimestamp(state?.running?.startedAt) ?? Infinity;
  return readyChangedAt(pod) > runningSince + STATUS_LAG ? undefined : lastState?.terminated;
}

function whyContainerIsStuck(pod: Pod, status: ContainerStatus): Cause | undefined {
  if (status.ready) return undefined;
  const subject = `container ${status.name} of pod ${pod.metadata.name}`;
  const about = aboutOf(pod, status.name);
  const { reason = '', message = '' } = status.state?.waiting ?? {};

  // The kubelet alternates between a failure and its back-off; one wording for both keeps the status quiet.
  if (PULL_FAILURES.has(reason)) {
    const image = allContainers(pod.spec).find(({ name }) => name === status.name)?.image;
    const next = "Check the image's name and tag, and the pod's imagePullSecrets.";
    return stuck('ImagePullFailed', `${subject} cannot pull image ${image}`, { about, next });
  }
  if (START_FAILURES.has(reason)) {
    const next = 'Create what it names, or correct the pod template.';
    return missingIn(message, pod) ?? stuck(reason, `${subject} cannot start: ${message}`, { about, next });
  }

  const exit = lastExit(pod, status);
  if (reason === 'RunContainerError' || (exit?.reason === 'StartError' && !status.state?.running)) {
    // The runtime wraps the one useful clause in its own call stack.
    const why = (exit?.reason === 'StartError' ? (exit.message ?? message) : message).replace(
      /^.*(?=exec: )|: unknown$/gs,
      '',
    );
    const next = "Correct the container's command or image.";
    return stuck('StartError', `${subject} cannot start: ${why}`, { about, next });
  }
  if (exit?.reason === 'OOMKilled') {
    const next = "Raise the container's memory limit, or use less memory.";
    return stuck(
      'OOMKilled',
      `${subject} was killed for exceeding its memory limit (exit code ${exit.exitCode})`,
      { about, next },
    );
  }
  if (!exit || (exit.exitCode === 0 && reason !== 'CrashLoopBackOff')) return undefined;
  const previous = status.restartCount > 0 ? ' --previous' : '';
  const logs = `kubectl logs ${pod.metadata.name} -c ${status.name} -n ${pod.metadata.namespace}${previous}`;
  const next = `Correct what makes it exit. Its whole log: ${logs}`;
  return status.restartCount > 0 || reason === 'CrashLoopBackOff'
    ? stuck('CrashLoop', `${subject} keeps exiting with code ${exit.exitCode}`, { about, next })
    : stuck('ContainerFailed', `${subject} exited with code ${exit.exitCode}`, { about, next });
}

/** Why a pod is not ready, unless it is merely starting, leaving or done. */
export function whyStuck(pod: Pod): Cause | undefined {
  if (isReady(pod) || isTerminating(pod) || pod.status?.phase === 'Succeeded') return undefined;
  const { name } = pod.metadata;
  const about = aboutOf(pod);

  const scheduled = findCondition(pod.status?.conditions, 'PodScheduled');
  if (scheduled?.status === 'False' && scheduled.reason !== 'SchedulingGated') {
    const why =
      scheduled.message?.replace(/ (no new claims to deallocate, )?preemption:.*/s, '') ?? scheduled.reason;
    const next = 'Ask for less, relax the placement rules, or add nodes.';
    return (
      missingIn(why, pod) ??
      stuck('Unschedulable', `pod ${name} cannot be scheduled: ${why}`, { about, next })
    );
  }
  if (pod.status?.phase === 'Failed' && pod.status.reason) {
    return stuck('PodFailed', `pod ${name} failed: ${pod.status.reason}: ${pod.status.message ?? ''}`, {
      about,
    });
  }
  for (const status of containerStatuses(pod)) {
    const cause = whyContainerIsStuck(pod, status);
    if (cause) return cause;
  }
  return pod.status?.phase === 'Failed' ? stuck('PodFailed', `pod ${name} failed`, { about }) : undefined;
}

/** The cause of the stuck pod whose name sorts first, so that the answer does not depend on the order of a list. */
export function whyAnyStuck(pods: Iterable<Pod>): Cause | undefined {
  let first: { name: string; cause: Cause } | undefined;
  for (const pod of pods) {
    const { name } = pod.metadata;
    const cause = first && first.name < name ? undefined : whyStuck(pod);
    if (cause) first = { name, cause };
  }
  return first?.cause;
}

/** A pod's deletion time already includes its grace period. */
export function overdueAt(pod: Pod): number {
  return (parseTimestamp(pod.metadata.deletionTimestamp) ?? Infinity) + MINUTE;
}

/** Names the pod that has been terminating for longest, once that is too long. Until then, says when to look again. */
export function whyStuckTerminating(pods: readonly Pod[], now: number): Wait {
  const [pod] = sortedBy(pods.filter(isTerminating), (each) => [overdueAt(each), each.metadata.name]);
  if (!pod) return {};
  if (now < overdueAt(pod)) return { wakeAt: overdueAt(pod) };
  const { name, finalizers } = pod.metadata;
  const next = finalizers?.length
    ? `Find out why its finalizers are not removed: ${finalizers.join(', ')}.`
    : 'Check its node. If that is gone for good, delete the pod with --force.';
  return {
    cause: stuck('PodStuckTerminating', `pod ${name} is stuck terminating`, { about: aboutOf(pod), next }),
  };
}

/** For a finished pod: `pod a exited with code 1`, or `pod a failed: Evicted: …` if its node ended it. */
export function howItEnded(pod: Pod): string {
  const { phase, reason, message } = pod.status ?? {};
  const subject = `pod ${pod.metadata.name}`;
  if (reason) return `${subject} failed: ${reason}${message ? `: ${message}` : ''}`;
  const code = phase === 'Succeeded' ? 0 : exitCodeOf(pod);
  if (code === undefined) return `${subject} failed`;
  const isOom = containerStatuses(pod).some(({ state }) => state?.terminated?.reason === 'OOMKilled');
  return `${subject} exited with code ${code}${isOom ? ' (OOMKilled)' : ''}`;
}

export function disruptionTarget({ status }: Pod) {
  const condition = findCondition(status?.conditions, 'DisruptionTarget');
  return condition?.status === 'True' ? condition : undefined;
}

const DISRUPTED_BY: Partial<Record<string, string>> = {
  PreemptionByScheduler: 'preempted',
  DeletionByPodGC: 'lost with its node',
};

/** `pod a was evicted (…)`, or preempted, or deleted. Undefined for a pod that runs on, or that ended by itself. */
export function disruptionOf(pod: Pod): string | undefined {
  if (!isTerminating(pod) && !isFinished(pod)) return undefined;
  const { reason, message } = pod.status ?? {};
  const was = (what: string, why?: string) => `pod ${pod.metadata.name} was ${what}${why ? ` (${why})` : ''}`;
  if (reason === 'Evicted') return was('evicted', message);
  const target = disruptionTarget(pod);
  if (target) return was(DISRUPTED_BY[target.reason ?? ''] ?? 'evicted', target.message);
  return isFinished(pod) ? undefined : was('deleted');
}

/** Whether a pod that is not ready has failed or restarted. A restart from before it was last ready does not count. */
export function hasCrashed(pod: Pod): boolean {
  if (isReady(pod) || pod.status?.phase === 'Succeeded') return false;
  const hasRestarted = ({ restartCount, state, lastState }: ContainerStatus) => {
    if (restartCount === 0) return false;
    if (state?.waiting || state?.terminated?.exitCode) return true;
    const at = lastState?.terminated?.finishedAt ?? (state?.running ?? state?.terminated)?.startedAt;
    return (parseTimestamp(at) ?? Infinity) >= readyChangedAt(pod) - STATUS_LAG;
  };
  return pod.status?.phase === 'Failed' || containerStatuses(pod).some(hasRestarted);
}

/**
 * Pods that work together fail one after another, and only the first shows why. One that has never run sorts before
 * those that gave up waiting for it.
 */
export function firstFailedFirst(a: Pod, b: Pod): number {
  const hasExited = (pod: Pod) =>
    containerStatuses(pod).some(
      ({ state, lastState }) => (state?.terminated ?? lastState?.terminated)?.exitCode,
    );
  return (
    Number(hasExited(a)) - Number(hasExited(b)) || readyChangedAt(a) - readyChangedAt(b) || oldestFirst(a, b)
  );
}

/** For a pod that shows no failure, and yet will not turn ready. */
function whyIdle(pod: Pod, now: number): Wait {
  const { name, creationTimestamp } = pod.metadata;
  const about = aboutOf(pod);
  if (pod.status?.phase === 'Succeeded') {
    const next = 'Keep its command running, or set restartPolicy: Always; then delete the pod.';
    return { cause: stuck('PodCompleted', `pod ${name} has exited`, { about, next }) };
  }
  if (pod.spec.nodeName || pod.status?.conditions?.length || pod.spec.schedulingGates?.length) return {};
  const message = `scheduler ${pod.spec.schedulerName ?? 'default-scheduler'} has not looked at pod ${name}`;
  const cause = stuck('NotScheduled', message, {
    about,
    next: 'Check that it runs, or change spec.schedulerName.',
  });
  return causeFrom((parseTimestamp(creationTimestamp) ?? now) + SCHEDULED_WITHIN, now, cause);
}

/** Why pods that should run for ever are not ready: one has failed, has exited, is not scheduled or will not terminate. */
export function whyPodsNotReady(pods: readonly Pod[], now: number): Wait {
  const starting = pods.filter((pod) => !isReady(pod) && !isTerminating(pod)).sort(oldestFirst);
  const [failed] = starting.filter(whyStuck).sort(firstFailedFirst);
  const idle = starting.map((pod) => whyIdle(pod, now));
  return mergeWaits([{ cause: failed && whyStuck(failed) }, ...idle, whyStuckTerminating(pods, now)]);
}

/** Waits for pods to go, and names one that should have gone by now. `purpose` follows "before". */
export function untilGone(leaving: readonly Pod[], purpose: string, now: number): Wait {
  // Without sorting, since this runs on every pass while tens of thousands of pods terminate.
  let first: { pod: Pod; due: number } | undefined;
  for (const pod of leaving) {
    const due = overdueAt(pod);
    if (!first || (due - first.due || compareText(pod.metadata.name, first.pod.metadata.name)) < 0)
      first = { pod, due };
  }
  if (!first) return {};
  const { cause, wakeAt } = whyStuckTerminating([first.pod], now);
  if (cause) return { cause: { ...cause, message: `${cause.message}, and must go before ${purpose}` } };
  const subject = leaving.length === 1 ? `pod ${first.pod.metadata.name}` : `${leaving.length} pods`;
  const about = aboutOf(first.pod);
  return { cause: waiting('PodsTerminating', `${subject} must go before ${purpose}`, { about }), wakeAt };
}
