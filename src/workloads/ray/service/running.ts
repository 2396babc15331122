// A service at work. First, which clusters it should have; then, what they run and where requests go.
import { isTrue } from '../../../api/conditions.ts';
import { isTerminating } from '../../../api/objects.ts';
import { earliest } from '../../../lib/time.ts';
import { waiting } from '../../../plan/cause.ts';
import type { Plan } from '../../../plan/controller.ts';
import { type Chain, sideBySide } from '../../../plan/merge.ts';
import type { RayCluster } from '../cluster/api/index.ts';
import { account, conditionsOf, entriesOf } from './account.ts';
import { hasSwitched, moveAtOnce } from './at-once.ts';
import { baselineFor, fitOf } from './baseline.ts';
import { createCluster, updateCluster } from './clusters.ts';
import type { Order } from './deployment.ts';
import { type Course, moveInSteps, sharesOf } from './in-steps.ts';
import { attend, type Member } from './member.ts';
import type { RayService } from './resource.ts';
import { type Scene, strategyOf, type ValidScene } from './scene.ts';
import { type ClusterEntry, INCREMENTAL } from './schema.ts';
import { readServeConfig, type ServeConfig } from './serve-config.ts';
import { ROLLING_BACK, statusOf, storedEntries } from './status.ts';
import { adoptions, awaitsNextEdit } from './takeover.ts';
import { planRetirement } from './teardown.ts';
import type { Notes, Pair } from './traffic.ts';

export type ServicePlan = Plan<RayService, Notes>;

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

/** Saves which clusters are active and pending. The next pass acts on it. */
export function rename(scene: Scene, entries: Pair<ClusterEntry>): ServicePlan {
  const cause = waiting('ChangingClusters', 'the active or the pending cluster has just changed');
  return {
    commit: { status: true },
    status: statusOf(scene, entries, conditionsOf(scene, entries, undefined)),
    cause,
  };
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

function courseOf(scene: ValidScene, wish: Wish, hasConfig: boolean): Course | undefined {
  const options = scene.spec.upgradeStrategy?.clusterUpgradeOptions;
  if (!options || strategyOf(scene) !== INCREMENTAL) return undefined;
  const direction = wish.giveUpPending && scene.active ? 'back' : hasConfig ? 'forward' : 'hold';
  return { options, shares: sharesOf(scene), direction };
}

/** The spec's config may need the new cluster's image, so it goes only to the cluster that the spec describes. */
function membersOf(
  scene: ValidScene,
  wish: Wish,
  config: ServeConfig | undefined,
  course: Course | undefined,
): Pair<Member> {
  const { spec, seen, active, pending, pendingName } = scene;
  const member = (cluster: RayCluster, role: 'active' | 'pending', order: Order) =>
    attend(
      cluster,
      { ...order, capacity: course?.shares[role].targetCapacity },
      spec.excludeHeadPodFromServeSvc ?? false,
      seen,
    );
  const ofActive = active && awaitsNextEdit(active, scene) ? { fallback: config } : { config };
  return {
    active: active && member(active, 'active', pendingName || wish.newCluster ? {} : ofActive),
    pending: pending && member(pending, 'pending', wish.giveUpPending ? {} : { config }),
  };
}

function serve(scene: ValidScene, wish: Wish, notes: Notes | undefined): ServicePlan {
  const { spec, seen, active, pending } = scene;
  const { config } = readServeConfig(spec);
  const hasConfig = config !== undefined;
  const course = courseOf(scene, wish, hasConfig);
  const members = membersOf(scene, wish, config, course);
  const traffic = course ? moveInSteps(scene, members, course, notes) : moveAtOnce(scene, members, hasConfig);
  const entries = entriesOf(scene, members, traffic.shares);
  if (traffic.verdict)
    return rename(scene, { active: traffic.verdict === 'promote' ? entries.pending : entries.active });

  const told = {
    ...account(scene, members, entries, traffic.cause, course?.direction === 'back'),
    notes: traffic.notes,
  };
  if (traffic.shifted) return { ...told, commit: { status: true } };

  const retirement = planRetirement(scene);
  const both = [members.active, members.pending].filter((member) => member !== undefined);
  const chains = [
    clusterUpkeep(scene, wish, hasConfig, Boolean(course && active)),
    ...traffic.chains,
    ...both.flatMap((member) => member.chains),
    ...retirement.chains,
  ];
  // A pending cluster that was deleted mid-upgrade starts again from nothing, whenever the operator stops.
  const forgetsShare = !pending && storedEntries(scene).pending?.targetCapacity !== undefined;
  return {
    ...told,
    commit: { status: forgetsShare },
    steps: sideBySide(chains, seen.refusals),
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
