// A service at work. First, which clusters it should have; then, what they run and where requests go.
import { type Cause, invalid, stuck, waiting } from '../../../model/cause.ts';
import { findCondition, isTrue, STALLED } from '../../../model/conditions.ts';
import type { Event, Plan } from '../../../model/controller.ts';
import { isTerminating } from '../../../model/objects.ts';
import { type Chain, sideBySide } from '../../../model/side-by-side.ts';
import { earliest } from '../../../model/time.ts';
import type { RayCluster } from '../cluster/resource.ts';
import { hasSwitched, moveAtOnce } from './at-once.ts';
import { baselineFor, fitOf } from './baseline.ts';
import { createCluster, updateCluster } from './clusters.ts';
import { moveInSteps, sharesOf } from './in-steps.ts';
import { ASKING, attend, type Member } from './member.ts';
import type { RayService } from './resource.ts';
import { strategyOf, type ValidScene } from './scene.ts';
import { type ClusterEntry, INCREMENTAL } from './schema.ts';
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
import { adoptions, awaitsNextEdit } from './takeover.ts';
import { planRetirement } from './teardown.ts';
import type { Notes, Pair, Share } from './traffic.ts';
import { unappliedOf } from './unapplied.ts';

type ServicePlan = Plan<RayService, Notes>;

/** What the spec asks of the two clusters. */
interface Wish {
  /** The active cluster is missing, or is to be replaced. */
  newCluster: boolean;
  /** The pending cluster is no longer the one that is wanted. */
  giveUpPending: boolean;
}

function wishOf(scene: ValidScene): Wish {
  const { service, active, pending, pendingName } = scene;
  const wanted = baselineFor(service.spec.rayClusterConfig);
  const [activeFits, pendingFits] = [active, pending].map((cluster) => fitOf(cluster, wanted) !== undefined);
  const rollsOut = strategyOf(scene) !== 'None';
  return {
    newCluster: !active || (!activeFits && rollsOut),
    giveUpPending:
      pendingName !== undefined && !pendingFits && (activeFits || (pending !== undefined && rollsOut)),
  };
}

function conditionsOf(scene: ValidScene, entries: Pair<ClusterEntry>, detail: string | undefined): Updates {
  const resumed = {
    status: false,
    reason: 'RayServiceResumed',
    message: 'The service is no longer suspended.',
  };
  return {
    ...progressOf(scene, entries, detail),
    [ROLLING_BACK]: null,
    ...(findCondition(scene.service.status?.conditions, SUSPENDED) && { [SUSPENDED]: resumed }),
  };
}

