import {
  type ConditionUpdate,
  findCondition,
  isTrue,
  withCondition,
  withoutCondition,
} from '../../../api/conditions.ts';
import type { Service } from '../../../api/core-kinds.ts';
import { isTerminating, type Pod } from '../../../api/objects.ts';
import { containerStatuses, isReady, isRunning } from '../../../common/pods/state.ts';
import { sameJson } from '../../../lib/json.ts';
import { timestamp } from '../../../lib/time.ts';
import { type Cause, oneLine, withCause } from '../../../plan/cause.ts';
import { describeRefusal } from '../../../plan/refusals.ts';
import type { Refusal } from '../../../plan/seen.ts';
import type { RayCluster } from './resource.ts';
import type { RayClusterStatus } from './schema.ts';
import type { Observed } from './situation.ts';

export const HEAD_POD_READY = 'HeadPodReady';
export const PROVISIONED = 'RayClusterProvisioned';
export const SUSPENDING = 'RayClusterSuspending';
export const OUTDATED_PODS = 'OutdatedPods';
const SUSPENDED = 'RayClusterSuspended';
const REPLICA_FAILURE = 'ReplicaFailure';

/** By the event that the refused action would announce. */
const REPLICA_FAILURES: Partial<Record<string, string>> = {
  FailedToCreateHeadPod: 'FailedCreateHeadPod',
  FailedToCreateWorkerPod: 'FailedCreateWorkerPod',
  FailedToDeleteHeadPod: 'FailedDeleteHeadPod',
  FailedToDeleteWorkerPod: 'FailedDeleteWorkerPod',
  FailedToDeletePodCollection: 'FailedDeleteAllPods',
};

export interface Findings {
  /** `ready` means that every wanted pod is. */
  phase?: 'ready' | 'suspending' | 'suspended';
  /** Left out for an invalid spec, which leaves the last ones standing. */
  totals?: RayClusterStatus;
  outdated?: Pick<ConditionUpdate, 'reason' | 'message'>;
}

/** KubeRay 1.1's CRD keeps no conditions, but `state` then says the same. */
export function isProvisioned(status: RayClusterStatus | undefined): boolean {
  return findCondition(status?.conditions, PROVISIONED)
    ? isTrue(status?.conditions, PROVISIONED)
    : status?.state === 'ready';
}

export function isNewSpec({ metadata, status }: RayCluster): boolean {
  return status?.observedGeneration !== metadata.generation;
}

function headReadiness(head: Pod | undefined): Omit<ConditionUpdate, 'type'> {
  if (!head) return { status: false, reason: 'HeadPodNotFound', message: 'The cluster has no head pod' };
  if (isTerminating(head))
    return { status: false, reason: 'HeadPodTerminating', message: 'The head pod is being deleted' };
  const { reason, message = '' } = findCondition(head.status?.conditions, 'Ready') ?? {};
  if (isReady(head)) return { status: true, reason: 'HeadPodRunningAndReady', message };
  const states = reason === 'ContainersNotReady' ? containerStatuses(head).filter(({ ready }) => !ready) : [];
  const { waiting, terminated } =
    states.map(({ state }) => state).find((state) => (state?.waiting ?? state?.terminated)?.reason) ?? {};
  const detail = terminated ? `exit code ${terminated.exitCode}` : waiting?.message;
  return {
    status: false,
    reason: (waiting ?? terminated)?.reason || reason || 'Unknown',
    message: oneLine([message, detail].filter(Boolean).join('; ')),
  };
}

function replicaFailure(refusals: readonly Refusal[]): Findings['outdated'] {
  for (const refusal of refusals) {
    const reason = REPLICA_FAILURES[refusal.action.events?.failed ?? ''];
    if (reason) return { reason, message: describeRefusal(refusal) };
  }
  return undefined;
}

