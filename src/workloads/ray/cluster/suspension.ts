import { isTrue } from '../../../api/conditions.ts';
import { releaseGangs } from '../../../common/gang/placement.ts';
import type { Verdict } from './design.ts';
import { isHead } from './head.ts';
import { overdueAt, removeAll, untilGone } from './leaving.ts';
import type { ClusterPlan, Observed } from './situation.ts';
import { clusterStatus, isNewSpec, SUSPENDING } from './status.ts';
import { surroundings } from './surroundings.ts';

/** Once begun it runs to its end, so that no pod outlives it. Only a worker that will not go is not waited for. */
export function isSuspending({ resource, census, seen }: Observed): boolean {
  if (resource.spec?.suspend === true) return true;
  if (!isTrue(resource.status?.conditions, SUSPENDING)) return false;
  return census.owned.some((pod) => isHead(pod) || seen.now < overdueAt(pod));
}

/** Works on an invalid spec too, so that a mistake elsewhere never keeps machines from being freed. */
export function planSuspension(observed: Observed, { design, objection }: Verdict): ClusterPlan {
  const { resource, census, scheduler, seen } = observed;
  const release = releaseGangs(scheduler, resource, seen);
  if (census.owned.length > 0) {
    const { cause, wakeAt } = untilGone(census.owned, 'the cluster is suspended', seen.now);
    const lastDue = census.owned.map(overdueAt).reduce((latest, due) => Math.max(latest, due));
    return {
      commit: { status: !isTrue(resource.status?.conditions, SUSPENDING) },
      steps: [...removeAll(census.owned), release],
      status: clusterStatus(observed, { phase: 'suspending', totals: design?.totals }),
      cause: objection ?? cause,
      wakeAt: wakeAt ?? (seen.now < lastDue && Number.isFinite(lastDue) ? lastDue : undefined),
    };
  }
  const around = design && surroundings(design, observed, { atRest: !isNewSpec(resource) });
  return {
    commit: { status: isTrue(resource.status?.conditions, SUSPENDING) },
    steps: [[...release, ...(around ? [...around.required, ...around.forHead, ...around.optional] : [])]],
    status: clusterStatus(observed, { phase: 'suspended', totals: design?.totals }),
    cause: objection ?? around?.cause,
  };
}
