// There is never a second head: a new one is made only once no other exists, terminating or not.
import { pods, serviceAccounts } from '../../../../api/core-kinds.ts';
import { annotationOf, controllerOf, isTerminating, type Pod } from '../../../../api/objects.ts';
import { isReady } from '../../../../common/pods/state.ts';
import { nextToReplace } from '../../../../common/replicas.ts';
import { type Action, annotate, keep, remove } from '../../../../plan/actions.ts';
import { type Cause, stuck, waiting } from '../../../../plan/cause.ts';
import {
  creationEvents,
  deletionEvents,
  HEAD_GROUP,
  NO_HEAD_RESTART_ANNOTATION,
  OPERATOR_VERSION,
  VERSION_ANNOTATION,
} from '../../names.ts';
import { tokenSecretName } from '../build/auth.ts';
import { ownServiceAccount } from '../build/autoscaler.ts';
import { headTemplate } from '../build/templates.ts';
import type { GroupNotes, GroupPlan, Validated } from '../observe.ts';
import { isOutdated, RECREATE_HASH_ANNOTATION, TEMPLATE_HASH_ANNOTATION } from '../revisions.ts';
import { isForcedToUpgrade, rayContainer } from '../spec.ts';
import { isProvisioned } from '../status.ts';
import { TOKEN_SECRET_ANNOTATION } from './dependents.ts';
import { bury, isDead, recovered } from './failed-pods.ts';
import { untilGone } from './teardown.ts';

const isStampedByUs = (head: Pod) => annotationOf(head, VERSION_ANNOTATION) === OPERATOR_VERSION;

function isIrreplaceable({ resource }: Validated): boolean {
  return annotationOf(resource, NO_HEAD_RESTART_ANNOTATION) === 'true' && isProvisioned(resource.status);
}

/** Whether the Recreate strategy calls for new pods. KubeRay's hash says nothing to us, so it restarts nothing. */
export function mustRecreate(situation: Validated): boolean {
  const { cluster, census, revisions } = situation;
  const [head] = census.heads;
  if (cluster.spec.upgradeStrategy?.type !== 'Recreate' || !head || isIrreplaceable(situation)) return false;
  return (
    isStampedByUs(head) &&
    (annotationOf(head, RECREATE_HASH_ANNOTATION) ?? revisions.cluster) !== revisions.cluster
  );
}

/** Why a cluster without a head may not get one. Its workers would have nothing to join, so they wait too. */
export function whyNoHead(situation: Validated): Cause | undefined {
  const { cluster, census, seen } = situation;
  if (census.heads.length > 0) return undefined;
  if (isIrreplaceable(situation)) {
    const next = 'Delete the cluster, or remove the annotation.';
    return stuck('HeadPodLost', `the head is gone, and ${NO_HEAD_RESTART_ANNOTATION} forbids a new one`, {
      next,
    });
  }
  if (census.foreignHead) {
    const { name, namespace } = census.foreignHead.metadata;
    const about = { kind: 'Pod', name, namespace };
    if (isTerminating(census.foreignHead) || controllerOf(census.foreignHead)?.kind === 'RayCluster')
      return waiting(
        'PodsTerminating',
        `pod ${name}, the head of an earlier cluster of this name, must go first`,
        { about },
      );
    const next = 'Delete that pod, or give it an owner reference to this cluster.';
    return stuck('ForeignHeadPod', `pod ${name} is labelled as this cluster's head but is not owned by it`, {
      about,
      next,
    });
  }
  const account = cluster.spec.enableInTreeAutoscaling ? ownServiceAccount(cluster) : undefined;
  if (account === undefined || seen.lookUp(serviceAccounts, account)) return undefined;
  return stuck('AutoscalerServiceAccountNotFound', `the head's ServiceAccount ${account} does not exist`, {
    next: 'Create it, or remove serviceAccountName from the head to have one made.',
  });
}

function createHead({ cluster, settings, service, placement, revisions }: Validated): Action {
  const { metadata, spec } = placement.template(
    HEAD_GROUP,
    headTemplate(cluster, settings, service?.metadata.name),
  );
  const secret = tokenSecretName(cluster);
  const annotations = {
    ...metadata.annotations,
    ...(secret && { [TOKEN_SECRET_ANNOTATION]: secret }),
    [TEMPLATE_HASH_ANNOTATION]: revisions.head,
    [RECREATE_HASH_ANNOTATION]: revisions.cluster,
    [VERSION_ANNOTATION]: OPERATOR_VERSION,
  };
  return keep(
    pods,
    { metadata: { ...metadata, annotations }, spec },
    { ...creationEvents('HeadPod'), sole: true },
  );
}

/** Takes over a head as it is. */
function stamp(head: Pod, { revisions }: Validated): Action {
  const recreateHash = isStampedByUs(head) ? annotationOf(head, RECREATE_HASH_ANNOTATION) : undefined;
  return annotate(pods, head, {
    [TEMPLATE_HASH_ANNOTATION]: annotationOf(head, TEMPLATE_HASH_ANNOTATION) ?? revisions.head,
    [RECREATE_HASH_ANNOTATION]: recreateHash ?? revisions.cluster,
    [VERSION_ANNOTATION]: OPERATOR_VERSION,
  });
}

function forcedOut(heads: readonly Pod[], situation: Validated): Pod[] {
  if (!isForcedToUpgrade(situation.cluster, situation.settings) || isIrreplaceable(situation)) return [];
  const targets = heads.map((pod) => ({
    pod,
    outdated: isOutdated(pod, situation.revisions.head),
    available: isReady(pod),
  }));
  return nextToReplace(targets, { wanted: 1, maxUnavailable: 1 }).map(({ pod }) => pod);
}

/** Either might be the one that holds the work, so the choice is the user's. */
function tooManyHeads(heads: readonly Pod[]): Cause {
  const names = heads.map(({ metadata }) => metadata.name).toSorted();
  return stuck('MultipleHeadPods', `the cluster has ${names.length} heads: ${names.join(', ')}`, {
    next: 'Delete all but the one that the workers have joined.',
  });
}

export function planHead(situation: Validated, notes: GroupNotes = {}): GroupPlan {
  const { cluster, census, revisions, seen } = situation;
  const container = rayContainer(cluster.spec.headGroupSpec.template).name;
  const present = census.heads.filter((pod) => !isTerminating(pod));
  const dead = present.filter((pod) => isDead(pod, container));
  const { held, streak, ...burial } = bury(dead, { container, hash: revisions.head }, notes.streak, seen.now);
  const going = new Set([...dead.filter((pod) => !held.has(pod)), ...forcedOut(present, situation)]);
  const kept = present.filter((pod) => !going.has(pod));
  const ready = kept.length === 1 && held.size === 0 && kept.every(isReady);
  const departure = kept.length === 0 ? untilGone(census.heads, 'a new head starts', seen.now) : {};
  const setback = departure.cause?.stuck ? departure.cause : (burial.cause ?? departure.cause);
  return {
    name: HEAD_GROUP,
    changes: [
      ...[...going].map((pod) => remove(pods, pod, deletionEvents('HeadPod'))),
      ...kept.map((pod) => stamp(pod, situation)),
    ],
    creations: census.heads.length === 0 ? [createHead(situation)] : undefined,
    pods: kept,
    outdated: kept.filter((pod) => isOutdated(pod, revisions.head)),
    ready,
    cause: ready ? undefined : kept.length > 1 ? tooManyHeads(kept) : setback,
    events: burial.events,
    wakeAt: burial.wakeAt ?? departure.wakeAt,
    notes: { streak: ready ? recovered(streak) : streak },
  };
}
