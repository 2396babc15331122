// The ways in which a service's clusters end: retired, suspended, or deleted with it.
import { isTrue } from '../../../../api/conditions.ts';
import { services } from '../../../../api/core-kinds.ts';
import { annotationOf, isTerminating } from '../../../../api/objects.ts';
import { earliest, parseTimestamp, SECOND, timestampAfter } from '../../../../lib/time.ts';
import { type Action, annotate, releaseFinalizer, remove } from '../../../../plan/actions.ts';
import { aboutOf, waiting } from '../../../../plan/cause.ts';
import type { Plan } from '../../../../plan/controller.ts';
import { type Chain, sideBySide } from '../../../../plan/merge.ts';
import { type RayCluster, rayClusters } from '../../cluster/api/index.ts';
import { deletionEvents } from '../../names.ts';
import {
  NOT_APPLIED,
  type RayService,
  rayServices,
  READY,
  ROLLING_BACK,
  SUSPENDED,
  SUSPENDING,
  UPGRADING,
} from '../api.ts';
import { removeGateway } from '../build/gateway.ts';
import { exposedClusters, type Observed, RETIRED_ANNOTATION } from '../observe.ts';
import { statusOf } from '../status.ts';

export const FINALIZER = 'ray.io/rayservice-finalizer';

const DEFAULT_DELAY_SECONDS = 60;

const removeCluster = (cluster: RayCluster) => remove(rayClusters, cluster, deletionEvents('RayCluster'));

/** The delay starts once nothing can send the cluster a new request. */
export function planRetirement(observed: Observed): { chains: Chain[]; wakeAt?: number } {
  const { service, seen, active, pending } = observed;
  const delay = Math.max(service.spec?.rayClusterDeletionDelaySeconds ?? DEFAULT_DELAY_SECONDS, 0) * SECOND;
  const exposed = exposedClusters(observed);
  const chains: Chain[] = [];
  let wakeAt: number | undefined;
  for (const cluster of observed.clusters.filter((each) => !isTerminating(each))) {
    const retiredAt = parseTimestamp(annotationOf(cluster, RETIRED_ANNOTATION));
    const stamp = (time: string | null) => [annotate(rayClusters, cluster, { [RETIRED_ANNOTATION]: time })];
    if (cluster === active || cluster === pending || exposed.has(cluster.metadata.name)) {
      if (retiredAt !== undefined) chains.push(stamp(null));
    } else if (retiredAt === undefined) chains.push(stamp(timestampAfter(seen.now)));
    else if (seen.now >= retiredAt + delay) chains.push([removeCluster(cluster)]);
    else wakeAt = earliest(wakeAt, retiredAt + delay);
  }
  return { chains, wakeAt };
}

export function planDeletion({ service, clusters, seen }: Observed): Plan<RayService> {
  const { finalizers = [], deletionTimestamp = '' } = service.metadata;
  if (!finalizers.includes(FINALIZER)) return {};
  if (clusters.length === 0 || finalizers.includes('orphan'))
    return { steps: [[releaseFinalizer(rayServices, service, FINALIZER)]] };
  // The first write fails if the cluster has been orphaned since it was read.
  const chains = clusters
    .filter((cluster) => !isTerminating(cluster))
    .map((cluster) => [
      annotate(rayClusters, cluster, { [RETIRED_ANNOTATION]: deletionTimestamp }, { atVersion: true }),
      removeCluster(cluster),
    ]);
  const about = aboutOf(clusters[0] ?? service);
  return {
    steps: sideBySide(chains, seen.refusals),
    cause: waiting('Deleting', `waiting for RayCluster ${about.name} to go`, { about }),
  };
}

function removals(observed: Observed): Action[] {
  return [
    ...observed.clusters.map(removeCluster),
    ...observed.services.map((service) => remove(services, service, deletionEvents('Service'))),
    ...removeGateway(observed),
  ];
}

export function isSuspending({ service }: Observed): boolean {
  return isTrue(service.status?.conditions, SUSPENDING);
}

/** Saved before anything is deleted, so that it finishes even if `suspend` is unset meanwhile. */
export function planSuspension(observed: Observed): Plan<RayService> {
  const { conditions } = observed.service.status ?? {};
  const left = removals(observed);
  const begun = isSuspending(observed) || isTrue(conditions, SUSPENDED);
  const done = begun && left.length === 0;
  const [reason, message] = done
    ? ['SuspendComplete', 'All that the service owned is deleted.']
    : ['SuspendInProgress', 'All that the service owns is being deleted.'];
  const off = { status: false, reason, message };
  const updates = {
    [READY]: off,
    [UPGRADING]: off,
    [NOT_APPLIED]: null,
    [SUSPENDING]: { status: !done, reason: begun ? reason : 'SuspendRequested', message },
    [ROLLING_BACK]: off,
    [SUSPENDED]: done ? { status: true, reason, message } : undefined,
  };
  const cause = done ? undefined : waiting(reason, message);
  return { commit: { status: true }, status: statusOf(observed, {}, updates), steps: [left], cause };
}
