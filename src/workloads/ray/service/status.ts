import {
  type Condition,
  type ConditionUpdate,
  findCondition,
  STALLED,
  withCondition,
  withoutCondition,
} from '../../../api/conditions.ts';
import { sameJson } from '../../../lib/json.ts';
import { timestamp } from '../../../lib/time.ts';
import { type Cause, invalid, mostSerious, oneLine, stuck, waiting, withCause } from '../../../plan/cause.ts';
import type { Event } from '../../../plan/controller.ts';
import { type ClusterEntry, type RayService, rayServices, type RayServiceStatus } from './api.ts';
import { endpointsOf, exposedClusters, hasEverServed, type Observed, type Validated } from './observe.ts';
import type { Pair, Share } from './plan/blue-green.ts';
import { ASKING, type ClusterPlan } from './plan/cluster.ts';
import { readServeConfig } from './serve-config.ts';
import { unappliedOf } from './unapplied.ts';

export const READY = 'Ready';
export const UPGRADING = 'UpgradeInProgress';
export const ROLLING_BACK = 'RollbackInProgress';
export const SUSPENDING = 'Suspending';
export const SUSPENDED = 'Suspended';
export const NOT_APPLIED = 'SpecNotApplied';

export const INITIALIZING = 'Initializing';
export const TIMED_OUT = 'InitializingTimeout';
export const SERVICE_RUNNING = 'Running';
const NO_REPLICAS = 'NoServeReplicas';

/** Conditions by type. Null removes one, and one that is not listed stays. */
export type Updates = Record<string, Omit<ConditionUpdate, 'type'> | null>;

/** KubeRay 1.1's CRD prunes them, and planning them all the same would cost a write at every restart. */
export function keepsConditions({ service, seen }: Observed): boolean {
  return service.status?.conditions !== undefined || seen.serves(rayServices, 'status.conditions');
}

export function storedEntries({ service: { status } }: Observed): Pair<ClusterEntry> {
  return { active: status?.activeServiceStatus, pending: status?.pendingServiceStatus };
}

function countEndpoints(scene: Observed): number {
  return [...exposedClusters(scene)].reduce((sum, cluster) => sum + endpointsOf(cluster, scene.seen), 0);
}

/** Without news from Ray, the last verdict stands. A CRD without conditions shows it as endpoints without `Running`. */
function hasReplicas(scene: Observed, members: Pair<ClusterPlan>): boolean {
  const exposed = exposedClusters(scene);
  const verdicts = [members.active, members.pending].flatMap((member) =>
    member && exposed.has(member.cluster.metadata.name) ? [member.answers] : [],
  );
  if (verdicts.includes(true)) return true;
  if (verdicts.length > 0 && !verdicts.includes(undefined)) return false;
  const { conditions, serviceStatus, numServeEndpoints } = scene.service.status ?? {};
  return conditions
    ? findCondition(conditions, READY)?.reason !== NO_REPLICAS
    : !numServeEndpoints || serviceStatus === SERVICE_RUNNING;
}

/** `Ready` and `UpgradeInProgress` of a service that is at work. `detail` is what it waits for, where that is known. */
export function progressOf(
  scene: Observed,
  { active, pending }: Pair<ClusterEntry>,
  detail: string | undefined,
  members: Pair<ClusterPlan>,
): Updates {
  const unmet = (type: string, status: boolean, reason: string, fallback: string) => {
    const earlier = findCondition(scene.service.status?.conditions, type);
    return { status, reason, message: detail ?? (earlier?.reason === reason ? earlier.message : fallback) };
  };
  if (!hasEverServed(scene) && !active?.rayClusterName) {
    return {
      [READY]: unmet(READY, false, INITIALIZING, 'The first cluster is starting.'),
      [UPGRADING]: { status: false, reason: INITIALIZING, message: 'The first cluster is starting.' },
    };
  }
  const ready =
    countEndpoints(scene) === 0
      ? unmet(READY, false, 'ZeroServeEndpoints', 'No pod is ready for requests.')
      : hasReplicas(scene, members)
        ? { status: true, reason: 'NonZeroServeEndpoints', message: 'Pods are ready for requests.' }
        : unmet(READY, false, NO_REPLICAS, 'No application has the replicas to answer a request.');
  const upgrading = !active?.rayClusterName
    ? { status: 'Unknown' as const, reason: 'NoActiveCluster', message: 'The active cluster is gone.' }
    : pending?.rayClusterName
      ? unmet(UPGRADING, true, 'BothActivePendingClustersExist', 'A new cluster is starting.')
      : { status: false, reason: 'NoPendingCluster', message: 'There is only the active cluster.' };
  return { [READY]: ready, [UPGRADING]: upgrading };
}

function updatedConditions({ service, seen }: Observed, updates: Updates): Condition[] {
  let conditions = service.status?.conditions ?? [];
  // The initializing timeout counts from this condition's time, which must start anew although it stays false.
  if (updates[READY]?.reason === INITIALIZING && findCondition(conditions, READY)?.reason !== INITIALIZING)
    conditions = withoutCondition(conditions, READY);
  const observedGeneration = service.metadata.generation;
  for (const [type, update] of Object.entries(updates)) {
    conditions = update
      ? withCondition(
          conditions,
          { type, ...update, message: oneLine(update.message), observedGeneration },
          seen.now,
        )
      : withoutCondition(conditions, type);
  }
  return conditions;
}

