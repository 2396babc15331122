// KubeRay's hash depends on Go's type definitions and differs between its releases. So a cluster that it made
// gets a revision of ours beside that hash, and nothing else of it is touched.
import { isTrue } from '../../../api/conditions.ts';
import { takeoverOf } from '../../../common/takeover.ts';
import { type Action, annotate } from '../../../plan/actions.ts';
import { type RayCluster, rayClusters } from '../cluster/api/index.ts';
import { ROLLING_BACK } from './api.ts';
import { strategyOf, type Validated } from './observe.ts';
import { hashOf, resembles, type Revision, REVISION, revisionFor } from './revisions.ts';

function revisionAtTakeover(cluster: RayCluster, observed: Validated): Revision {
  const { service, active, pending, pendingName } = observed;
  const stored = service.spec.rayClusterConfig;
  const wanted = revisionFor(stored);
  const ofLiveSpec = { ...revisionFor(cluster.spec), bounds: wanted.bounds, deferred: wanted.deferred };
  const rollingBack = isTrue(service.status?.conditions, ROLLING_BACK);
  const pendingResembles = !rollingBack && pending !== undefined && resembles(pending, stored);

  if (cluster === pending) {
    if (pendingResembles) return wanted;
    // The spec has gone back to the active cluster's, so this one was about to be given up.
    if (rollingBack || (active && resembles(active, stored))) return ofLiveSpec;
  } else if (pendingName) {
    // An upgrade that only removes a field leaves the active cluster resembling the spec too.
    return pending && !pendingResembles && resembles(cluster, stored) ? wanted : ofLiveSpec;
  } else if (resembles(cluster, stored)) {
    return wanted;
  }
  const excused = { hash: hashOf(wanted), generation: service.metadata.generation };
  return strategyOf(observed) === 'None' ? ofLiveSpec : { ...ofLiveSpec, excused };
}

/** Empty once both clusters have a revision. Nothing may be decided about them before. */
export function annotateTakenOver(observed: Validated): Action[] {
  return [observed.active, observed.pending].flatMap((cluster) => {
    if (!cluster || REVISION.read(cluster)) return [];
    return annotate(rayClusters, cluster, REVISION.write(revisionAtTakeover(cluster, observed)));
  });
}

/**
 * The edit that the cluster missed may have come with a Serve config that needs it. So until the next edit, the
 * cluster goes on with what it runs.
 */
export function isHeld(cluster: RayCluster, { service }: Validated): boolean {
  return (
    takeoverOf(service.metadata.generation, REVISION.read(cluster)?.excused?.generation)?.isHeld ?? false
  );
}
