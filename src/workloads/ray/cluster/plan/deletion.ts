import { isTrue } from '../../../../api/conditions.ts';
import { type Job, jobs } from '../../../../api/core-kinds.ts';
import { shellQuote } from '../../../../api/names.ts';
import { annotationOf, type Draft, isOwnedBy } from '../../../../api/objects.ts';
import { parseSpec } from '../../../../api/schema.ts';
import { releaseGangs } from '../../../../common/gang/placement.ts';
import { defaultEnv } from '../../../../common/pods/edit.ts';
import { earliest, parseTimestamp, SECOND } from '../../../../lib/time.ts';
import { keep, releaseFinalizer } from '../../../../plan/actions.ts';
import { waiting } from '../../../../plan/cause.ts';
import type { Event } from '../../../../plan/controller.ts';
import { clipLabel, creationEvents, NODE_TYPE_LABEL } from '../../names.ts';
import { bashCommand, PYTHON, type RaySettings } from '../../settings.ts';
import { type ParsedCluster, type RayCluster, rayClusters, rayClusterSpec } from '../api/index.ts';
import { isFaultTolerant, storageNamespace } from '../build/fault-tolerance.ts';
import { headTemplate } from '../build/templates.ts';
import type { ClusterPlan, Observed } from '../observe.ts';
import { containersOf, rayContainer } from '../spec.ts';
import { clusterStatus } from '../status.ts';
import { removeAll, untilGone } from './teardown.ts';

const SIZE = { cpu: '200m', memory: '256Mi' };

/** Older Rays take no user name, so it is passed only where there is one. */
const SCRIPT = `
import os, sys
from urllib.parse import unquote, urlsplit
from ray._private.gcs_utils import cleanup_redis_storage

address = os.environ.get("RAY_REDIS_ADDRESS", "").split(",")[0].strip()
url = urlsplit(address if "://" in address else "redis://" + address)
user = os.environ.get("REDIS_USERNAME") or unquote(url.username or "")
cleaned = cleanup_redis_storage(
    host=url.hostname,
    port=url.port or 6379,
    password=os.environ.get("REDIS_PASSWORD") or unquote(url.password or ""),
    use_ssl=url.scheme == "rediss",
    storage_namespace=os.environ.get("RAY_external_storage_namespace"),
    **({"username": user} if user else {}),
)
sys.exit(0 if cleaned else 1)
`;

export const cleanupJobName = (cluster: string): string => clipLabel(`${cluster}-redis-cleanup`);

/** Deletes a cluster's keys from Redis, with the head's image and credentials. */
export function cleanupJob(cluster: ParsedCluster, settings: RaySettings): Draft<Job> {
  // The token's Secret and the autoscaler's ServiceAccount may be gone already, and neither is needed.
  const plain = {
    ...cluster,
    spec: { ...cluster.spec, authOptions: undefined, enableInTreeAutoscaling: false },
  };
  const head = headTemplate(plain, settings);
  const { livenessProbe, readinessProbe, startupProbe, lifecycle, ...ray } = rayContainer(head);
  const container = {
    ...ray,
    command: bashCommand(settings),
    args: [`${PYTHON} -c ${shellQuote(SCRIPT)}`],
    resources: { limits: SIZE, requests: SIZE },
  };
  defaultEnv(
    container,
    { name: 'RAY_redis_db_connect_retries', value: '120' },
    { name: 'RAY_redis_db_connect_wait_milliseconds', value: '500' },
  );
  const labels = { ...head.metadata.labels, [NODE_TYPE_LABEL]: 'redis-cleanup' };
  const { annotations } = head.metadata;
  return {
    metadata: { name: cleanupJobName(cluster.metadata.name), labels, annotations },
    spec: {
      backoffLimit: 0,
      activeDeadlineSeconds: 300,
      template: {
        metadata: { labels, annotations },
        spec: { ...head.spec, containers: [container], restartPolicy: 'Never', schedulingGates: undefined },
      },
    },
  };
}

// Garbage collection takes a cluster's children. Only its keys in Redis need us, and that never outlasts a deadline.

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
function reachable({ metadata, spec: stored }: RayCluster): ParsedCluster | undefined {
  const { spec } = parseSpec(rayClusterSpec, stored);
  if (!spec || containersOf(spec.headGroupSpec.template).length === 0) return undefined;
  return isFaultTolerant({ metadata, spec }) ? { metadata, spec } : undefined;
}

function planCleanup(cluster: ParsedCluster, observed: Observed): ClusterPlan {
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
