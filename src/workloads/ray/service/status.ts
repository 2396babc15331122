import {
  type ConditionUpdates,
  findCondition,
  isTrue,
  setConditions,
  whileTrue,
  withoutCondition,
  withUpdateTime,
} from '../../../api/conditions.ts';
import { controllerOf, type Pod } from '../../../api/objects.ts';
import {
  type Cause,
  invalid,
  mostSerious,
  oneLine,
  reportStalled,
  stalledCause,
  waiting,
} from '../../../plan/cause.ts';
import { type Summary, warningEvent } from '../../../plan/controller.ts';
import {
  type ClusterEntry,
  INITIALIZING,
  NOT_APPLIED,
  type RayService,
  rayServices,
  type RayServiceStatus,
  READY,
  RECONCILING,
  ROLLING_BACK,
  SERVICE_RUNNING,
  SUSPENDED,
  SUSPENDING,
  TIMED_OUT,
  UPGRADING,
} from './api.ts';
import {
  endpointsOf,
  exposedClusters,
  hasEverServed,
  type Observed,
  type Pair,
  storedEntries,
  type Validated,
} from './observe.ts';
import { ASKING, type ClusterPlan } from './plan/cluster.ts';
import type { Share, TrafficPlan } from './plan/running.ts';
import { readServeConfig } from './serve-config.ts';
import { unappliedOf } from './unapplied.ts';

export const CHANGING_CLUSTERS = 'ChangingClusters';
const NO_REPLICAS = 'NoServeReplicas';

/** KubeRay 1.1's CRD prunes conditions, and planning them there would cost a write at every restart. */
export function keepsConditions({ service, seen }: Observed): boolean {
  return service.status?.conditions !== undefined || seen.serves(rayServices, 'status.conditions');
}

function countEndpoints(observed: Observed): number {
  const counts = [...exposedClusters(observed)].map((cluster) => endpointsOf(cluster, observed.seen));
  return counts.reduce((sum, count) => sum + count, 0);
}

/** Until Ray answers, the stored status stands. A CRD without conditions shows it as endpoints without `Running`. */
function hasReplicas(observed: Observed, plans: Pair<ClusterPlan>): boolean {
  const exposed = exposedClusters(observed);
  const answers = [plans.active, plans.pending].flatMap((plan) =>
    plan && exposed.has(plan.cluster.metadata.name) ? [plan.answers] : [],
  );
  if (answers.includes(true)) return true;
  if (answers.length > 0 && !answers.includes(undefined)) return false;
  const { conditions, serviceStatus, numServeEndpoints } = observed.service.status ?? {};
  return conditions
    ? findCondition(conditions, READY)?.reason !== NO_REPLICAS
    : !numServeEndpoints || serviceStatus === SERVICE_RUNNING;
}

/** Of a service that is not suspended. `detail` is what it waits for, where that is known. */
export function conditionsOf(
  observed: Observed,
  { active, pending }: Pair<ClusterEntry>,
  detail?: string,
  plans: Pair<ClusterPlan> = {},
): ConditionUpdates {
  const { conditions } = observed.service.status ?? {};
  const withDetail = (type: string, status: boolean, reason: string, fallback: string) => {
    const earlier = findCondition(conditions, type);
    return { status, reason, message: detail ?? (earlier?.reason === reason ? earlier.message : fallback) };
  };
  const resumed = {
    status: false,
    reason: 'RayServiceResumed',
    message: 'The service is no longer suspended.',
  };
  const rest = { [ROLLING_BACK]: null, [SUSPENDED]: findCondition(conditions, SUSPENDED) && resumed };
  if (!hasEverServed(observed) && !active?.rayClusterName) {
    const message = 'The first cluster is starting.';
    const upgrading = { status: false, reason: INITIALIZING, message };
    return { [READY]: withDetail(READY, false, INITIALIZING, message), [UPGRADING]: upgrading, ...rest };
  }
  const ready =
    countEndpoints(observed) === 0
      ? withDetail(READY, false, 'ZeroServeEndpoints', 'No pod is ready for requests.')
      : hasReplicas(observed, plans)
        ? { status: true, reason: 'NonZeroServeEndpoints', message: 'Pods are ready for requests.' }
        : withDetail(READY, false, NO_REPLICAS, 'No application has the replicas to answer a request.');
  const upgrading = !active?.rayClusterName
    ? { status: 'Unknown' as const, reason: 'NoActiveCluster', message: 'The active cluster is gone.' }
    : pending?.rayClusterName
      ? withDetail(UPGRADING, true, 'BothActivePendingClustersExist', 'A new cluster is starting.')
      : { status: false, reason: 'NoPendingCluster', message: 'There is only the active cluster.' };
  return { [READY]: ready, [UPGRADING]: upgrading, ...rest };
}

