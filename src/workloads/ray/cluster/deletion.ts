// Garbage collection takes a cluster's children. Only its keys in Redis need us, and that never outlasts a deadline.
import { isTrue } from '../../../api/conditions.ts';
import { jobs } from '../../../api/core-kinds.ts';
import { annotationOf, isOwnedBy } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { releaseGangs } from '../../../common/gang/placement.ts';
import { earliest, parseTimestamp, SECOND } from '../../../lib/time.ts';
import { keep, releaseFinalizer } from '../../../plan/actions.ts';
import { waiting } from '../../../plan/cause.ts';
import type { Event } from '../../../plan/controller.ts';
import { cleanupJob, cleanupJobName } from './cleanup-job.ts';
import { creationEvents } from './events.ts';
import { isFaultTolerant, storageNamespace } from './fault-tolerance.ts';
import { containersOf } from './groups.ts';
import { removeAll, untilGone } from './leaving.ts';
import { type Blueprint, type RayCluster, rayClusters } from './resource.ts';
import { rayClusterSpec } from './schema.ts';
import type { ClusterPlan, Observed } from './situation.ts';
import { clusterStatus } from './status.ts';

export const REDIS_FINALIZER = 'ray.io/gcs-ft-redis-cleanup-finalizer';

const TIMEOUT_ANNOTATION = 'ray.io/gcs-ft-deletion-timeout';
const DEFAULT_TIMEOUT_SECONDS = 300;

function timeoutSeconds(resource: RayCluster): number {
  const text = annotationOf(resource, TIMEOUT_ANNOTATION) ?? '';
  return (/^\d{1,9}$/.test(text) && Number(text)) || DEFAULT_TIMEOUT_SECONDS;
}

function release(resource: RayCluster, ...events: Event[]): ClusterPlan {
  return { steps: [[releaseFinalizer(rayClusters, resource, REDIS_FINALIZER)]], events };
}

/** The cluster, if its spec still tells how to reach Redis. It need not be valid otherwise. */
function reachable({ metadata, spec: stored }: RayCluster): Blueprint | undefined {
  const { spec } = parseSpec(rayClusterSpec, stored);
  if (!spec || containersOf(spec.headGroupSpec.template).length === 0) return undefined;
  return isFaultTolerant({ metadata, spec }) ? { metadata, spec } : undefined;
}

function planCleanup(cluster: Blueprint, observed: Observed): ClusterPlan {
  const { resource, census, seen, settings, scheduler } = observed;
  const { finalizers = [], deletionTimestamp, namespace } = resource.metadata;
  const giveUp = (reason: string, why: string) => {
    const message = `${why}; Redis may still hold keys of storage namespace ${storageNamespace(cluster)}`;
    return release(resource, { type: 'Warning', reason, message });
  };

  const name = cleanupJobName(resource.metadata.name);
  const job = seen.get(jobs, name);
  const outcome = job && isOwnedBy(job, resource.metadata) ? job.status?.conditions : undefined;
  if (isTrue(outcome, 'Complete')) return release(resource);
  if (isTrue(outcome, 'Failed') || isTrue(outcome, 'FailureTarget'))
    return giveUp('RedisCleanupFailed', `Job ${name} failed`);
  if (finalizers.includes('orphan') || census.foreignHead)
    return giveUp('RedisCleanupSkipped', 'a head outlives the cluster, and needs its state');
  if (seen.refusals.some(({ namespaceTerminating }) => namespaceTerminating))
    return giveUp('RedisCleanupSkipped', 'no Job can run in a namespace that is being deleted');
  const seconds = timeoutSeconds(resource);
  const deadline = (parseTimestamp(deletionTimestamp) ?? seen.now) + seconds * SECOND;
  if (seen.now >= deadline)
    return giveUp('ForceDeletedStuckCluster', `the clean-up did not end within ${seconds}s`);

  // A running head would write its keys again, and a foreground deletion would collect the Job as soon as it is made.
  const mayStart = census.heads.length === 0 && !finalizers.includes('foregroundDeletion');
  const start = mayStart
    ? [keep(jobs, cleanupJob(cluster, settings), creationEvents('RedisCleanupJob'))]
    : [];
  const { cause, wakeAt } = untilGone(census.heads, 'Redis is cleaned up', seen.now);
  const about = job && { kind: 'Job', name, namespace };
  return {
    steps: [[...start, ...removeAll(census.owned).flat(), ...releaseGangs(scheduler, resource, seen)]],
    status: clusterStatus(observed, {}),
    cause:
      cause ??
      waiting('CleaningUpRedis', `Job ${name} is to delete the cluster's keys from Redis`, { about }),
    wakeAt: earliest(wakeAt, deadline),
  };
}

export function planDeletion(observed: Observed): ClusterPlan {
  const { resource, settings } = observed;
  if (!resource.metadata.finalizers?.includes(REDIS_FINALIZER)) return {};
  if (!settings.redisCleanup) return release(resource);
  const cluster = reachable(resource);
  if (cluster) return planCleanup(cluster, observed);
  const message = 'the spec no longer tells how to reach Redis, which may still hold keys of this cluster';
  return release(resource, { type: 'Warning', reason: 'RedisCleanupSkipped', message });
}
