// A running service: first which clusters it should have, then what they run and where requests go.
import { isTrue } from '../../../../api/conditions.ts';
import { isTerminating } from '../../../../api/objects.ts';
import { isPaused, whyPaused } from '../../../../common/rollout/settings.ts';
import { earliest } from '../../../../lib/time.ts';
import { type Cause, waiting } from '../../../../plan/cause.ts';
import { type Plan, warningEvent } from '../../../../plan/controller.ts';
import { type Chain, mergePlans, sideBySide } from '../../../../plan/merge.ts';
import type { RayCluster } from '../../cluster/api/index.ts';
import { type ClusterEntry, INCREMENTAL, type RayService, ROLLING_BACK } from '../api.ts';
import { createCluster, updateCluster } from '../build/cluster.ts';
import { type Observed, type Pair, storedEntries, strategyOf, type Validated } from '../observe.ts';
import { matchOf, revisionFor } from '../revisions.ts';
import { readServeConfig } from '../serve-config.ts';
import {
  CHANGING_CLUSTERS,
  conditionsOf,
  entriesOf,
  reconciling,
  runningStatus,
  statusOf,
} from '../status.ts';
import { annotateTakenOver, isHeld } from '../takeover.ts';
import { hasSwitched, planBlueGreen } from './blue-green.ts';
import { planCluster } from './cluster.ts';
import { type ServeTarget, wasLastSent } from './deployment.ts';
import { planIncremental, sharesOf, type Upgrade } from './incremental.ts';
import { planRollback, rollbackOf } from './rollback.ts';
import { planRetirement } from './teardown.ts';

export type Share = Pick<ClusterEntry, 'targetCapacity' | 'trafficRoutedPercent' | 'lastTrafficMigratedTime'>;

/** Losing these only delays an upgrade. */
export interface Notes {
  /** Since when the gateway has been seen to have the present weights. */
  routedSince?: number;
}

/** What a strategy makes of the two clusters. */
export interface TrafficPlan {
  chains: Chain[];
  /** Ends the upgrade, by making the pending cluster the active one or by giving it up. */
  outcome?: 'promote' | 'abandon';
  shares?: Pair<Share>;
  /** The shares are new, and must be saved before they are acted on. */
  shifted?: boolean;
  /** Why traffic is not where it should be, apart from the clusters' own causes. */
  cause?: Cause;
  wakeAt?: number;
  notes?: Notes;
}

export type ServicePlan = Plan<RayService, Notes>;

/** What the spec asks of the two clusters. */
interface UpgradeIntent {
  /** The active cluster is missing, or is to be replaced. */
  newCluster: boolean;
  /** The pending cluster is no longer the one that is wanted. */
  dropPending: boolean;
  /** The active cluster keeps its config and its requests. Without one, a pause would only prolong an outage. */
  paused: boolean;
}

function intentOf(observed: Validated): UpgradeIntent {
  const { service, active, pending, pendingName } = observed;
  const wanted = revisionFor(service.spec.rayClusterConfig);
  const activeFits = matchOf(active, wanted) !== undefined;
  const pendingFits = matchOf(pending, wanted) !== undefined;
  const rollsOut = strategyOf(observed) !== 'None';
  return {
    newCluster: !active || (!activeFits && rollsOut),
    paused: active !== undefined && isPaused(service),
    dropPending:
      pendingName !== undefined && !pendingFits && (activeFits || (pending !== undefined && rollsOut)),
  };
}

/** Saves which clusters are active and pending. The next pass acts on it. */
export function saveClusters(observed: Observed, entries: Pair<ClusterEntry>): ServicePlan {
  const cause = waiting(CHANGING_CLUSTERS, 'the active or the pending cluster has just changed');
  const status = statusOf(observed, entries, {
    ...conditionsOf(observed, entries),
    ...reconciling(observed, cause),
  });
  return { commit: { status: true }, status, cause };
}

function keepCluster(observed: Validated, intent: UpgradeIntent, mayCreate: boolean, small: boolean): Chain {
  const { service, active, pending, pendingName, clusters } = observed;
  if (pending) return intent.dropPending ? [] : updateCluster(service, pending);
  if (!pendingName) return active && !intent.newCluster ? updateCluster(service, active) : [];
  const isLeaving = clusters.some(
    (cluster) => cluster.metadata.name === pendingName && isTerminating(cluster),
  );
  return mayCreate && !isLeaving ? [createCluster(service, pendingName, small)] : [];
}

