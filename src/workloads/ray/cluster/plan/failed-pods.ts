// A dead pod is replaced at once, unless its group keeps dying young. Then it stays for a growing delay, which also
// leaves its log to be read.
import { type ContainerStatus, oldestFirst, type Pod } from '../../../../api/objects.ts';
import { whyStuck } from '../../../../common/pods/diagnosis.ts';
import { isFinished, isRunning } from '../../../../common/pods/state.ts';
import { backOff, MINUTE, parseTimestamp, SECOND } from '../../../../lib/time.ts';
import { type Cause, stuck } from '../../../../plan/cause.ts';
import type { Event } from '../../../../plan/controller.ts';
import { isOutdated } from '../revisions.ts';

const YOUNG = 5 * MINUTE;
const FIRST_DELAY = 2 * SECOND;
const LONGEST_DELAY = 5 * MINUTE;
const FORGIVEN_AFTER = 10 * MINUTE;

/** A group's run of early deaths. Pods that die together count once. */
export interface Streak {
  /** The template that they were made from. An edit starts afresh. */
  hash: string;
  length: number;
  replaceAt: number;
  /** The UIDs of the dead that are counted already. */
  counted: ReadonlySet<string>;
  cause?: Cause;
}

export interface Burial {
  /** The dead pods that stay until `wakeAt`. */
  held: ReadonlySet<Pod>;
  streak?: Streak;
  /** For a group that is not ready. It outlasts the pod, so that the exit code stays in the status. */
  cause?: Cause;
  events?: Event[];
  wakeAt?: number;
}

/** By name, since a webhook may have put a container before Ray's. */
function rayStatus({ spec, status }: Pod, container: string): ContainerStatus | undefined {
  const named = (name: string | undefined) => status?.containerStatuses?.find((each) => each.name === name);
  return named(container) ?? named(spec.containers[0]?.name);
}

/** Ray will not run in it again, though a sidecar may keep the pod running. */
export function isDead(pod: Pod, container: string): boolean {
  if (!isRunning(pod)) return isFinished(pod);
  return pod.spec.restartPolicy === 'Never' && rayStatus(pod, container)?.state?.terminated !== undefined;
}

function lifetime(pod: Pod, container: string, now: number): number {
  const { startedAt, finishedAt } = rayStatus(pod, container)?.state?.terminated ?? {};
  // A container that never started is given the epoch.
  const born = parseTimestamp(startedAt) || parseTimestamp(pod.metadata.creationTimestamp);
  return (parseTimestamp(finishedAt) ?? now) - (born ?? now);
}

function obituary(pod: Pod): Cause {
  const { name, namespace } = pod.metadata;
  const about = { kind: 'Pod', name, namespace };
  const next = 'Check that the command of its first container runs `ray start --block`.';
  return whyStuck(pod) ?? stuck('RayExited', `Ray ended in pod ${name} with exit code 0`, { about, next });
}

export function bury(
  dead: readonly Pod[],
  { container, hash }: { container: string; hash: string },
  earlier: Streak | undefined,
  now: number,
): Burial {
  const standing = earlier?.hash === hash && now < earlier.replaceAt + FORGIVEN_AFTER ? earlier : undefined;
  const young = dead
    .filter((pod) => !isOutdated(pod, hash) && lifetime(pod, container, now) < YOUNG)
    .toSorted(oldestFirst);
  const counted = new Set(young.map(({ metadata }) => metadata.uid));
  const [first] = young;
  let streak = standing && { ...standing, counted };
  let events: Event[] | undefined;
  if (first && !young.some(({ metadata }) => standing?.counted.has(metadata.uid))) {
    const length = (standing?.length ?? 0) + 1;
    const delay = backOff(length - 1, FIRST_DELAY, LONGEST_DELAY);
    const { reason, message, about, next } = obituary(first);
    const told = `${message}; after ${length} early failures in a row, the delay before a new pod is ${delay / SECOND}s`;
    streak = { hash, length, counted, replaceAt: now + delay, cause: stuck(reason, told, { about, next }) };
    if (length === 1 && first.status?.phase !== 'Succeeded') events = [{ type: 'Warning', reason, message }];
  }
  const wakeAt = first && streak && now < streak.replaceAt ? streak.replaceAt : undefined;
  const cause = streak && streak.length > 1 ? streak.cause : undefined;
  return { held: new Set(wakeAt ? young : []), streak, cause, events, wakeAt };
}

/** Once the group is ready its failures explain nothing, though the next one still lengthens the delay. */
export function recovered(streak: Streak | undefined): Streak | undefined {
  return streak && { ...streak, cause: undefined };
}
