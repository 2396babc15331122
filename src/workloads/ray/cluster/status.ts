import {
  type Condition,
  type ConditionUpdate,
  findCondition,
  isTrue,
  type Reason,
  setConditions,
  STALLED,
  whileTrue,
  withoutCondition,
  withUpdateTime,
} from '../../../api/conditions.ts';
import type { Service } from '../../../api/core-kinds.ts';
import { isTerminating, type Pod } from '../../../api/objects.ts';
import { containerStatuses, isReady, isRunning } from '../../../common/pods/state.ts';
import { isPaused, ROLLOUT_PAUSED } from '../../../common/rollout/settings.ts';
import { timestamp } from '../../../lib/time.ts';
import { aboutOf, type Cause, oneLine, stuck, withCause } from '../../../plan/cause.ts';
import { type Event, normalEvent, type Summary, warningEvent } from '../../../plan/controller.ts';
import { describeRefusal } from '../../../plan/refusals.ts';
import type { Refusal } from '../../../plan/seen.ts';
import { HEAD_GROUP } from '../names.ts';
import type { RayCluster, RayClusterStatus } from './api/index.ts';
import { ROLLOUT_ANNOTATION } from './names.ts';
import type { Observed, Validated } from './observe.ts';
import type { GroupPlan } from './plan/running.ts';
import { isForcedToUpgrade, isSuspended, maxUnavailable } from './spec.ts';

const HEAD_POD_READY = 'HeadPodReady';
export const PROVISIONED = 'RayClusterProvisioned';
export const SUSPENDING = 'RayClusterSuspending';
export const IDLE = 'Idle';
export const OUTDATED_PODS = 'OutdatedPods';
const SUSPENDED = 'RayClusterSuspended';
const IDLE_SUSPENDED = 'RayClusterIdleSuspended';

/** The reason of the condition `ReplicaFailure`, by the Event of the action that was refused. */
const REPLICA_FAILURES: Partial<Record<string, string>> = {
  FailedToCreateHeadPod: 'FailedCreateHeadPod',
  FailedToCreateWorkerPod: 'FailedCreateWorkerPod',
  FailedToDeleteHeadPod: 'FailedDeleteHeadPod',
  FailedToDeleteWorkerPod: 'FailedDeleteWorkerPod',
  FailedToDeletePodCollection: 'FailedDeleteAllPods',
};

