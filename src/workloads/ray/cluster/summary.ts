import { findCondition, isTrue } from '../../../api/conditions.ts';
import type { Summary } from '../../../plan/controller.ts';
import { ROLLING_OUT } from './outdated.ts';
import type { RayCluster } from './resource.ts';
import { HEAD_POD_READY, isProvisioned, OUTDATED_PODS, SUSPENDING } from './status.ts';

function stateOf({ spec, status = {} }: RayCluster): string {
  if (isTrue(status.conditions, SUSPENDING)) return 'Suspending';
  if (spec?.suspend) return status.state === 'suspended' ? 'Suspended' : 'Suspending';
  if (!isProvisioned(status)) return 'Provisioning';
  if (findCondition(status.conditions, HEAD_POD_READY)?.status === 'False') return 'HeadDown';
  const ready = status.readyWorkerReplicas ?? status.availableWorkerReplicas ?? 0;
  return ready < (status.desiredWorkerReplicas ?? 0) ? 'Scaling' : 'Ready';
}

export function summarizeCluster(cluster: RayCluster): Summary {
  const { spec, status } = cluster;
  const outdated = findCondition(status?.conditions, OUTDATED_PODS);
  return {
    state: stateOf(cluster),
    wantedPods: spec?.suspend ? 0 : (status?.desiredWorkerReplicas ?? 0) + 1,
    rollout: outdated?.reason === ROLLING_OUT ? `${Number.parseInt(outdated.message)} outdated` : undefined,
    cause: status?.reason ? { reason: 'Stalled', message: status.reason } : undefined,
  };
}
