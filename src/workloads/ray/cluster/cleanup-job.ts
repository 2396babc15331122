import type { Job } from '../../../api/core-kinds.ts';
import { shellQuote } from '../../../api/names.ts';
import type { Draft } from '../../../api/objects.ts';
import { defaultEnv } from '../../../common/pods/edit.ts';
import { NODE_TYPE_LABEL } from '../labels.ts';
import { clipLabel } from '../names.ts';
import { bashCommand, PYTHON, type RaySettings } from '../settings.ts';
import { rayContainer } from './groups.ts';
import type { Blueprint } from './resource.ts';
import { headTemplate } from './templates.ts';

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
export function cleanupJob(cluster: Blueprint, settings: RaySettings): Draft<Job> {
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
