import { pods, type Service, services } from '../../../api/core-kinds.ts';
import {
  isOwnedBy,
  isTerminating,
  type KubeObject,
  labelOf,
  oldestFirst,
  type Pod,
} from '../../../api/objects.ts';
import { isFinished, isReady } from '../../../common/pods/state.ts';
import type { Endpoint } from '../../../plan/probe.ts';
import type { Seen } from '../../../plan/seen.ts';
import { CLUSTER_LABEL, IDENTIFIER_LABEL, NODE_TYPE_LABEL } from '../labels.ts';
import { clipLabel } from '../names.ts';
import { dashboardToken } from './auth.ts';
import { namedPort } from './groups.ts';
import type { RayCluster } from './resource.ts';

export const DASHBOARD_PORT = 8265;

export const isHead = (object: KubeObject): boolean => labelOf(object, NODE_TYPE_LABEL) === 'head';

/** Of several heads, the one to go on with comes first. */
export function bestHeadFirst(a: Pod, b: Pod): number {
  const rank = (pod: Pod) => (isTerminating(pod) ? 3 : isFinished(pod) ? 2 : Number(!isReady(pod)));
  return rank(a) - rank(b) || oldestFirst(a, b);
}

/** The cluster's own head, which may be unready or terminating. The caller watches pods by `ray.io/cluster`. */
export function findHeadPod(cluster: KubeObject, seen: Seen): Pod | undefined {
  return seen
    .list(pods, { label: CLUSTER_LABEL, value: cluster.metadata.name })
    .filter((pod) => isHead(pod) && isOwnedBy(pod, cluster.metadata))
    .toSorted(bestHeadFirst)[0];
}

/** By labels, since older operators named it differently. The caller watches Services by `ray.io/cluster`. */
export function findHeadService(cluster: KubeObject, seen: Seen): Service | undefined {
  const { name } = cluster.metadata;
  const isForeign = (service: Service) => Number(!isOwnedBy(service, cluster.metadata));
  return seen
    .list(services, { label: CLUSTER_LABEL, value: name })
    .filter((service) => isHead(service) && labelOf(service, IDENTIFIER_LABEL) === clipLabel(`${name}-head`))
    .toSorted((a, b) => isForeign(a) - isForeign(b) || oldestFirst(a, b))[0];
}

export function dashboardEndpoint(cluster: RayCluster, head: Pod): Endpoint {
  const configured = Number(cluster.spec.headGroupSpec.rayStartParams?.['dashboard-port']) || DASHBOARD_PORT;
  const port = namedPort(head.spec.containers[0], 'dashboard') ?? configured;
  return { pod: head, port, token: dashboardToken(cluster) };
}
