// Deleting all of a cluster's pods: to suspend it, to recreate it, or before Redis is cleaned up.
import { isTrue } from '../../../../api/conditions.ts';
import { pods } from '../../../../api/core-kinds.ts';
import { isTerminating, type Pod } from '../../../../api/objects.ts';
import { releaseGangs } from '../../../../common/gang/placement.ts';
import { overdueAt, untilGone } from '../../../../common/pods/diagnosis.ts';
import type { Validation } from '../../../../common/validation.ts';
import { type Action, remove } from '../../../../plan/actions.ts';
import { type ClusterPlan, isHead, type Observed } from '../observe.ts';
import { isSuspended } from '../spec.ts';
import { isNewSpec, statusOf, SUSPENDING } from '../status.ts';
import type { Desired } from '../validate/index.ts';
import { planDependents } from './dependents.ts';

const DELETED = { events: { done: 'DeletedPod', failed: 'FailedToDeletePodCollection' } };

/** The head comes first, since its autoscaler would ask for new workers, unless `headLast` makes it a later step. */
export function removeAll(owned: readonly Pod[], { headLast = false } = {}): Action[][] {
  const present = owned.filter((pod) => !isTerminating(pod));
  const heads = present.filter(isHead).map((pod) => remove(pods, pod, DELETED));
  const workers = present.filter((pod) => !isHead(pod)).map((pod) => remove(pods, pod, DELETED));
  return headLast ? [workers, heads] : [[...heads, ...workers]];
}

/** A suspension that has begun deletes every pod, even if `suspend` is cleared. Only stuck workers are not waited for. */
export function isSuspending({ resource, children, seen }: Observed): boolean {
  if (isSuspended(resource.spec)) return true;
  if (!isTrue(resource.status?.conditions, SUSPENDING)) return false;
  return children.owned.some((pod) => isHead(pod) || seen.now < overdueAt(pod));
}

/** Works on an invalid spec too, so that a mistake elsewhere never keeps machines from being freed. */
export function planSuspension(observed: Observed, { desired, cause }: Validation<Desired>): ClusterPlan {
  const { resource, children, scheduler, seen } = observed;
  const release = releaseGangs(scheduler, resource, seen);
  const hasBegun = isTrue(resource.status?.conditions, SUSPENDING);
  if (children.owned.length > 0) {
    const wait = untilGone(children.owned, 'the cluster is suspended', seen.now);
    const lastDue = children.owned.map(overdueAt).reduce((latest, due) => Math.max(latest, due));
    return {
      commit: { status: !hasBegun },
      steps: [...removeAll(children.owned), release],
      status: statusOf(observed, { phase: 'suspending', totals: desired?.totals }),
      cause: cause ?? wait.cause,
      wakeAt: wait.wakeAt ?? (seen.now < lastDue && Number.isFinite(lastDue) ? lastDue : undefined),
    };
  }
  const kept = desired && planDependents({ ...observed, ...desired }, { isSteady: !isNewSpec(resource) });
  return {
    commit: { status: hasBegun },
    steps: [[...release, ...(kept ? [...kept.required, ...kept.forHead, ...kept.optional] : [])]],
    status: statusOf(observed, { phase: 'suspended', totals: desired?.totals }),
    cause: cause ?? kept?.serviceCause,
    events: kept?.events,
  };
}
