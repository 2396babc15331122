// What a service at work says of itself.
import { findCondition, STALLED } from '../../../api/conditions.ts';
import { type Cause, invalid, mostSerious, stuck, waiting } from '../../../plan/cause.ts';
import type { Event } from '../../../plan/controller.ts';
import { ASKING, type Member } from './member.ts';
import type { Scene, ValidScene } from './scene.ts';
import type { ClusterEntry, RayServiceStatus } from './schema.ts';
import { readServeConfig } from './serve-config.ts';
import {
  NOT_APPLIED,
  progressOf,
  ROLLING_BACK,
  statusOf,
  storedEntries,
  SUSPENDED,
  type Updates,
} from './status.ts';
import type { Pair, Share } from './traffic.ts';
import { unappliedOf } from './unapplied.ts';

const GOING_BACK = {
  status: true,
  reason: 'DesiredClusterSpecChanged',
  message: 'Requests are going back to the active cluster.',
};

export function conditionsOf(
  scene: Scene,
  entries: Pair<ClusterEntry>,
  detail: string | undefined,
  members: Pair<Member> = {},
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

function entryOf(member: Member, earlier: ClusterEntry | undefined, share: Share | undefined): ClusterEntry {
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
  scene: ValidScene,
  members: Pair<Member>,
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
function chiefCause({ service }: ValidScene, causes: readonly (Cause | undefined)[]): Cause | undefined {
  const cause = mostSerious(causes);
  const stalled = findCondition(service.status?.conditions, STALLED);
  const isSameSpec = service.status?.observedGeneration === service.metadata.generation;
  return cause?.reason === ASKING && stalled && isSameSpec ? stuck(stalled.reason, stalled.message) : cause;
}

export function account(
  scene: ValidScene,
  members: Pair<Member>,
  entries: Pair<ClusterEntry>,
  ofTraffic: Cause | undefined,
  goingBack: boolean,
): { status: RayServiceStatus; cause?: Cause; events: Event[] } {
  const { service, spec, pendingName } = scene;
  const { problem } = readServeConfig(spec);
  const awaited = pendingName && !goingBack ? members.pending : members.active;
  const cause = chiefCause(scene, [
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