function serve(observed: Validated, intent: UpgradeIntent, notes: Notes | undefined): ServicePlan {
  const { spec, seen, active, pending, pendingName } = observed;
  const { config } = readServeConfig(spec);
  const hasConfig = config !== undefined;
  const options = strategyOf(observed) === INCREMENTAL && spec.upgradeStrategy?.clusterUpgradeOptions;
  const mayAdvance = hasConfig && !intent.paused;
  const direction = intent.dropPending && active ? 'back' : mayAdvance ? 'forward' : 'hold';
  const upgrade: Upgrade | undefined = options
    ? { options, shares: sharesOf(observed), direction }
    : undefined;

  // The spec's config may need the new cluster's image, so it goes only to the cluster that the spec describes.
  const isReplaced = pendingName !== undefined || intent.newCluster;
  const rollback = rollbackOf(observed);
  const keepsConfig = active && (intent.paused || isHeld(active, observed));
  const ofActive = rollback ? { config: rollback.config } : keepsConfig ? { fallback: config } : { config };
  const planOne = (cluster: RayCluster | undefined, target: ServeTarget, share: Share | undefined) =>
    cluster && planCluster(cluster, { ...target, capacity: share?.targetCapacity }, observed);
  const plans = {
    active: planOne(active, isReplaced ? {} : ofActive, upgrade?.shares.active),
    pending: planOne(pending, intent.dropPending ? {} : { config }, upgrade?.shares.pending),
  };
  const traffic = upgrade
    ? planIncremental(observed, plans, upgrade, notes)
    : planBlueGreen(observed, plans, mayAdvance);
  if (traffic.outcome) {
    const entries = entriesOf(observed, plans, traffic.shares);
    return saveClusters(observed, {
      active: traffic.outcome === 'promote' ? entries.pending : entries.active,
    });
  }
  const rollsBack = upgrade?.direction === 'back';
  const isBehind = () => isReplaced || (active && !wasLastSent(active, config));
  const pause = intent.paused && !rollsBack && isBehind() ? whyPaused(observed.service) : undefined;
  const decision = planRollback(observed, isReplaced || pause ? undefined : plans.active);
  if (plans.active && decision.cause) plans.active.cause = decision.cause;
  const reported = {
    ...runningStatus(observed, plans, traffic, rollsBack, rollback?.cause ?? pause),
    notes: traffic.notes,
  };
  if (traffic.shifted) return { ...reported, commit: { status: true } };

  const retirement = planRetirement(observed);
  const both = [plans.active, plans.pending].filter((plan) => plan !== undefined);
  const chains = [
    keepCluster(observed, intent, hasConfig, Boolean(upgrade && active)),
    ...traffic.chains,
    ...both.flatMap((plan) => plan.chains),
    ...retirement.chains,
  ];
  // A pending cluster that was deleted mid-upgrade starts again from nothing, whenever the operator stops.
  const forgetsShare = !pending && storedEntries(observed).pending?.targetCapacity !== undefined;
  const plan: ServicePlan = {
    ...reported,
    commit: { status: forgetsShare },
    steps: sideBySide(chains, seen.refusals),
    wakeAt: earliest(traffic.wakeAt, retirement.wakeAt, ...both.map(({ wakeAt }) => wakeAt)),
  };
  return mergePlans(decision, plan);
}

export function planRunning(observed: Validated, notes: Notes | undefined): ServicePlan {
  const { service, seen, active, pending, pendingName } = observed;
  const takingOver = annotateTakenOver(observed);
  if (takingOver.length > 0)
    return { steps: [takingOver], cause: waiting('TakingOver', 'taking over the running clusters') };

  const earlier = storedEntries(observed);
  const incremental = strategyOf(observed) === INCREMENTAL;
  if (!incremental && hasSwitched(observed)) return saveClusters(observed, { active: earlier.pending });

  const intent = intentOf(observed);
  const rollsBack = incremental && active !== undefined && pending !== undefined;
  const drops = intent.dropPending && !rollsBack;
  const starts =
    intent.newCluster &&
    !intent.paused &&
    (drops || !pendingName) &&
    readServeConfig(observed.spec).config !== undefined;
  if (!drops && !starts) return serve(observed, intent, notes);

  const rayClusterName = starts ? `${service.metadata.name}-${seen.suffix('cluster')}` : undefined;
  const plan = saveClusters(observed, { active: active && earlier.active, pending: { rayClusterName } });
  if (active || !isTrue(service.status?.conditions, ROLLING_BACK)) return plan;
  const message = 'The cluster to go back to is gone, so a new one is made.';
  return { ...plan, events: [warningEvent('RollbackImpossible', message)] };
}