/** The whole status, whose time moves only with the rest of it. */
export function statusOf(
  observed: Observed,
  entries: Pair<ClusterEntry>,
  updates: ConditionUpdates,
): RayServiceStatus {
  const { status: before, metadata } = observed.service;
  let conditions = before?.conditions;
  // The initializing timeout counts from this condition's time, which must start anew although it stays false.
  if (updates[READY]?.reason === INITIALIZING && findCondition(conditions, READY)?.reason !== INITIALIZING)
    conditions = withoutCondition(conditions, READY);
  conditions = setConditions(
    conditions,
    { [RECONCILING]: null, ...updates },
    observed.seen.now,
    metadata.generation,
  );
  const status = {
    serviceStatus: updates[READY]?.status === true ? SERVICE_RUNNING : undefined,
    numServeEndpoints: ((entries.active ?? entries.pending) && countEndpoints(observed)) || undefined,
    activeServiceStatus: entries.active ?? {},
    pendingServiceStatus: entries.pending ?? {},
    conditions: keepsConditions(observed) ? conditions : undefined,
    observedGeneration: metadata.generation,
    lastUpdateTime: before?.lastUpdateTime,
  };
  return withUpdateTime(status, before, observed.seen.now);
}

export function entriesOf(
  observed: Observed,
  plans: Pair<ClusterPlan>,
  shares?: Pair<Share>,
): Pair<ClusterEntry> {
  const [active, pending] = (['active', 'pending'] as const).map((role): ClusterEntry | undefined => {
    const { cluster, applications } = plans[role] ?? {};
    const statuses =
      applications === 'unchanged' ? storedEntries(observed)[role]?.applicationStatuses : applications;
    const applicationStatuses = Object.keys(statuses ?? {}).length > 0 ? statuses : undefined;
    return (
      cluster && {
        rayClusterName: cluster.metadata.name,
        rayClusterStatus: cluster.status,
        applicationStatuses,
        ...shares?.[role],
      }
    );
  });
  // Those who wait for RUNNING after an edit must not find the old cluster's.
  if (active && observed.pendingName && !shares) active.applicationStatuses = undefined;
  return { active, pending: pending ?? { rayClusterName: observed.pendingName } };
}

function causeOf(
  observed: Validated,
  awaited: ClusterPlan | undefined,
  traffic: TrafficPlan,
  held: Cause | undefined,
): Cause | undefined {
  const { service, spec, pendingName } = observed;
  const { problem } = readServeConfig(spec);
  const cause = mostSerious([
    problem && invalid('InvalidServeConfig', [problem]),
    awaited?.cause?.stuck ? awaited.cause : held,
    awaited ? awaited.cause : waiting('CreatingCluster', `RayCluster ${pendingName} is being made`),
    traffic.cause,
    pendingName ? waiting('MovingTraffic', 'requests are moving to the other cluster') : undefined,
  ]);
  // Keep `Stalled` while a probe is pending.
  const stalled = stalledCause(service.status);
  const isSameSpec = service.status?.observedGeneration === service.metadata.generation;
  return cause?.reason === ASKING && stalled && isSameSpec ? stalled : cause;
}

/**
 * `Ready` stays true through an edit, so only this shows that one is under way. A first cluster needs none, and a cause
 * that says nothing of the applications leaves it as it is, unless the spec is new.
 */