/** What a plan has found out, beyond what was observed. */
interface StatusUpdate {
  /** `ready` means that every wanted pod is. */
  phase?: 'ready' | 'suspending' | 'suspended';
  /** Left out for an invalid spec, and then the last ones stay. */
  totals?: RayClusterStatus;
  outdated?: Reason;
  /** Without one the condition goes, so that the idle time starts again. */
  idle?: Condition;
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

function replicaFailure(refusals: readonly Refusal[]): Reason | undefined {
  for (const refusal of refusals) {
    const reason = REPLICA_FAILURES[refusal.action.events?.failed ?? ''];
    if (reason) return { reason, message: describeRefusal(refusal) };
  }
  return undefined;
}

function provisioning(before: RayClusterStatus, phase: StatusUpdate['phase']): Omit<ConditionUpdate, 'type'> {
  if (phase === 'ready' || (phase !== 'suspended' && isProvisioned(before)))
    return { status: true, reason: 'AllPodRunningAndReadyFirstTime', message: 'Every pod has been ready' };
  const message = phase === 'suspended' ? 'The cluster is suspended' : 'Not every pod has been ready yet';
  return { status: false, reason: 'RayClusterPodsProvisioning', message };
}

const NOT_IDLE = { reason: SUSPENDED, message: '' };

function whySuspended({ spec }: RayCluster): Reason {
  const message = 'The cluster was idle. Unset spec.idleSuspend to resume it';
  return spec?.idleSuspend && !spec.suspend ? { reason: IDLE_SUSPENDED, message } : NOT_IDLE;
}

function headStatus(head: Pod | undefined, service: Service | undefined): RayClusterStatus {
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

export function statusOf(
  observed: Observed,
  { phase, totals, outdated, idle }: StatusUpdate = {},
): RayClusterStatus {
  const { resource, children, service, seen } = observed;
  const before = resource.status ?? {};
  let [running, ready] = [0, 0];
  for (const members of children.workers.values()) {
    for (const pod of members) {
      if (isRunning(pod)) running++;
      if (isReady(pod)) ready++;
    }
  }
  // Clients wait on `state`, and expect it to keep the last of these two that was reached.
  const reached = phase === 'ready' || phase === 'suspended' ? phase : undefined;
  const conditions = {
    [HEAD_POD_READY]: headReadiness(children.heads[0]),
    [PROVISIONED]: provisioning(before, phase),
    [SUSPENDED]: {
      status: phase === 'suspended',
      ...(phase === 'suspended' ? whySuspended(resource) : NOT_IDLE),
    },
    [SUSPENDING]: { status: phase === 'suspending', reason: SUSPENDING, message: '' },
    ReplicaFailure: whileTrue(replicaFailure(seen.refusals)),
    [OUTDATED_PODS]: whileTrue(outdated),
  };
  const all = setConditions(before.conditions, conditions, seen.now);
  const place = all.findIndex(({ type }) => type === IDLE);
  const status: RayClusterStatus = {
    ...before,
    ...totals,
    ...headStatus(children.heads[0], service),
    ...(reached &&
      reached !== before.state && {
        state: reached,
        stateTransitionTimes: { ...before.stateTransitionTimes, [reached]: timestamp(seen.now) },
      }),
    availableWorkerReplicas: running || undefined,
    readyWorkerReplicas: ready || undefined,
    conditions: idle ? all.toSpliced(place < 0 ? all.length : place, 1, idle) : withoutCondition(all, IDLE),
    observedGeneration: resource.metadata.generation,
  };
  return withUpdateTime(status, resource.status, seen.now);
}

/** `status.reason` repeats the message of `Stalled`, for a CRD without conditions. */
export function report({ status }: RayCluster, cause: Cause | undefined, now: number): RayCluster['status'] {
  if (!cause?.stuck && status?.reason === undefined && !status?.conditions) return status;
  const reason = cause?.stuck ? cause.message : undefined;
  const conditions = withCause(status?.conditions, cause, now);
  return withUpdateTime({ ...status, reason, conditions }, status, now);
}

export const ROLLING_OUT = 'RollingOut';
const GROUP_REMOVED = 'GroupRemoved';
const NAMES_SHOWN = 3;

/** Without sorting them all, since a large group may stay outdated for good. */
function firstNames(pods: readonly Pod[]): string[] {
  let first: string[] = [];
  for (const { metadata } of pods) {
    const last = first[NAMES_SHOWN - 1];
    if (last === undefined || metadata.name < last)
      first = [...first, metadata.name].toSorted().slice(0, NAMES_SHOWN);
  }
  return first;
}

function describeOutdated({ name, removed, outdated }: GroupPlan): string {
  const count = outdated.length;
  const more = count > NAMES_SHOWN ? ` and ${count - NAMES_SHOWN} more` : '';
  const subject =
    name === HEAD_GROUP ? 'the head' : `${count} of ${removed ? 'the removed ' : ''}group ${name}`;
  return `${subject} (${firstNames(outdated).join(', ')}${more})`;
}

/** Which pods were made from an earlier spec, and whether anything will replace them. */
export function outdatedPods(groups: readonly GroupPlan[], observed: Validated): Reason | undefined {
  const { cluster, settings } = observed;
  const affected = groups.filter(({ outdated }) => outdated.length > 0);
  if (affected.length === 0) return undefined;
  const count = affected.reduce((sum, { outdated }) => sum + outdated.length, 0);
  const summary = `${count === 1 ? '1 pod is' : `${count} pods are`} outdated: ${affected.map(describeOutdated).join(', ')}`;
  if (affected.some(({ removed }) => removed)) {
    const message = `${oneLine(summary)}. The pods of a removed group go at the next edit of the spec`;
    return { reason: GROUP_REMOVED, message };
  }
  if (isPaused(cluster))
    return { reason: ROLLOUT_PAUSED, message: `${oneLine(summary)}. The rollout is paused` };
  const hasWorkers = affected.some(({ name }) => name !== HEAD_GROUP);
  const rolls = hasWorkers
    ? maxUnavailable(cluster, 1, settings) !== undefined
    : isForcedToUpgrade(cluster, settings);
  if (rolls) return { reason: ROLLING_OUT, message: oneLine(summary) };
  const remedy = hasWorkers
    ? `Delete them, or set the annotation ${ROLLOUT_ANNOTATION}`
    : 'Delete it to have it replaced';
  return { reason: 'TemplateChanged', message: `${oneLine(summary)}. ${remedy}` };
}

/** An Event after each edit, for a CRD without conditions. Pods that the next edit will delete get a Warning. */
export function outdatedEvents(outdated: Reason | undefined, resource: RayCluster): Event[] {
  if (outdated?.reason === GROUP_REMOVED) return [warningEvent(GROUP_REMOVED, outdated.message)];
  return outdated && isNewSpec(resource) ? [normalEvent(OUTDATED_PODS, outdated.message)] : [];
}

function stateOf({ spec, status = {} }: RayCluster): string {
  if (isTrue(status.conditions, SUSPENDING)) return 'Suspending';
  if (isSuspended(spec)) return status.state === 'suspended' ? 'Suspended' : 'Suspending';
  if (!isProvisioned(status)) return 'Provisioning';
  if (findCondition(status.conditions, HEAD_POD_READY)?.status === 'False') return 'HeadDown';
  const ready = status.readyWorkerReplicas ?? status.availableWorkerReplicas ?? 0;
  return ready < (status.desiredWorkerReplicas ?? 0) ? 'Scaling' : 'Ready';
}

export function summarize(cluster: RayCluster): Summary {
  const { spec, status } = cluster;
  const outdated = findCondition(status?.conditions, OUTDATED_PODS);
  return {
    state: stateOf(cluster),
    wantedPods: isSuspended(spec) ? 0 : (status?.desiredWorkerReplicas ?? 0) + 1,
    // KubeRay's status has no field for the count, so it is read from the start of `outdatedPods`'s message.
    rollout: outdated?.reason === ROLLING_OUT ? `${Number.parseInt(outdated.message)} outdated` : undefined,
    cause: status?.reason ? { reason: 'Stalled', message: status.reason } : undefined,
  };
}

/** A cluster's own cause, for its owner to repeat. KubeRay 1.1's CRD keeps only the message, so give a `reason` for that. */
export function causeOfCluster(cluster: RayCluster, reason: string): Cause | undefined {
  const stalled = findCondition(cluster.status?.conditions, STALLED);
  const message = stalled?.message ?? cluster.status?.reason;
  const about = aboutOf(cluster);
  if (cluster.spec?.idleSuspend) {
    const next = `Resume it with: muster resume raycluster/${about.name}`;
    return stuck(IDLE_SUSPENDED, `RayCluster ${about.name} was suspended for being idle`, { about, next });
  }
  if (!message) return undefined;
  return stuck(stalled?.reason ?? reason, `RayCluster ${about.name}: ${message}`, { about });
}
