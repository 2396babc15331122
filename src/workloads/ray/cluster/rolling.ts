import { annotationOf } from '../../../api/objects.ts';
import { resolveCount } from '../../../common/replicas.ts';
import type { RaySettings } from '../settings.ts';
import { type Blueprint, originOf } from './resource.ts';

/** Opts in to replacing outdated workers. The value is how many of a group's replicas may be down: `1`, `25%`. */
export const ROLLOUT_ANNOTATION = 'muster.dev/rollout-max-unavailable';

export function isForcedToUpgrade(cluster: Blueprint, settings: RaySettings): boolean {
  return settings.forcedClusterUpgrade && originOf(cluster) === 'RayCluster';
}

/** How many of a group's replicas a rollout may take down, or undefined if outdated ones stay. */
export function maxUnavailable(
  cluster: Blueprint,
  replicas: number,
  settings: RaySettings,
): number | undefined {
  const bound =
    annotationOf(cluster, ROLLOUT_ANNOTATION) ?? (isForcedToUpgrade(cluster, settings) ? '100%' : '');
  const count = resolveCount(bound, replicas, 'down');
  return count === undefined ? undefined : Math.max(count, 1);
}
