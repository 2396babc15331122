// There is never a second head: a new one is made only once no other exists, terminating or not.
import { pods, serviceAccounts } from '../../../../api/core-kinds.ts';
import { annotationOf, controllerOf, isTerminating, type Pod } from '../../../../api/objects.ts';
import type { Placement } from '../../../../common/gang/placement.ts';
import { untilGone } from '../../../../common/pods/diagnosis.ts';
import { isReady } from '../../../../common/pods/state.ts';
import { nextToReplace } from '../../../../common/replicas.ts';
import { isPaused } from '../../../../common/rollout/settings.ts';
import { type Action, annotate, keep, remove } from '../../../../plan/actions.ts';
import { aboutOf, type Cause, stuck, waiting } from '../../../../plan/cause.ts';
import { creationEvents, deletionEvents, HEAD_GROUP, NO_HEAD_RESTART_ANNOTATION } from '../../names.ts';
import { tokenSecretName } from '../build/auth.ts';
import { ownServiceAccount } from '../build/autoscaler.ts';
import { headTemplate } from '../build/templates.ts';
import { TOKEN_SECRET_ANNOTATION } from '../names.ts';
import type { Validated } from '../observe.ts';
import { isOutdated } from '../revisions.ts';
import { isForcedToUpgrade } from '../spec.ts';
import { isProvisioned } from '../status.ts';
import { headHashes, recreateHashOf } from '../takeover.ts';
import { nextBackoff, planFailedPods } from './failed-pods.ts';
import type { GroupPlan } from './running.ts';

function isIrreplaceable({ resource }: Validated): boolean {
  return annotationOf(resource, NO_HEAD_RESTART_ANNOTATION) === 'true' && isProvisioned(resource.status);
}

/** Whether the Recreate strategy calls for new pods. */
export function mustRecreate(observed: Validated): boolean {
  const { cluster, children, hashes } = observed;
  const [head] = children.heads;
  if (cluster.spec.upgradeStrategy?.type !== 'Recreate' || !head || isIrreplaceable(observed)) return false;
  const current = [undefined, hashes.cluster, hashes.earlierCluster];
  return !isPaused(cluster) && !current.includes(recreateHashOf(head));
}

function causeOfForeignHead(pod: Pod): Cause {
  const [{ name }, about] = [pod.metadata, aboutOf(pod)];
  if (isTerminating(pod) || controllerOf(pod)?.kind === 'RayCluster') {
    const message = `pod ${name}, the head of an earlier cluster of this name, must go first`;
    return waiting('PodsTerminating', message, { about });
  }
  const message = `pod ${name} is labelled as this cluster's head but is not owned by it`;
  const next = 'Delete that pod, or give it an owner reference to this cluster.';
  return stuck('ForeignHeadPod', message, { about, next });
}

/** Why a cluster without a head may not get one. No worker is created either, since it would have no head to join. */
export function whyNoHead(observed: Validated): Cause | undefined {
  const { cluster, children, seen } = observed;
  if (children.heads.length > 0) return undefined;
  if (isIrreplaceable(observed)) {
    const message = `the head is gone, and ${NO_HEAD_RESTART_ANNOTATION} forbids a new one`;
    return stuck('HeadPodLost', message, { next: 'Delete the cluster, or remove the annotation.' });
  }
  if (children.foreignHead) return causeOfForeignHead(children.foreignHead);
  const account = cluster.spec.enableInTreeAutoscaling ? ownServiceAccount(cluster) : undefined;
  if (account === undefined || seen.lookUp(serviceAccounts, account)) return undefined;
  return stuck('AutoscalerServiceAccountNotFound', `the head's ServiceAccount ${account} does not exist`, {
    next: 'Create it, or remove serviceAccountName from the head to have one made.',
  });
}

function createHead({ cluster, settings, service, hashes }: Validated, placement: Placement): Action {
  const template = headTemplate(cluster, settings, service?.metadata.name);
  const { metadata, spec } = placement.template(HEAD_GROUP, template);
  const secret = tokenSecretName(cluster);
  const annotations = {
    ...metadata.annotations,
    ...(secret && { [TOKEN_SECRET_ANNOTATION]: secret }),
    ...headHashes(hashes),
  };
  const draft = { metadata: { ...metadata, annotations }, spec };
  return keep(pods, draft, { ...creationEvents('HeadPod'), sole: true });
}

/** Only `--forced-cluster-upgrade` replaces an outdated head by itself. */
function headsToUpgrade(heads: readonly Pod[], observed: Validated): Pod[] {
  const { cluster, settings, hashes } = observed;
  if (!isForcedToUpgrade(cluster, settings) || isIrreplaceable(observed)) return [];
  const judge = (pod: Pod) => ({ outdated: isOutdated(pod, hashes.head), available: isReady(pod) });
  return nextToReplace(heads, { wanted: 1, maxUnavailable: 1 }, judge);
}

/** Any of them may be the one that runs the jobs, so the user must choose which to delete. */
function tooManyHeads(heads: readonly Pod[]): Cause {
  const names = heads.map(({ metadata }) => metadata.name).toSorted();
  const next = 'Delete all but the one that the workers have joined.';
  return stuck('MultipleHeadPods', `the cluster has ${names.length} heads: ${names.join(', ')}`, { next });
}

export function planHead(observed: Validated, placement: Placement): GroupPlan {
  const { cluster, children, hashes, seen } = observed;
  const { template } = cluster.spec.headGroupSpec;
  const present = children.heads.filter((pod) => !isTerminating(pod));
  const failed = planFailedPods(present, { name: HEAD_GROUP, hash: hashes.head, template }, observed);
  const deleted = new Set([...failed.replaced, ...headsToUpgrade(present, observed)]);
  const kept = present.filter((pod) => !deleted.has(pod));
  const ready = kept.length === 1 && !failed.wakeAt && kept.every(isReady);
  const backoff = nextBackoff(failed, ready);
  const leaving = kept.length === 0 ? untilGone(children.heads, 'a new head starts', seen.now) : {};
  const cause = leaving.cause?.stuck ? leaving.cause : (backoff?.cause ?? leaving.cause);
  return {
    name: HEAD_GROUP,
    changes: [
      ...[...deleted].map((pod) => remove(pods, pod, deletionEvents('HeadPod'))),
      ...kept.map((pod) => annotate(pods, pod, headHashes(hashes, pod))),
    ],
    creations: children.heads.length === 0 ? [createHead(observed, placement)] : undefined,
    pods: kept,
    outdated: kept.filter((pod) => isOutdated(pod, hashes.head)),
    ready,
    cause: kept.length > 1 ? tooManyHeads(kept) : cause,
    events: failed.events,
    wakeAt: failed.wakeAt ?? leaving.wakeAt,
    notes: { backoff },
  };
}
