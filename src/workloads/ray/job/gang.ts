// A RayJob keeps its cluster's gang, so that there is room in it for the submitter too.
import type { GangRole } from '../../../common/gang/gang.ts';
import { placeGang, type Placement, releaseGangs } from '../../../common/gang/placement.ts';
import { defaultScheduler } from '../../../common/gang/scheduler.ts';
import type { Action } from '../../../plan/actions.ts';
import { clusterRoles } from '../cluster/roles.ts';
import { rayGang } from '../gang.ts';
import { blueprintOf, type ClusterDraft } from './blueprint.ts';
import { SUBMITTER_ROLE, submitterTemplate } from './build/submitter.ts';
import type { Observed } from './observe.ts';
import { isFinished } from './status.ts';

/** A selected cluster is not the job's to size, and under KubeRay 1.1 a job's cluster got a group of its own. */
function keepsGang({ cluster, ownsCluster, settings, seen }: Observed): boolean {
  if (!cluster) return true;
  const groups = settings.scheduler.kinds.flatMap((kind) => seen.list(kind, { owner: cluster.metadata.uid }));
  return ownsCluster && groups.length === 0;
}

function submitterRoles(attempt: Observed, cluster: ClusterDraft): GangRole[] {
  if (attempt.mode !== 'K8sJobMode' || isFinished(attempt.status)) return [];
  return [{ name: SUBMITTER_ROLE, count: 1, spec: submitterTemplate(attempt, cluster).spec, late: true }];
}

export function jobGang(attempt: Observed, cluster: ClusterDraft): Placement {
  const { job, settings, seen } = attempt;
  const blueprint = settings.scheduler !== defaultScheduler && keepsGang(attempt) && blueprintOf(cluster);
  if (!blueprint) return placeGang(defaultScheduler, rayGang(job, []), seen);
  const roles = [...clusterRoles(blueprint, settings), ...submitterRoles(attempt, cluster)];
  return placeGang(settings.scheduler, rayGang(job, roles), seen);
}

export function releaseGang({ job, settings, seen }: Observed): Action[] {
  const events = { done: 'BatchSchedulerCleanedUp', failed: 'FailedToCleanupBatchScheduler' };
  return releaseGangs(settings.scheduler, job, seen, { events });
}
