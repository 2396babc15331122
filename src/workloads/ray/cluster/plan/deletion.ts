// The garbage collector deletes a cluster's children. Muster's finalizer is only for its keys in Redis, and has a deadline.
import { isTrue } from '../../../../api/conditions.ts';
import { type Job, jobs } from '../../../../api/core-kinds.ts';
import { shellQuote } from '../../../../api/names.ts';
import { annotationOf, containersOf, type Draft, ifOwnedBy } from '../../../../api/objects.ts';
import { releaseGangs } from '../../../../common/gang/placement.ts';
import { expiryOf, isDue, jobResult } from '../../../../common/jobs.ts';
import { untilGone } from '../../../../common/pods/diagnosis.ts';
import { defaultEnv } from '../../../../common/pods/edit.ts';
import { earliest } from '../../../../lib/time.ts';
import { keep, releaseFinalizer } from '../../../../plan/actions.ts';
import { aboutOf, waiting } from '../../../../plan/cause.ts';
import { type Event, normalEvent, warningEvent } from '../../../../plan/controller.ts';
import { clipLabel, creationEvents, NODE_TYPE_LABEL } from '../../names.ts';
import { bashCommand, PYTHON, type RaySettings } from '../../settings.ts';
import { parseCluster, type ParsedCluster, type RayCluster, rayClusters } from '../api/index.ts';
import { isFaultTolerant, storageNamespace, usesRocksDb } from '../build/fault-tolerance.ts';
import { headTemplate } from '../build/templates.ts';
import { DELETION_TIMEOUT_ANNOTATION, IDLE_FINALIZER, REDIS_FINALIZER } from '../names.ts';
import type { ClusterPlan, Observed } from '../observe.ts';
import { rayContainer } from '../spec.ts';
import { statusOf } from '../status.ts';
import { DELETED_IDLE } from './idle.ts';
import { removeAll } from './teardown.ts';

const DEFAULT_TIMEOUT_SECONDS = 300;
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

/** Deletes a cluster's keys from Redis, with the head's image and credentials. */
function cleanupJob(name: string, cluster: ParsedCluster, settings: RaySettings): Draft<Job> {
  // The Secrets and the autoscaler's ServiceAccount may be gone already, and none is needed.
  const spec = {
    ...cluster.spec,
    authOptions: undefined,
    tlsOptions: undefined,
    enableInTreeAutoscaling: false,
  };
  const head = headTemplate({ ...cluster, spec }, settings);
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
    metadata: { name, labels, annotations },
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

function timeoutSeconds(resource: RayCluster): number {
  const text = annotationOf(resource, DELETION_TIMEOUT_ANNOTATION) ?? '';
  return (/^\d{1,9}$/.test(text) && Number(text)) || DEFAULT_TIMEOUT_SECONDS;
}

function release(resource: RayCluster, ...events: Event[]): ClusterPlan {
  return { steps: [[releaseFinalizer(rayClusters, resource, REDIS_FINALIZER)]], events };
}

function planCleanup(cluster: ParsedCluster, observed: Observed): ClusterPlan {
  const { resource, children, seen, settings, scheduler } = observed;
  const { finalizers = [], deletionTimestamp } = resource.metadata;
  const giveUp = (reason: string, why: string) => {
    const message = `${why}; Redis may still hold keys of storage namespace ${storageNamespace(cluster)}`;
    return release(resource, warningEvent(reason, message));
  };

  const name = clipLabel(`${resource.metadata.name}-redis-cleanup`);
  const job = seen.get(jobs, name);
  const ownJob = ifOwnedBy(job, resource.metadata);
  const result = jobResult(ownJob);
  if (result?.succeeded) return release(resource);
  if (result || isTrue(ownJob?.status?.conditions, 'FailureTarget'))
    return giveUp('RedisCleanupFailed', `Job ${name} failed`);
  if (finalizers.includes('orphan') || children.foreignHead)
    return giveUp('RedisCleanupSkipped', 'a head outlives the cluster, and needs its state');
  if (seen.refusals.some(({ namespaceTerminating }) => namespaceTerminating))
    return giveUp('RedisCleanupSkipped', 'no Job can run in a namespace that is being deleted');
  const seconds = timeoutSeconds(resource);
  const deadline = expiryOf(deletionTimestamp, seconds);
  if (isDue(deadline, seen.now))
    return giveUp('ForceDeletedStuckCluster', `the clean-up did not end within ${seconds}s`);

  // A running head would write its keys again, and a foreground deletion would collect the Job as soon as it is made.
  const mayStart = children.heads.length === 0 && !finalizers.includes('foregroundDeletion');
  const start = mayStart
    ? [keep(jobs, cleanupJob(name, cluster, settings), creationEvents('RedisCleanupJob'))]
    : [];
  const { cause, wakeAt } = untilGone(children.heads, 'Redis is cleaned up', seen.now);
  const message = `Job ${name} is to delete the cluster's keys from Redis`;
  return {
    steps: [[...start, ...removeAll(children.owned).flat(), ...releaseGangs(scheduler, resource, seen)]],
    status: statusOf(observed),
    cause: cause ?? waiting('CleaningUpRedis', message, { about: job && aboutOf(job) }),
    wakeAt: earliest(wakeAt, deadline),
  };
}

export function planDeletion(observed: Observed): ClusterPlan {
  const { resource, settings } = observed;
  if (resource.metadata.finalizers?.includes(IDLE_FINALIZER)) {
    const events = [normalEvent(DELETED_IDLE, "Ray's autoscaler deleted the cluster, which was idle")];
    return { steps: [[releaseFinalizer(rayClusters, resource, IDLE_FINALIZER)]], events };
  }
  if (!resource.metadata.finalizers?.includes(REDIS_FINALIZER)) return {};
  if (!settings.redisCleanup) return release(resource);
  // The spec need only tell how to reach Redis, and may be invalid otherwise.
  const cluster = parseCluster(resource);
  if (cluster && usesRocksDb(cluster)) return release(resource);
  if (cluster && containersOf(cluster.spec.headGroupSpec.template).length > 0 && isFaultTolerant(cluster))
    return planCleanup(cluster, observed);
  const message = 'the spec no longer tells how to reach Redis, which may still hold keys of this cluster';
  return release(resource, warningEvent('RedisCleanupSkipped', message));
}
