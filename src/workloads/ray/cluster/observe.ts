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
import type { Placement } from '../../../common/gang/placement.ts';
import type { GangScheduler } from '../../../common/gang/scheduler.ts';
import { isFinished, isReady } from '../../../common/pods/state.ts';
import { type Action, adopt, type Patch } from '../../../plan/actions.ts';
import type { Cause } from '../../../plan/cause.ts';
import type { Event, Plan } from '../../../plan/controller.ts';
import type { Endpoint } from '../../../plan/probe.ts';
import type { Seen } from '../../../plan/seen.ts';
import {
  clipLabel,
  CLUSTER_LABEL,
  GROUP_LABEL,
  IDENTIFIER_LABEL,
  NODE_TYPE_LABEL,
  podNamePrefix,
} from '../names.ts';
import type { RaySettings } from '../settings.ts';
import type { RayCluster } from './api/index.ts';
import { dashboardToken } from './build/auth.ts';
import type { Streak } from './plan/failed-pods.ts';
import { isUnstamped } from './revisions.ts';
import { DASHBOARD_PORT, namedPort } from './spec.ts';
import type { Desired } from './validate/index.ts';

/** What one plan works from, whatever the state of the spec. */
export interface Observed {
  resource: RayCluster;
  seen: Seen;
  settings: RaySettings;
  scheduler: GangScheduler;
  census: Children;
  /** The live head Service. */
  service: Service | undefined;
}

/** What the plan of a valid, running cluster works from. */
export interface Validated extends Observed, Desired {
  placement: Placement;
}

export interface GroupNotes {
  streak?: Streak;
  /** The multi-host replicas that were begun and not yet seen whole. Any other that lacks a pod has lost it. */
  forming?: ReadonlySet<string>;
}

/** By group, the head's included. */
export type Notes = ReadonlyMap<string, GroupNotes>;

export type ClusterPlan = Plan<RayCluster, Notes>;

/** What becomes of the head, or of one worker group. */
export interface GroupPlan {
  name: string;
  /** The spec no longer has it. */
  former?: boolean;
  /** Deletions, and patches of pods that are taken over. */
  changes: Action[];
  /** Undefined if no pod is to be made. */
  creations?: Iterable<Action>;
  /** The pods that stay. */
  pods: readonly Pod[];
  outdated: readonly Pod[];
  /** It has its pods, and all are ready. */
  ready: boolean;
  cause?: Cause;
  events?: readonly Event[];
  wakeAt?: number;
  notes?: GroupNotes;
}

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

/** Older operators called it otherwise, so it is found by label. */
export function workerServiceOf(cluster: string, seen: Seen): Service | undefined {
  return seen.list(services, { label: WORKER_SERVICE_LABEL, value: cluster }).toSorted(oldestFirst)[0];
}

export const WORKER_SERVICE_LABEL = 'ray.io/headless-worker-svc';

/** The pods that carry a cluster's label, sorted out in one sweep. */
export interface Children {
  /** All that the cluster owns. No other is ever counted, changed or deleted. */
  owned: Pod[];
  /** The best first, and those that are terminating last. */
  heads: Pod[];
  /** By group. A terminating worker is left out, so one that never goes holds nothing up. */
  workers: Map<string, Pod[]>;
  /** Has this cluster's labels and another owner, or none. The head Service would select it too. */
  foreignHead: Pod | undefined;
}

export function findChildren({ metadata }: KubeObject, seen: Seen): Children {
  const census: Children = { owned: [], heads: [], workers: new Map(), foreignHead: undefined };
  for (const pod of seen.list(pods, { label: CLUSTER_LABEL, value: metadata.name })) {
    if (!isOwnedBy(pod, metadata)) {
      if (isHead(pod) && !isFinished(pod)) census.foreignHead = pod;
      continue;
    }
    census.owned.push(pod);
    if (isHead(pod)) census.heads.push(pod);
    else if (!isTerminating(pod)) {
      const name = labelOf(pod, GROUP_LABEL) ?? '';
      const group = census.workers.get(name);
      if (group) group.push(pod);
      else census.workers.set(name, [pod]);
    }
  }
  census.heads.sort(bestHeadFirst);
  return census;
}

/** What a restore or an orphaning delete left. The children that are kept by name are adopted when they are kept. */
export function orphans(cluster: KubeObject, seen: Seen): Patch[] {
  const { name } = cluster.metadata;
  const stem = podNamePrefix(name, 'head').replace(/-head-$/, '');
  // Labels alone could be anybody's. KubeRay's pods have no stamp, and are known by their generated names.
  const isOperatorMade = (pod: Pod) => !isUnstamped(pod) || pod.metadata.generateName?.startsWith(stem);
  const left = seen
    .list(pods, { label: CLUSTER_LABEL, value: name })
    .filter((pod) => isOwnerless(pod) && isOperatorMade(pod));
  const service = workerServiceOf(name, seen);
  return [...adopt(pods, left, cluster), ...adopt(services, service ? [service] : [], cluster)];
}
