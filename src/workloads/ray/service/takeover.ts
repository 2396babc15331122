// KubeRay's hash depends on Go's type definitions and differs between its releases. So a cluster that it made
// gets a baseline of ours beside that hash, and nothing else of it is touched.
import { isTrue } from '../../../api/conditions.ts';
import { type Action, annotate } from '../../../plan/actions.ts';
import { type RayCluster, rayClusters } from '../cluster/api/index.ts';
import { strategyOf, type Validated } from './observe.ts';
import {
  BASELINE_ANNOTATION,
  baselineOf,
  hashOf,
  resembles,
  type Revision,
  revisionFor,
} from './revision.ts';
import { ROLLING_BACK } from './status.ts';

function revisionAtTakeover(cluster: RayCluster, scene: Validated): Revision {
  const { service, active, pending, pendingName } = scene;
  const stored = service.spec.rayClusterConfig;
  const wanted = revisionFor(stored);
  const asItIs = { ...revisionFor(cluster.spec), bounds: wanted.bounds, deferred: wanted.deferred };
  const rollingBack = isTrue(service.status?.conditions, ROLLING_BACK);
  const pendingResembles = !rollingBack && pending !== undefined && resembles(pending, stored);

  if (cluster === pending) {
    if (pendingResembles) return wanted;
    // The spec has gone back to the active cluster's, so this one was about to be given up.
    if (rollingBack || (active && resembles(active, stored))) return asItIs;
  } else if (pendingName) {
    // An upgrade that only removes a field leaves the active cluster resembling the spec too.
    return pending && !pendingResembles && resembles(cluster, stored) ? wanted : asItIs;
  } else if (resembles(cluster, stored)) {
    return wanted;
  }
  const excused = { hash: hashOf(wanted), generation: service.metadata.generation };
  return strategyOf(scene) === 'None' ? asItIs : { ...asItIs, excused };
}

/** Empty once both clusters have a baseline. Nothing may be decided about them before. */
export function annotateTakenOver(scene: Validated): Action[] {
  return [scene.active, scene.pending].flatMap((cluster) => {
    if (!cluster || baselineOf(cluster)) return [];
    const baseline = JSON.stringify(revisionAtTakeover(cluster, scene));
    return annotate(rayClusters, cluster, { [BASELINE_ANNOTATION]: baseline });
  });
}

/**
 * The edit that the cluster missed may have come with a Serve config that needs it. So until the next edit, the
 * cluster goes on with what it runs.
 */
export function isHeld(cluster: RayCluster, { service }: Validated): boolean {
  const { excused } = baselineOf(cluster) ?? {};
  return excused !== undefined && excused.generation === service.metadata.generation;
}
