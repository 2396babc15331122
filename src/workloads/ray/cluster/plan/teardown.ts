import { isTrue } from '../../../../api/conditions.ts';
import { pods } from '../../../../api/core-kinds.ts';
import { compareText, isTerminating, type Pod } from '../../../../api/objects.ts';
import { releaseGangs } from '../../../../common/gang/placement.ts';
import { MINUTE, parseTimestamp } from '../../../../lib/time.ts';
import { type Action, remove } from '../../../../plan/actions.ts';
import { type Cause, stuck, waiting } from '../../../../plan/cause.ts';
import { type ClusterPlan, isHead, type Observed } from '../observe.ts';
import { clusterStatus, isNewSpec, SUSPENDING } from '../status.ts';
import type { Verdict } from '../validate/index.ts';
import { planDependents } from './dependents.ts';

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

/** Once begun it runs to its end, so that no pod outlives it. Only a worker that will not go is not waited for. */
export function isSuspending({ resource, census, seen }: Observed): boolean {
  if (resource.spec?.suspend === true) return true;
  if (!isTrue(resource.status?.conditions, SUSPENDING)) return false;
  return census.owned.some((pod) => isHead(pod) || seen.now < overdueAt(pod));
}

/** Works on an invalid spec too, so that a mistake elsewhere never keeps machines from being freed. */
export function planSuspension(observed: Observed, { design, objection }: Verdict): ClusterPlan {
  const { resource, census, scheduler, seen } = observed;
  const release = releaseGangs(scheduler, resource, seen);
  if (census.owned.length > 0) {
    const { cause, wakeAt } = untilGone(census.owned, 'the cluster is suspended', seen.now);
    const lastDue = census.owned.map(overdueAt).reduce((latest, due) => Math.max(latest, due));
    return {
      commit: { status: !isTrue(resource.status?.conditions, SUSPENDING) },
      steps: [...removeAll(census.owned), release],
      status: clusterStatus(observed, { phase: 'suspending', totals: design?.totals }),
      cause: objection ?? cause,
      wakeAt: wakeAt ?? (seen.now < lastDue && Number.isFinite(lastDue) ? lastDue : undefined),
    };
  }
  const around = design && planDependents(design, observed, { atRest: !isNewSpec(resource) });
  return {
    commit: { status: isTrue(resource.status?.conditions, SUSPENDING) },
    steps: [[...release, ...(around ? [...around.required, ...around.forHead, ...around.optional] : [])]],
    status: clusterStatus(observed, { phase: 'suspended', totals: design?.totals }),
    cause: objection ?? around?.cause,
  };
}