function provisioning(before: RayClusterStatus, phase: Findings['phase']): Omit<ConditionUpdate, 'type'> {
  if (phase === 'ready' || (phase !== 'suspended' && isProvisioned(before)))
    return { status: true, reason: 'AllPodRunningAndReadyFirstTime', message: 'Every pod has been ready' };
  const message = phase === 'suspended' ? 'The cluster is suspended' : 'Not every pod has been ready yet';
  return { status: false, reason: 'RayClusterPodsProvisioning', message };
}

function conditionsOf(
  { resource, census, seen }: Observed,
  { phase, outdated }: Findings,
): RayClusterStatus['conditions'] {
  const before = resource.status ?? {};
  const always: ConditionUpdate[] = [
    { type: HEAD_POD_READY, ...headReadiness(census.heads[0]) },
    { type: PROVISIONED, ...provisioning(before, phase) },
    { type: SUSPENDED, status: phase === 'suspended', reason: SUSPENDED, message: '' },
    { type: SUSPENDING, status: phase === 'suspending', reason: SUSPENDING, message: '' },
  ];
  let conditions = always.reduce(
    (all, update) => withCondition(all, update, seen.now),
    before.conditions ?? [],
  );
  const whileTrue = { [REPLICA_FAILURE]: replicaFailure(seen.refusals), [OUTDATED_PODS]: outdated };
  for (const [type, finding] of Object.entries(whileTrue)) {
    conditions = finding
      ? withCondition(conditions, { type, status: true, ...finding }, seen.now)
      : withoutCondition(conditions, type);
  }
  return conditions;
}

function whereabouts(head: Pod | undefined, service: Service | undefined): RayClusterStatus {
  const podIP = head?.status?.podIP;
  const clusterIP = service?.spec?.clusterIP;
  const ports = service?.spec?.ports?.map(({ name = '', nodePort, targetPort, port }): [string, string] => [
    name,
    String(nodePort || targetPort || port),
  ]);
  return {
    endpoints: ports && Object.fromEntries(ports),
    head: {
      podName: head?.metadata.name,
      podIP,
      serviceName: service?.metadata.name,
      serviceIP: clusterIP === 'None' ? podIP : clusterIP,
    },
  };
}

function dated(
  status: RayClusterStatus,
  before: RayClusterStatus | undefined,
  now: number,
): RayClusterStatus {
  return before && sameJson(status, before) ? before : { ...status, lastUpdateTime: timestamp(now) };
}

export function clusterStatus(observed: Observed, findings: Findings): RayClusterStatus {
  const { resource, census, service, seen } = observed;
  const before = resource.status ?? {};
  let [running, ready] = [0, 0];
  for (const members of census.workers.values()) {
    for (const pod of members) {
      if (isRunning(pod)) running++;
      if (isReady(pod)) ready++;
    }
  }
  // Clients wait on `state`, and expect it to keep the last of these two that was reached.
  const reached = findings.phase === 'ready' || findings.phase === 'suspended' ? findings.phase : undefined;
  const status: RayClusterStatus = {
    ...before,
    ...findings.totals,
    ...whereabouts(census.heads[0], service),
    ...(reached &&
      reached !== before.state && {
        state: reached,
        stateTransitionTimes: { ...before.stateTransitionTimes, [reached]: timestamp(seen.now) },
      }),
    availableWorkerReplicas: running || undefined,
    readyWorkerReplicas: ready || undefined,
    conditions: conditionsOf(observed, findings),
    observedGeneration: resource.metadata.generation,
  };
  return dated(status, resource.status, seen.now);
}

/** `reason` repeats the condition, for a CRD that has none. */
export function reportCause(
  { status }: RayCluster,
  cause: Cause | undefined,
  now: number,
): RayClusterStatus | undefined {
  if (!cause?.stuck && status?.reason === undefined && !status?.conditions) return status;
  const reason = cause?.stuck ? cause.message : undefined;
  return dated({ ...status, reason, conditions: withCause(status?.conditions, cause, now) }, status, now);
}
