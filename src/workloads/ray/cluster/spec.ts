// What follows from a cluster's spec: how many pods, on which ports, and how they are replaced.
import {
  annotationOf,
  type Container,
  containersOf,
  namedPort,
  type PodTemplate,
} from '../../../api/objects.ts';
import { containerRequests, isGpuResource } from '../../../common/pods/requests.ts';
import { resolveCount } from '../../../common/replicas.ts';
import { isPaused } from '../../../common/rollout/settings.ts';
import { add, type Amounts, formatQuantity, scaleAmounts, sumAmounts, ZERO } from '../../../lib/quantity.ts';
import type { RaySettings } from '../settings.ts';
import {
  type HeadGroup,
  MAX_INT32,
  originOf,
  type ParsedCluster,
  type RayClusterSpec,
  type RayClusterStatus,
  type StoredClusterSpec,
  type WorkerGroup,
} from './api/index.ts';
import { ROLLOUT_ANNOTATION } from './names.ts';

export const GCS_PORT = 6379;
export const DASHBOARD_PORT = 8265;
export const METRICS_PORT = 8080;
export const AGENT_PORT = 52365;
export const SERVE_PORT = 8000;

export type HasStartParams = Pick<HeadGroup, 'rayStartParams'>;

/** By the user, or for having been idle. */
export function isSuspended(spec: Pick<StoredClusterSpec, 'suspend' | 'idleSuspend'> | undefined): boolean {
  return spec?.suspend === true || spec?.idleSuspend === true;
}

export function wantedReplicas({ suspend, replicas, minReplicas, maxReplicas }: WorkerGroup): number {
  return suspend ? 0 : Math.max(Math.min(Math.max(replicas, minReplicas), maxReplicas), 0);
}

export function wantedPods(group: WorkerGroup): number {
  return wantedReplicas(group) * group.numOfHosts;
}

export function wantedWorkers(spec: RayClusterSpec): number {
  return (spec.workerGroupSpecs ?? []).reduce((sum, group) => sum + wantedPods(group), 0);
}

/** The container that runs Ray, in a template that passed validation. */
export function rayContainer(template: PodTemplate): Container {
  const [container] = containersOf(template);
  if (!container) throw new Error('a pod template has no container');
  return container;
}

/** Undefined also for a value that the shell must expand, such as `$PORT`. */
export function portParam({ rayStartParams }: HasStartParams, name: string): number | undefined {
  const port = Number(rayStartParams?.[name]);
  return Number.isInteger(port) && port > 0 && port < 2 ** 16 ? port : undefined;
}

export function dashboardPort(
  { headGroupSpec: head }: StoredClusterSpec,
  ray = containersOf(head.template)[0],
): number {
  return namedPort(ray, 'dashboard') ?? (Number(head.rayStartParams?.['dashboard-port']) || DASHBOARD_PORT);
}

/** False for a version that is missing or not a number, such as `nightly`. */
export function isRayAtLeast({ rayVersion }: Pick<RayClusterSpec, 'rayVersion'>, minor: number): boolean {
  const [, foundMajor, foundMinor] = /^\s*v?(\d+)\.(\d+)/.exec(rayVersion ?? '') ?? [];
  return Number(foundMajor) > 2 || (Number(foundMajor) === 2 && Number(foundMinor) >= minor);
}

/** False too for a version that is missing or not a number. */
export function isRayBefore(spec: Pick<RayClusterSpec, 'rayVersion'>, minor: number): boolean {
  return /^\s*v?\d+\.\d/.test(spec.rayVersion ?? '') && !isRayAtLeast(spec, minor);
}

export function isForcedToUpgrade(cluster: ParsedCluster, settings: RaySettings): boolean {
  return settings.forcedClusterUpgrade && originOf(cluster) === 'RayCluster' && !isPaused(cluster);
}

/** How many of a group's replicas a rollout may take down, or undefined if outdated ones stay. */
export function maxUnavailable(
  cluster: ParsedCluster,
  replicas: number,
  settings: RaySettings,
): number | undefined {
  const bound =
    annotationOf(cluster, ROLLOUT_ANNOTATION) ?? (isForcedToUpgrade(cluster, settings) ? '100%' : '');
  const count = resolveCount(bound, replicas, 'down');
  return count === undefined || isPaused(cluster) ? undefined : Math.max(count, 1);
}

function requestsOf(template: PodTemplate): Amounts {
  return sumAmounts(containersOf(template).map(containerRequests));
}

/** The status fields that only add up the spec. A count of zero is left out. */
export function desiredTotals(spec: RayClusterSpec): RayClusterStatus {
  const groups = (spec.workerGroupSpecs ?? []).filter(({ suspend }) => !suspend);
  const podsAt = (bound: 'minReplicas' | 'maxReplicas') => {
    const sum = groups.reduce((pods, group) => pods + group[bound] * group.numOfHosts, 0);
    return Math.min(sum, MAX_INT32) || undefined;
  };
  const requested = sumAmounts([
    requestsOf(spec.headGroupSpec.template),
    ...groups.map((group) => scaleAmounts(requestsOf(group.template), wantedPods(group))),
  ]);
  const total = (counts: (name: string) => boolean) =>
    formatQuantity(
      [...requested].reduce((sum, [name, amount]) => (counts(name) ? add(sum, amount) : sum), ZERO),
    );
  return {
    desiredWorkerReplicas: wantedWorkers(spec) || undefined,
    minWorkerReplicas: podsAt('minReplicas'),
    maxWorkerReplicas: podsAt('maxReplicas'),
    desiredCPU: total((name) => name === 'cpu'),
    desiredMemory: total((name) => name === 'memory'),
    desiredGPU: total(isGpuResource),
    desiredTPU: total((name) => name === 'google.com/tpu'),
  };
}
