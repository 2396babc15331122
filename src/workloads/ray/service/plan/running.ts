// A service at work. First, which clusters it should have; then, what they run and where requests go.
import { isTrue } from '../../../../api/conditions.ts';
import { isTerminating } from '../../../../api/objects.ts';
import { earliest } from '../../../../lib/time.ts';
import { waiting } from '../../../../plan/cause.ts';
import type { Plan } from '../../../../plan/controller.ts';
import { type Chain, sideBySide } from '../../../../plan/merge.ts';
import type { RayCluster } from '../../cluster/api/index.ts';
import { type ClusterEntry, INCREMENTAL, type RayService } from '../api.ts';
import { createCluster, updateCluster } from '../build/cluster.ts';
import { type Observed, strategyOf, type Validated } from '../observe.ts';
import { matchOf, revisionFor } from '../revision.ts';
import { readServeConfig, type ServeConfig } from '../serve-config.ts';
import { conditionsOf, entriesOf, ROLLING_BACK, runningStatus, statusOf, storedEntries } from '../status.ts';
import { annotateTakenOver, isHeld } from '../takeover.ts';
import { hasSwitched, type Notes, type Pair, planBlueGreen } from './blue-green.ts';
import { type ClusterPlan, planCluster } from './cluster.ts';
import type { Order } from './deployment.ts';
import { planIncremental, sharesOf, type Upgrade } from './incremental.ts';
import { planRetirement } from './teardown.ts';

export type ServicePlan = Plan<RayService, Notes>;

/** What the spec asks of the two clusters. */
interface UpgradeIntent {
  /** The active cluster is missing, or is to be replaced. */
  newCluster: boolean;
  /** The pending cluster is no longer the one that is wanted. */
  giveUpPending: boolean;
}

function intentOf(scene: Validated): UpgradeIntent {
  const { service, active, pending, pendingName } = scene;
  const wanted = revisionFor(service.spec.rayClusterConfig);
  const [activeFits, pendingFits] = [active, pending].map(
    (cluster) => matchOf(cluster, wanted) !== undefined,
  );
  const rollsOut = strategyOf(scene) !== 'None';
  return {
    newCluster: !active || (!activeFits && rollsOut),
    giveUpPending:
      pendingName !== undefined && !pendingFits && (activeFits || (pending !== undefined && rollsOut)),
  };
}

/** Saves which clusters are active and pending. The next pass acts on it. */
export function saveClusters(scene: Observed, entries: Pair<ClusterEntry>): ServicePlan {
  const cause = waiting('ChangingClusters', 'the active or the pending cluster has just changed');
  return {
    commit: { status: true },
    status: statusOf(scene, entries, conditionsOf(scene, entries, undefined)),
    cause,
  };
}

function clusterUpkeep(scene: Validated, wish: UpgradeIntent, mayCreate: boolean, small: boolean): Chain {
  const { service, active, pending, pendingName, clusters } = scene;
  if (pending) return wish.giveUpPending ? [] : updateCluster(service, pending);
  if (!pendingName) return active && !wish.newCluster ? updateCluster(service, active) : [];
  const isLeaving = clusters.some(
    (cluster) => cluster.metadata.name === pendingName && isTerminating(cluster),
  );
  return mayCreate && !isLeaving ? [createCluster(service, pendingName, small)] : [];
}

function upgradeOf(scene: Validated, wish: UpgradeIntent, hasConfig: boolean): Upgrade | undefined {
  const options = scene.spec.upgradeStrategy?.clusterUpgradeOptions;
  if (!options || strategyOf(scene) !== INCREMENTAL) return undefined;
  const direction = wish.giveUpPending && scene.active ? 'back' : hasConfig ? 'forward' : 'hold';
  return { options, shares: sharesOf(scene), direction };
}

/** The spec's config may need the new cluster's image, so it goes only to the cluster that the spec describes. */
function planClusters(
  scene: Validated,
  wish: UpgradeIntent,
  config: ServeConfig | undefined,
  course: Upgrade | undefined,
): Pair<ClusterPlan> {
  const { spec, seen, active, pending, pendingName } = scene;
  const member = (cluster: RayCluster, role: 'active' | 'pending', order: Order) =>
    planCluster(
      cluster,
      { ...order, capacity: course?.shares[role].targetCapacity },
      spec.excludeHeadPodFromServeSvc ?? false,
      seen,
    );
  const ofActive = active && isHeld(active, scene) ? { fallback: config } : { config };
  return {
    active: active && member(active, 'active', pendingName || wish.newCluster ? {} : ofActive),
    pending: pending && member(pending, 'pending', wish.giveUpPending ? {} : { config }),
  };
}

function serve(scene: Validated, wish: UpgradeIntent, notes: Notes | undefined): ServicePlan {
  const { spec, seen, active, pending } = scene;
  const { config } = readServeConfig(spec);
  const hasConfig = config !== undefined;
  const course = upgradeOf(scene, wish, hasConfig);
  const members = planClusters(scene, wish, config, course);
  const traffic = course
    ? planIncremental(scene, members, course, notes)
    : planBlueGreen(scene, members, hasConfig);
  const entries = entriesOf(scene, members, traffic.shares);
  if (traffic.verdict)
    return saveClusters(scene, { active: traffic.verdict === 'promote' ? entries.pending : entries.active });

  const told = {
    ...runningStatus(scene, members, entries, traffic.cause, course?.direction === 'back'),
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

export function planRunning(scene: Validated, notes: Notes | undefined): ServicePlan {
  const { service, seen, active, pending, pendingName } = scene;
  const adopting = annotateTakenOver(scene);
  if (adopting.length > 0)
    return { steps: [adopting], cause: waiting('TakingOver', 'taking over the running clusters') };

  const earlier = storedEntries(scene);
  const incremental = strategyOf(scene) === INCREMENTAL;
  if (!incremental && hasSwitched(scene)) return saveClusters(scene, { active: earlier.pending });

  const wish = intentOf(scene);
  const rollsBack = incremental && active !== undefined && pending !== undefined;
  const drops = wish.giveUpPending && !rollsBack;
  const starts =
    wish.newCluster && (drops || !pendingName) && readServeConfig(scene.spec).config !== undefined;
  if (!drops && !starts) return serve(scene, wish, notes);

  const rayClusterName = starts ? `${service.metadata.name}-${seen.suffix('cluster')}` : undefined;
  const plan = saveClusters(scene, { active: active && earlier.active, pending: { rayClusterName } });
  if (active || !isTrue(service.status?.conditions, ROLLING_BACK)) return plan;
  const message = 'The cluster to go back to is gone, so a new one is made.';
  return { ...plan, events: [{ type: 'Warning', reason: 'RollbackImpossible', message }] };
}
