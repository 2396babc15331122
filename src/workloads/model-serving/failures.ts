// Deletes a pod that has failed, once its grace period and its back-off are over. Its loss then sets off the
// recovery policy. Until then it stays, so its log can be read.
import { findCondition } from '../../api/conditions.ts';
import { pods } from '../../api/core-kinds.ts';
import {
  annotationOf,
  type ContainerStatus,
  isTerminating,
  oldestFirst,
  type Pod,
} from '../../api/objects.ts';
import { whyStuck } from '../../common/pods/diagnosis.ts';
import { containerStatuses, isReady } from '../../common/pods/state.ts';
import { backOff, earliest, MINUTE, parseTimestamp, SECOND } from '../../lib/time.ts';
import { type Action, annotate, remove } from '../../plan/actions.ts';
import type { Event } from '../../plan/controller.ts';
import { type Fleet, podsOf, standing } from './groups.ts';
import { instanceName } from './labels.ts';

const FAILED_AT = 'muster.dev/failed-at';
const FIRST_DELAY = 10 * SECOND;
const LONGEST_DELAY = 5 * MINUTE;
/** A unit that lasts this long has its earlier failures forgotten. */
const FORGET_AFTER = 10 * MINUTE;
/** How long after a container's exit the kubelet may get round to marking its pod unready. */
const REPORTING_LAG = 10 * SECOND;

/** For each unit that recovery rebuilds: how often it has lately, and when and for which pod it last did. */
export type Rebuilds = ReadonlyMap<string, { count: number; at: number; podUid: string }>;

export interface Culling {
  actions: Action[];
  events: Event[];
  rebuilds: Rebuilds;
  wakeAt?: number;
}

function unreadySince(pod: Pod): number {
  return parseTimestamp(findCondition(pod.status?.conditions, 'Ready')?.lastTransitionTime) ?? 0;
}

function hasRestartedSince({ restartCount, state, lastState }: ContainerStatus, time: number): boolean {
  if (restartCount === 0) return false;
  if (state?.waiting || state?.terminated?.exitCode) return true;
  const at = lastState?.terminated?.finishedAt ?? (state?.running ?? state?.terminated)?.startedAt;
  return (parseTimestamp(at) ?? Infinity) >= time;
}

/**
 * The pods of an instance fail one after another, and only the first tells why. One that has never run goes before
 * those that gave up waiting for it.
 */
export function firstFailedFirst(a: Pod, b: Pod): number {
  const hasExited = (pod: Pod) =>
    Number(
      containerStatuses(pod).some(
        ({ state, lastState }) => (state?.terminated ?? lastState?.terminated)?.exitCode,
      ),
    );
  return hasExited(a) - hasExited(b) || unreadySince(a) - unreadySince(b) || oldestFirst(a, b);
}

/** A restart from before the pod was last ready says nothing about why it is unready now. */
function hasFailed(pod: Pod): boolean {
  if (isReady(pod) || pod.status?.phase === 'Succeeded') return false;
  const since = unreadySince(pod) - REPORTING_LAG;
  return (
    pod.status?.phase === 'Failed' ||
    containerStatuses(pod).some((status) => hasRestartedSince(status, since))
  );
}

/** When this failure was first seen, as noted on the pod. A note from before the pod was last ready is void. */
function notedFailure(pod: Pod): number | undefined {
  const at = parseTimestamp(annotationOf(pod, FAILED_AT));
  return at !== undefined && at >= unreadySince(pod) ? at : undefined;
}

/** The pods that are rebuilt together. A new revision starts with a clean record. */
function* recoveryUnits({ spec, groups }: Fleet): Generator<[string, Pod[]]> {
  for (const group of groups) {
    const instances = standing(group);
    if (spec.recoveryPolicy === 'ServingGroupRecreate')
      yield [`${group.ordinal}/${group.revision}`, instances.flatMap(podsOf)];
    else
      for (const one of instances)
        yield [`${group.ordinal}/${instanceName(one)}/${one.revision}`, podsOf(one)];
  }
}

function deletionEvent(pod: Pod, count: number): Event {
  const why = whyStuck(pod)?.message ?? `pod ${pod.metadata.name} restarted and is not ready`;
  return { type: 'Warning', reason: 'DeletingFailedPod', message: `${why}; rebuild ${count}` };
}

export function cullFailedPods(fleet: Fleet, now: number, before: Rebuilds = new Map()): Culling {
  const rebuilds = new Map([...before].filter(([, { at }]) => now - at < FORGET_AFTER));
  const culling: Culling = { actions: [], events: [], rebuilds };
  if (fleet.spec.recoveryPolicy === 'None') return culling;
  const grace = fleet.spec.template.restartGracePeriodSeconds * SECOND;

  for (const [key, members] of recoveryUnits(fleet)) {
    // One loss is enough to set off the policy.
    const failed = members.some(isTerminating) ? [] : members.filter(hasFailed).sort(firstFailedFirst);
    if (failed.length === 0) continue;
    const record = before.get(key);
    const isRepeat = failed.some(({ metadata }) => metadata.uid === record?.podUid);
    const firstSeen = earliest(...failed.map(notedFailure)) ?? now;
    const isRecent = record && firstSeen - record.at < FORGET_AFTER;
    if (isRecent) rebuilds.set(key, record);
    const earlier = isRecent ? record.count - Number(isRepeat) : 0;
    const delay = Math.max(grace, backOff(earlier, FIRST_DELAY, LONGEST_DELAY));

    const due = failed.find((pod) => (notedFailure(pod) ?? now) + delay <= now);
    if (due) {
      rebuilds.set(key, { count: earlier + 1, at: now, podUid: due.metadata.uid });
      culling.actions.push(remove(pods, due));
      culling.events.push(deletionEvent(due, earlier + 1));
      continue;
    }
    for (const pod of failed) {
      const at = notedFailure(pod) ?? Math.max(now, unreadySince(pod));
      culling.actions.push(annotate(pods, pod, { [FAILED_AT]: new Date(at).toISOString() }));
      culling.wakeAt = earliest(culling.wakeAt, at + delay);
    }
  }
  return culling;
}
