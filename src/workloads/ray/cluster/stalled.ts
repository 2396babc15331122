import { findCondition, STALLED } from '../../../api/conditions.ts';
import { aboutOf, type Cause, stuck } from '../../../plan/cause.ts';
import type { RayCluster } from './resource.ts';

/** A cluster's own cause, for its owner to repeat. KubeRay 1.1's CRD keeps only the message, so give a `reason` for that. */
export function stalledCause(cluster: RayCluster, reason: string): Cause | undefined {
  const stalled = findCondition(cluster.status?.conditions, STALLED);
  const message = stalled?.message ?? cluster.status?.reason;
  if (!message) return undefined;
  return stuck(stalled?.reason ?? reason, `RayCluster ${cluster.metadata.name}: ${message}`, {
    about: aboutOf(cluster),
  });
}
