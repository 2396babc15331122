// A pod in which Ray has ended is replaced at once, unless its group's pods keep failing soon after they start. Then it
// stays for a growing delay, which also leaves its log to be read.
import { oldestFirst, type Pod, type PodTemplate } from '../../../../api/objects.ts';
import { type Backoff, countFailure, unlessReset } from '../../../../common/crash-backoff.ts';
import { whyStuck } from '../../../../common/pods/diagnosis.ts';
import { containerStatusOf, isFinished, isRunning } from '../../../../common/pods/state.ts';
import { MINUTE, parseTimestamp, SECOND } from '../../../../lib/time.ts';
import { aboutOf, type Cause, stuck } from '../../../../plan/cause.ts';
import { type Event, warningEvent } from '../../../../plan/controller.ts';
import type { Observed } from '../observe.ts';
import { isOutdated } from '../revisions.ts';
import { rayContainer } from '../spec.ts';

/** A pod that ran for longer is replaced at once, and is not counted. */
const MIN_LIFETIME = 5 * MINUTE;
const POLICY = { first: 2 * SECOND, longest: 5 * MINUTE, resetAfter: 10 * MINUTE };

export interface GroupBackoff extends Backoff {
  /** Of the template that the failed pods were made from. An edit starts the count again. */
  hash: string;
  /** From the second failure on. It outlasts the pod, so that the exit code stays in the status. */
  cause?: Cause;
}

interface FailedPods {
  /** The pods to delete now. */
  replaced: ReadonlySet<Pod>;
  backoff?: GroupBackoff;
  events?: Event[];
  /** Set while failed pods stay for their delay. */
  wakeAt?: number;
}

/** By name, since a webhook may have put a container before Ray's. */
function rayExit(pod: Pod, container: string) {
  return (containerStatusOf(pod, container) ?? containerStatusOf(pod))?.state?.terminated;
}

/** Ray will not run in it again, though a sidecar may keep the pod running. */
function hasEnded(pod: Pod, container: string): boolean {
  if (!isRunning(pod)) return isFinished(pod);
  return pod.spec.restartPolicy === 'Never' && rayExit(pod, container) !== undefined;
}

function lifetime(pod: Pod, container: string, now: number): number {
  const { startedAt, finishedAt } = rayExit(pod, container) ?? {};
  // The kubelet reports the epoch for a container that never started.
  const start = parseTimestamp(startedAt) || parseTimestamp(pod.metadata.creationTimestamp);
  return (parseTimestamp(finishedAt) ?? now) - (start ?? now);
}

function failureCause(pod: Pod): Cause {
  const message = `Ray ended in pod ${pod.metadata.name} with exit code 0`;
  const next = 'Check that the command of its first container runs `ray start --block`.';
  return whyStuck(pod) ?? stuck('RayExited', message, { about: aboutOf(pod), next });
}

export function planFailedPods(
  members: readonly Pod[],
  { name, hash, template }: { name: string; hash: string; template: PodTemplate },
  { notes, seen: { now } }: Observed,
): FailedPods {
  const container = rayContainer(template).name;
  const noted = unlessReset(notes?.get(name)?.backoff, POLICY, now);
  const earlier = noted?.hash === hash ? noted : undefined;
  const ended = members.filter((pod) => hasEnded(pod, container));
  const isEarly = (pod: Pod) => !isOutdated(pod, hash) && lifetime(pod, container, now) < MIN_LIFETIME;
  const early = ended.filter(isEarly).toSorted(oldestFirst);
  const [first] = early;
  if (!first) return { replaced: new Set(ended), backoff: earlier && { ...earlier, pods: [] } };

  const uids = early.map(({ metadata }) => metadata.uid);
  const backoff: GroupBackoff = { ...earlier, ...countFailure(earlier, uids, POLICY, now), hash };
  const { failures, replaceAt } = backoff;
  const events: Event[] = [];
  if (failures !== earlier?.failures) {
    const { reason, message, about, next } = failureCause(first);
    const delay = `after ${failures} early failures in a row, the delay before a new pod is ${(replaceAt - now) / SECOND}s`;
    if (failures > 1) backoff.cause = stuck(reason, `${message}; ${delay}`, { about, next });
    else if (first.status?.phase !== 'Succeeded') events.push(warningEvent(reason, message));
  }
  if (now >= replaceAt) return { replaced: new Set(ended), backoff, events };
  return { replaced: new Set(ended.filter((pod) => !isEarly(pod))), backoff, events, wakeAt: replaceAt };
}

/** Once a group is ready, its past failures are no longer a cause. The next one still lengthens the delay. */
export function nextBackoff({ backoff }: FailedPods, ready: boolean): GroupBackoff | undefined {
  return backoff && ready ? { ...backoff, cause: undefined } : backoff;
}