/** Saves which clusters are active and pending. The next pass acts on it. */
function rename(scene: ValidScene, entries: Pair<ClusterEntry>): ServicePlan {
  const cause = waiting('ChangingClusters', 'the active or the pending cluster has just changed');
  return {
    commit: { status: true },
    status: statusOf(scene, entries, conditionsOf(scene, entries, undefined)),
    cause,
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

/** The first that is stuck, or else the first. While Ray's answer is out, what was stuck is taken to be so still. */
function chiefCause({ service }: ValidScene, causes: readonly (Cause | undefined)[]): Cause | undefined {
  const cause = causes.find((each) => each?.stuck) ?? causes.find((each) => each !== undefined);
  const stalled = findCondition(service.status?.conditions, STALLED);
  const isSameSpec = service.status?.observedGeneration === service.metadata.generation;
  return cause?.reason === ASKING && stalled && isSameSpec ? stuck(stalled.reason, stalled.message) : cause;
}

function clusterUpkeep(scene: ValidScene, wish: Wish, mayCreate: boolean, small: boolean): Chain {
  const { service, active, pending, pendingName, clusters } = scene;
  if (pending) return wish.giveUpPending ? [] : updateCluster(service, pending);
  if (!pendingName) return active && !wish.newCluster ? updateCluster(service, active) : [];
  const isLeaving = clusters.some(
    (cluster) => cluster.metadata.name === pendingName && isTerminating(cluster),
  );
  return mayCreate && !isLeaving ? [createCluster(service, pendingName, small)] : [];
}

function serve(scene: ValidScene, wish: Wish, notes: Notes | undefined): ServicePlan {
  const { service, spec, seen, active, pending, pendingName } = scene;
  const { config, problem } = readServeConfig(spec);
  const options = strategyOf(scene) === INCREMENTAL ? spec.upgradeStrategy?.clusterUpgradeOptions : undefined;
  const course = options && {
    options,
    shares: sharesOf(scene),
    direction:
      wish.giveUpPending && active ? ('back' as const) : config ? ('forward' as const) : ('hold' as const),
  };
  // The spec's config may need the new cluster's image, so it goes only to the cluster that the spec describes.
  const memberOf = (cluster: RayCluster | undefined, role: 'active' | 'pending', getsConfig: boolean) => {
    const isSpared = cluster && role === 'active' && awaitsNextEdit(cluster, scene);
    const offer = isSpared ? { fallback: config } : { config };
    const order = { ...(getsConfig && offer), capacity: course?.shares[role].targetCapacity };
    return cluster && attend(cluster, order, spec.excludeHeadPodFromServeSvc ?? false, seen);
  };
  const members = {
    active: memberOf(active, 'active', !pendingName && !wish.newCluster),
    pending: memberOf(pending, 'pending', !wish.giveUpPending),
  };
  const traffic = course
    ? moveInSteps(scene, members, course, notes)
    : moveAtOnce(scene, members, config !== undefined);

  const earlier = storedEntries(scene);
  const entries: Pair<ClusterEntry> = {
    active: members.active && entryOf(members.active, earlier.active, traffic.shares?.active),
    pending: members.pending
      ? entryOf(members.pending, earlier.pending, traffic.shares?.pending)
      : { rayClusterName: pendingName },
  };
  if (traffic.verdict)
    return rename(scene, { active: traffic.verdict === 'promote' ? entries.pending : entries.active });
  // Those who wait for RUNNING after an edit must not find the old cluster's.
  if (pendingName && !course && entries.active) entries.active.applicationStatuses = undefined;

  const back = course?.direction === 'back';
  const awaited = pendingName && !back ? members.pending : members.active;
  const cause = chiefCause(scene, [
    problem && invalid('InvalidServeConfig', [problem]),
    awaited ? awaited.hindrance : waiting('CreatingCluster', `RayCluster ${pendingName} is being made`),
    traffic.cause,
    pendingName ? waiting('MovingTraffic', 'requests are moving to the other cluster') : undefined,
  ]);
  const unapplied = unappliedOf(scene);
  const status = statusOf(scene, entries, {
    ...conditionsOf(scene, entries, cause?.reason === ASKING ? undefined : cause?.message),
    [ROLLING_BACK]: back
      ? {
          status: true,
          reason: 'DesiredClusterSpecChanged',
          message: 'Requests are going back to the active cluster.',
        }
      : null,
    [NOT_APPLIED]: unapplied ? { status: true, ...unapplied } : null,
  });
  const isNews =
    unapplied &&
    findCondition(service.status?.conditions, NOT_APPLIED)?.message !==
      findCondition(status.conditions, NOT_APPLIED)?.message;
  const events: Event[] =
    unapplied && (isNews || !status.conditions)
      ? [{ type: 'Warning', reason: NOT_APPLIED, message: unapplied.message }]
      : [];
  if (traffic.shifted) return { commit: { status: true }, status, cause, events, notes: traffic.notes };

  const retirement = planRetirement(scene);
  const both = [members.active, members.pending].filter((member) => member !== undefined);
  const chains = [
    clusterUpkeep(scene, wish, config !== undefined, Boolean(course && active)),
    ...traffic.chains,
    ...both.flatMap((member) => member.chains),
    ...retirement.chains,
  ];
  // A pending cluster that was deleted mid-upgrade starts again from nothing, whenever the operator stops.
  const forgetsShare = !pending && earlier.pending?.targetCapacity !== undefined;
  return {
    commit: { status: forgetsShare },
    steps: sideBySide(chains, seen.refusals),
    status,
    cause,
    events,
    notes: traffic.notes,
    wakeAt: earliest(traffic.wakeAt, retirement.wakeAt, ...both.map(({ wakeAt }) => wakeAt)),
  };
}

export function planRunning(scene: ValidScene, notes: Notes | undefined): ServicePlan {
  const { service, seen, active, pending, pendingName } = scene;
  const adopting = adoptions(scene);
  if (adopting.length > 0)
    return { steps: [adopting], cause: waiting('TakingOver', 'taking over the running clusters') };

  const earlier = storedEntries(scene);
  const incremental = strategyOf(scene) === INCREMENTAL;
  if (!incremental && hasSwitched(scene)) return rename(scene, { active: earlier.pending });

  const wish = wishOf(scene);
  const rollsBack = incremental && active !== undefined && pending !== undefined;
  const drops = wish.giveUpPending && !rollsBack;
  const starts =
    wish.newCluster && (drops || !pendingName) && readServeConfig(scene.spec).config !== undefined;
  if (!drops && !starts) return serve(scene, wish, notes);

  const rayClusterName = starts ? `${service.metadata.name}-${seen.suffix('cluster')}` : undefined;
  const plan = rename(scene, { active: active && earlier.active, pending: { rayClusterName } });
  if (active || !isTrue(service.status?.conditions, ROLLING_BACK)) return plan;
  const message = 'The cluster to go back to is gone, so a new one is made.';
  return { ...plan, events: [{ type: 'Warning', reason: 'RollbackImpossible', message }] };
}
