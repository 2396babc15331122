// Deletes a pod that has failed, once its grace period and its back-off are over. Its loss then triggers the recovery policy.
import { pods } from '../../../api/core-kinds.ts';
import { annotationOf, isTerminating, type Pod } from '../../../api/objects.ts';
import { type Backoff, type BackoffPolicy, delayAfter, unlessReset } from '../../../common/crash-backoff.ts';
import { hasTimedOut } from '../../../common/gang/yunikorn.ts';
import { firstFailedFirst, hasCrashed, whyStuck } from '../../../common/pods/diagnosis.ts';
import { readyChangedAt } from '../../../common/pods/state.ts';
import { earliest, MINUTE, parseTimestamp, SECOND } from '../../../lib/time.ts';
import { type Action, annotate, remove } from '../../../plan/actions.ts';
import { type Event, warningEvent } from '../../../plan/controller.ts';
import { activeInstances, podsOf } from '../groups.ts';
import { instanceName } from '../names.ts';
import type { Validated } from '../observe.ts';

const FAILED_AT = 'muster.dev/failed-at';
const BACKOFF: BackoffPolicy = { first: 10 * SECOND, longest: 5 * MINUTE, resetAfter: 10 * MINUTE };

/** For each set of pods that is rebuilt together. */
export type Backoffs = ReadonlyMap<string, Backoff>;

/** When this failure was first seen, as annotated on the pod. A time from before the pod was last ready does not count. */
function failedAt(pod: Pod): number | undefined {
  const at = parseTimestamp(annotationOf(pod, FAILED_AT));
  return at !== undefined && at >= readyChangedAt(pod) ? at : undefined;
}

/** The pods that are rebuilt together. A new revision starts without a back-off. */
function recoveryUnits({ spec, groups }: Validated): [string, Pod[]][] {
  return groups.flatMap((group): [string, Pod[]][] =>
    spec.recoveryPolicy === 'ServingGroupRecreate'
      ? [[`${group.ordinal}/${group.revision}`, activeInstances(group).flatMap(podsOf)]]
      : activeInstances(group).map((one) => [
          `${group.ordinal}/${instanceName(one)}/${one.revision}`,
          podsOf(one),
        ]),
  );
}

export function planFailedPods(observed: Validated, before: Backoffs = new Map()) {
  const { spec } = observed;
  const { now } = observed.seen;
  const backoffs = new Map([...before].filter(([, backoff]) => unlessReset(backoff, BACKOFF, now)));
  const [actions, events]: [Action[], Event[]] = [[], []];
  let wakeAt: number | undefined;
  const recovers = spec.recoveryPolicy !== 'None';
  // A pod that never ran has nothing to recover from. It only takes a new place in the queue.
  if (!recovers) actions.push(...observed.children.pods.filter(hasTimedOut).map((pod) => remove(pods, pod)));
  for (const [key, members] of recovers ? recoveryUnits(observed) : []) {
    // One deletion is enough to trigger the policy.
    const failed = members.some(isTerminating) ? [] : members.filter(hasCrashed).sort(firstFailedFirst);
    if (failed.length === 0) continue;
    const recent = unlessReset(before.get(key), BACKOFF, earliest(...failed.map(failedAt)) ?? now);
    if (recent) backoffs.set(key, recent);
    const isCounted = failed.some(({ metadata }) => recent?.pods.includes(metadata.uid));
    const earlier = (recent?.failures ?? 0) - Number(isCounted);
    const delay = Math.max(spec.template.restartGracePeriodSeconds * SECOND, delayAfter(earlier, BACKOFF));

    const due = failed.find((pod) => (failedAt(pod) ?? now) + delay <= now);
    if (due) {
      const why = whyStuck(due)?.message ?? `pod ${due.metadata.name} restarted and is not ready`;
      backoffs.set(key, { failures: earlier + 1, replaceAt: now, pods: [due.metadata.uid] });
      actions.push(remove(pods, due));
      events.push(warningEvent('DeletingFailedPod', `${why}; rebuild ${earlier + 1}`));
      continue;
    }
    for (const pod of failed) {
      const at = failedAt(pod) ?? Math.max(now, readyChangedAt(pod));
      actions.push(annotate(pods, pod, { [FAILED_AT]: new Date(at).toISOString() }));
      wakeAt = earliest(wakeAt, at + delay);
    }
  }
  return { actions, events, backoffs, wakeAt };
}