export function reconciling({ service, active }: Observed, cause: Cause | undefined): ConditionUpdates {
  if (!active || !cause || cause.stuck) return { [RECONCILING]: null };
  const isSameSpec = service.status?.observedGeneration === service.metadata.generation;
  const isSilent = [ASKING, CHANGING_CLUSTERS].includes(cause.reason);
  return { [RECONCILING]: isSilent && isSameSpec ? undefined : whileTrue(cause) };
}

/** The status, cause and Events of a running service. `held` is why it is not given the spec, if it is not. */
export function runningStatus(
  observed: Validated,
  plans: Pair<ClusterPlan>,
  traffic: TrafficPlan,
  rollsBack: boolean,
  held?: Cause,
) {
  const awaited = observed.pendingName && !rollsBack ? plans.pending : plans.active;
  const cause = causeOf(observed, awaited, traffic, held);
  const [entries, unapplied] = [entriesOf(observed, plans, traffic.shares), unappliedOf(observed)];
  const message = 'Requests are going back to the active cluster.';
  const status = statusOf(observed, entries, {
    ...conditionsOf(observed, entries, cause?.reason === ASKING ? undefined : cause?.message, plans),
    ...reconciling(observed, cause),
    [ROLLING_BACK]: whileTrue(rollsBack && { reason: 'DesiredClusterSpecChanged', message }),
    [NOT_APPLIED]: whileTrue(unapplied && { ...unapplied, message: oneLine(unapplied.message) }),
  });
  const before = findCondition(observed.service.status?.conditions, NOT_APPLIED);
  const after = findCondition(status.conditions, NOT_APPLIED);
  const isNew = unapplied && (!before || before.message !== after?.message);
  return { status, cause, events: isNew ? [warningEvent(NOT_APPLIED, unapplied.message)] : [] };
}

/** A planned status without conditions is for a CRD that has none. There, only an Event gives the cause. */
export function report(service: RayService, cause: Cause | undefined, now: number) {
  const { status } = service;
  return status?.observedGeneration !== undefined && !status.conditions
    ? status
    : reportStalled(service, cause, now);
}

// These two read fields that every version of the CRD keeps.
export const isReady = ({ status }: RayService) => status?.serviceStatus === SERVICE_RUNNING;
export const isUpgrading = ({ status }: RayService) =>
  Boolean(status?.activeServiceStatus?.rayClusterName && status.pendingServiceStatus?.rayClusterName);

/** Those of the clusters that get requests. */
export function servingPods(service: RayService, ready: readonly Pod[]): Pod[] {
  const { activeServiceStatus: active, pendingServiceStatus: pending } = service.status ?? {};
  const serving = isReady(service) ? [active, ...(pending?.trafficRoutedPercent ? [pending] : [])] : [];
  return ready.filter((pod) => serving.some((each) => each?.rayClusterName === controllerOf(pod)?.name));
}

export function summarize(service: RayService): Summary {
  const { conditions, activeServiceStatus: active, pendingServiceStatus: pending } = service.status ?? {};
  const ready = findCondition(conditions, READY);
  const suspension = [SUSPENDING, SUSPENDED].find((type) => isTrue(conditions, type));
  if (suspension) return { state: suspension, wantedPods: 0 };
  if (ready?.reason === TIMED_OUT) return { state: 'Failed', outcome: 'failed', wantedPods: 0, cause: ready };

  const share = pending?.trafficRoutedPercent;
  const progress =
    share === undefined ? `to ${pending?.rayClusterName}` : `${share}% on ${pending?.rayClusterName}`;
  const rollout = isUpgrading(service) ? progress : undefined;
  if (!isReady(service))
    return { state: active?.rayClusterName ? 'NotReady' : 'Initializing', wantedPods: 0, rollout };
  const state = !rollout ? 'Ready' : isTrue(conditions, ROLLING_BACK) ? 'RollingBack' : 'Upgrading';
  return { state, wantedPods: 0, rollout };
}
