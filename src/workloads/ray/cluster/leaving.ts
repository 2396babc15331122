import { pods } from '../../../api/core-kinds.ts';
import { compareText, isTerminating, type Pod } from '../../../api/objects.ts';
import { MINUTE, parseTimestamp } from '../../../lib/time.ts';
import { type Action, remove } from '../../../plan/actions.ts';
import { type Cause, stuck, waiting } from '../../../plan/cause.ts';
import { isHead } from './head.ts';

const DELETED = { events: { done: 'DeletedPod', failed: 'FailedToDeletePodCollection' } };

/** A pod's deletion time already includes its grace period. */
export function overdueAt(pod: Pod): number {
  return (parseTimestamp(pod.metadata.deletionTimestamp) ?? Infinity) + MINUTE;
}

/** The head comes first, since its autoscaler would ask for new workers, unless `headLast` makes it a step of its own. */
export function removeAll(owned: readonly Pod[], headLast = false): Action[][] {
  const staying = owned.filter((pod) => !isTerminating(pod));
  const removals = (all: Pod[]) => all.map((pod) => remove(pods, pod, DELETED));
  const [heads, workers] = [
    removals(staying.filter(isHead)),
    removals(staying.filter((pod) => !isHead(pod))),
  ];
  return headLast ? [workers, heads] : [[...heads, ...workers]];
}

/** Waits for pods to go, and names one that should have gone by now. `purpose` follows "before". */
export function untilGone(
  leaving: readonly Pod[],
  purpose: string,
  now: number,
): { cause?: Cause; wakeAt?: number } {
  let first: { pod: Pod; due: number } | undefined;
  for (const pod of leaving) {
    const due = overdueAt(pod);
    if (!first || (due - first.due || compareText(pod.metadata.name, first.pod.metadata.name)) < 0)
      first = { pod, due };
  }
  if (!first) return {};
  const { name, namespace, finalizers } = first.pod.metadata;
  const about = { kind: 'Pod', name, namespace };
  if (now < first.due) {
    const subject = leaving.length === 1 ? `pod ${name}` : `${leaving.length} pods`;
    const wakeAt = Number.isFinite(first.due) ? first.due : undefined;
    return { cause: waiting('PodsTerminating', `${subject} must go before ${purpose}`, { about }), wakeAt };
  }
  const next = finalizers?.length
    ? `Find out why its finalizers are not removed: ${finalizers.join(', ')}.`
    : 'Check its node. If that is gone for good, delete the pod with --force.';
  const message = `pod ${name} is stuck terminating, and must go before ${purpose}`;
  return { cause: stuck('PodStuckTerminating', message, { about, next }) };
}
