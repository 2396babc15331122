import { pods, type Service, services } from '../../../api/core-kinds.ts';
import {
  isOwnedBy,
  isOwnerless,
  isTerminating,
  type KubeObject,
  labelOf,
  oldestFirst,
  type Pod,
} from '../../../api/objects.ts';
import type { GangScheduler } from '../../../common/gang/scheduler.ts';
import { isFinished, isReady } from '../../../common/pods/state.ts';
import { adopt, type Patch } from '../../../plan/actions.ts';
import type { Plan } from '../../../plan/controller.ts';
import type { Endpoint } from '../../../plan/probe.ts';
import type { Seen } from '../../../plan/seen.ts';
import {
  CLUSTER_LABEL,
  GROUP_LABEL,
  IDENTIFIER_LABEL,
  identifierOf,
  NODE_TYPE_LABEL,
  podNamePrefix,
} from '../names.ts';
import type { RaySettings } from '../settings.ts';
import type { RayCluster } from './api/index.ts';
import { dashboardToken } from './build/auth.ts';
import { WORKER_SERVICE_LABEL } from './names.ts';
import type { GroupBackoff } from './plan/failed-pods.ts';
import { hasNoHash } from './revisions.ts';
import { dashboardPort } from './spec.ts';
import type { Desired } from './validate/index.ts';

/** The pods that carry a cluster's label. */
interface Children {
  /** All that the cluster owns. No other is ever counted, changed or deleted. */
  owned: Pod[];
  /** The healthiest first, and those that are terminating last. */
  heads: Pod[];
  /** By group. Terminating workers are left out, so one that is stuck terminating is still replaced. */
  workers: Map<string, Pod[]>;
  /** Has this cluster's labels and another owner, or none. The head Service would select it too. */
  foreignHead?: Pod;
}

export interface Observed {
  resource: RayCluster;
  seen: Seen;
  settings: RaySettings;
  scheduler: GangScheduler;
  children: Children;
  /** The live head Service. */
  service: Service | undefined;
  notes: Notes | undefined;
}

export type Validated = Observed & Desired;

export interface GroupNotes {
  backoff?: GroupBackoff;
  /** The multi-host replicas whose pods are still being created. Any other that lacks a pod has lost it. */
  forming?: ReadonlySet<string>;
}

/** By group, the head's included. */
export type Notes = ReadonlyMap<string, GroupNotes>;

export type ClusterPlan = Plan<RayCluster, Notes>;

export const isHead = (object: KubeObject): boolean => labelOf(object, NODE_TYPE_LABEL) === 'head';

/** Ready, then starting, finished and terminating; of equals, the oldest. */
function bestHeadFirst(a: Pod, b: Pod): number {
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
    .filter((service) => isHead(service) && labelOf(service, IDENTIFIER_LABEL) === identifierOf(name, 'head'))
    .toSorted((a, b) => isForeign(a) - isForeign(b) || oldestFirst(a, b))[0];
}

export function dashboardEndpoint(cluster: RayCluster, head: Pod): Endpoint {
  const port = dashboardPort(cluster.spec, head.spec.containers[0]);
  return { pod: head, port, token: dashboardToken(cluster) };
}

/** Older operators called it otherwise, so it is found by label. */
export function findWorkerService(cluster: string, seen: Seen): Service | undefined {
  return seen.list(services, { label: WORKER_SERVICE_LABEL, value: cluster }).toSorted(oldestFirst)[0];
}

function findChildren({ metadata }: KubeObject, seen: Seen): Children {
  const children: Children = { owned: [], heads: [], workers: new Map() };
  for (const pod of seen.list(pods, { label: CLUSTER_LABEL, value: metadata.name })) {
    if (!isOwnedBy(pod, metadata)) {
      if (isHead(pod) && !isFinished(pod)) children.foreignHead = pod;
      continue;
    }
    children.owned.push(pod);
    if (isHead(pod)) children.heads.push(pod);
    else if (!isTerminating(pod)) {
      const name = labelOf(pod, GROUP_LABEL) ?? '';
      const group = children.workers.get(name);
      if (group) group.push(pod);
      else children.workers.set(name, [pod]);
    }
  }
  children.heads.sort(bestHeadFirst);
  return children;
}

export function observe(
  resource: RayCluster,
  seen: Seen,
  given: Pick<Observed, 'settings' | 'scheduler' | 'notes'>,
): Observed {
  const children = findChildren(resource, seen);
  return { ...given, resource, seen, children, service: findHeadService(resource, seen) };
}

/** What a restore or `kubectl delete --cascade=orphan` left. Children with fixed names are adopted by `keep`. */
export function orphans(cluster: KubeObject, seen: Seen): Patch[] {
  const { name } = cluster.metadata;
  const stem = podNamePrefix(name, 'head').replace(/-head-$/, '');
  // Anybody may set the labels. Muster's pods have a template hash, and KubeRay's have its generated names.
  const isOperatorMade = (pod: Pod) => !hasNoHash(pod) || pod.metadata.generateName?.startsWith(stem);
  const left = seen
    .list(pods, { label: CLUSTER_LABEL, value: name })
    .filter((pod) => isOwnerless(pod) && isOperatorMade(pod));
  return [...adopt(pods, left, cluster), ...adopt(services, [findWorkerService(name, seen)], cluster)];
}