/** The whole status, whose time moves only with the rest of it. */
export function statusOf(
  scene: Observed,
  { active, pending }: Pair<ClusterEntry>,
  updates: Updates,
): RayServiceStatus {
  const { service, seen } = scene;
  const status = {
    serviceStatus: updates[READY]?.status === true ? SERVICE_RUNNING : undefined,
    numServeEndpoints: ((active ?? pending) && countEndpoints(scene)) || undefined,
    activeServiceStatus: active ?? {},
    pendingServiceStatus: pending ?? {},
    conditions: keepsConditions(scene) ? updatedConditions(scene, updates) : undefined,
    observedGeneration: service.metadata.generation,
    lastUpdateTime: service.status?.lastUpdateTime,
  };
  return sameJson(status, service.status) ? status : { ...status, lastUpdateTime: timestamp(seen.now) };
}

export function report(
  { status }: RayService,
  cause: Cause | undefined,
  now: number,
): RayServiceStatus | undefined {
  // A planned status without conditions is for a CRD that has none. There, the cause is told by an event.
  if (status?.observedGeneration !== undefined && !status.conditions) return status;
  const conditions = withCause(status?.conditions, cause, now);
  return conditions.length > 0 || status?.conditions ? { ...status, conditions } : status;
}

// What a service at work says of itself.

const GOING_BACK = {
  status: true,
  reason: 'DesiredClusterSpecChanged',
  message: 'Requests are going back to the active cluster.',
};

export function conditionsOf(
  scene: Observed,
  entries: Pair<ClusterEntry>,
  detail: string | undefined,
  members: Pair<ClusterPlan> = {},
): Updates {
  const resumed = {
    status: false,
    reason: 'RayServiceResumed',
    message: 'The service is no longer suspended.',
  };
  return {
    ...progressOf(scene, entries, detail, members),
    [ROLLING_BACK]: null,
    ...(findCondition(scene.service.status?.conditions, SUSPENDED) && { [SUSPENDED]: resumed }),
  };
}

function entryOf(
  member: ClusterPlan,
  earlier: ClusterEntry | undefined,
  share: Share | undefined,
): ClusterEntry {
  const { cluster, applications } = member;
  const statuses = applications === 'unchanged' ? earlier?.applicationStatuses : applications;
  return {
    rayClusterName: cluster.metadata.name,
    rayClusterStatus: cluster.status,
    applicationStatuses: Object.keys(statuses ?? {}).length > 0 ? statuses : undefined,
    ...share,
  };
}

export function entriesOf(
  scene: Validated,
  members: Pair<ClusterPlan>,
  shares: Pair<Share> | undefined,
): Pair<ClusterEntry> {
  const { pendingName } = scene;
  const earlier = storedEntries(scene);
  const active = members.active && entryOf(members.active, earlier.active, shares?.active);
  // Those who wait for RUNNING after an edit must not find the old cluster's.
  if (active && pendingName && !shares) active.applicationStatuses = undefined;
  const pending = members.pending && entryOf(members.pending, earlier.pending, shares?.pending);
  return { active, pending: pending ?? { rayClusterName: pendingName } };
}

/** While Ray's answer is out, what was stuck is taken to be so still. */
function mainCause({ service }: Validated, causes: readonly (Cause | undefined)[]): Cause | undefined {
  const cause = mostSerious(causes);
  const stalled = findCondition(service.status?.conditions, STALLED);
  const isSameSpec = service.status?.observedGeneration === service.metadata.generation;
  return cause?.reason === ASKING && stalled && isSameSpec ? stuck(stalled.reason, stalled.message) : cause;
}

export function runningStatus(
  scene: Validated,
  members: Pair<ClusterPlan>,
  entries: Pair<ClusterEntry>,
  ofTraffic: Cause | undefined,
  goingBack: boolean,
): { status: RayServiceStatus; cause?: Cause; events: Event[] } {
  const { service, spec, pendingName } = scene;
  const { problem } = readServeConfig(spec);
  const awaited = pendingName && !goingBack ? members.pending : members.active;
  const cause = mainCause(scene, [
    problem && invalid('InvalidServeConfig', [problem]),
    awaited ? awaited.hindrance : waiting('CreatingCluster', `RayCluster ${pendingName} is being made`),
    ofTraffic,
    pendingName ? waiting('MovingTraffic', 'requests are moving to the other cluster') : undefined,
  ]);
  const unapplied = unappliedOf(scene);
  const status = statusOf(scene, entries, {
    ...conditionsOf(scene, entries, cause?.reason === ASKING ? undefined : cause?.message, members),
    [ROLLING_BACK]: goingBack ? GOING_BACK : null,
    [NOT_APPLIED]: unapplied ? { status: true, ...unapplied } : null,
  });
  const [before, after] = [service.status, status].map(
    (each) => findCondition(each?.conditions, NOT_APPLIED)?.message,
  );
  const isTold = !unapplied || (before !== undefined && before === after);
  return {
    status,
    cause,
    events: isTold ? [] : [{ type: 'Warning', reason: NOT_APPLIED, message: unapplied.message }],
  };
}
