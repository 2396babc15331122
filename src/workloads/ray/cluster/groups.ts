import type { Container, PodTemplate } from '../../../api/objects.ts';
import type { HeadGroup, RayClusterSpec, WorkerGroup } from './schema.ts';

export const GCS_PORT = 6379;
export const SERVE_PORT = 8000;

export function wantedReplicas({ suspend, replicas, minReplicas, maxReplicas }: WorkerGroup): number {
  return suspend ? 0 : Math.max(Math.min(Math.max(replicas, minReplicas), maxReplicas), 0);
}

export function wantedPods(group: WorkerGroup): number {
  return wantedReplicas(group) * group.numOfHosts;
}

export function wantedWorkers(spec: RayClusterSpec): number {
  return (spec.workerGroupSpecs ?? []).reduce((sum, group) => sum + wantedPods(group), 0);
}

/** Empty for a template that has none, which the CRD allows and validation reports. */
export function containersOf(template: Partial<PodTemplate> | undefined): readonly Container[] {
  return template?.spec?.containers ?? [];
}

/** The container that runs Ray, in a template that passed validation. */
export function rayContainer(template: PodTemplate): Container {
  const [container] = containersOf(template);
  if (!container) throw new Error('a pod template has no container');
  return container;
}

export function namedPort(container: Container | undefined, name: string): number | undefined {
  return container?.ports?.find((port) => port.name === name)?.containerPort;
}

/** Undefined also for a value that only the shell can make sense of. */
export function portParam(
  { rayStartParams }: Pick<HeadGroup, 'rayStartParams'>,
  name: string,
): number | undefined {
  const port = Number(rayStartParams?.[name]);
  return Number.isInteger(port) && port > 0 && port < 2 ** 16 ? port : undefined;
}

/** False for a version that is missing or not a number, such as `nightly`. */
export function isRayAtLeast({ rayVersion }: Pick<RayClusterSpec, 'rayVersion'>, minor: number): boolean {
  const [, foundMajor, foundMinor] = /^\s*v?(\d+)\.(\d+)/.exec(rayVersion ?? '') ?? [];
  return Number(foundMajor) > 2 || (Number(foundMajor) === 2 && Number(foundMinor) >= minor);
}
