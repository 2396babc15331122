// The incremental strategy: moves requests a share at a time, through a Gateway. A rollback swaps the two clusters.
//
// The shares in the status are saved first. The route and each cluster's capacity then follow, and the next move
// waits until all of that is seen done.
//
// A round raises the destination's capacity by the surge, hands it traffic a step at a time up to that capacity,
// then lowers the source's capacity by the surge. So neither cluster ever has more traffic than capacity, and
// the two capacities never total more than 100 plus the surge.
import { parseTimestamp, SECOND, timestampAfter } from '../../../../lib/time.ts';
import { waiting } from '../../../../plan/cause.ts';
import { FULL, type UpgradeOptions } from '../api.ts';
import { keepGateway, keepRoute, routesTo, whyGatewayIsNotReady } from '../build/gateway.ts';
import { clusterServeService, keepHeadService, repointFormerServices } from '../build/services.ts';
import type { Observed, Pair, Validated } from '../observe.ts';
import { type ClusterPlan, isServing } from './cluster.ts';
import type { Notes, Share, TrafficPlan } from './running.ts';

/** How long a gateway's replicas get to act on a new weight before the capacity behind the old one goes. */
const DRAIN_TIME = 5 * SECOND;

/** Percentages. The source has the rest of the traffic. */
interface Split {
  fromCapacity: number;
  toCapacity: number;
  toTraffic: number;
  /** When traffic last moved. */
  movedAt?: number;
  /** Since when the gateway has been seen to have these weights, which may be much later. */
  routedSince?: number;
}

interface Move {
  /** What it asks of the destination: `grow` needs nothing, the others need it to be serving. */
  type: 'grow' | 'route' | 'shrink' | 'finish';
  split: Split;
  notBefore: number;
}

function nextMove(split: Split, options: UpgradeOptions): Move {
  const { maxSurgePercent: surge, stepSizePercent: step, intervalSeconds } = options;
  const { fromCapacity, toCapacity, toTraffic, movedAt = -Infinity } = split;
  const move = (type: Move['type'], changes: Partial<Split>, notBefore = -Infinity): Move => ({
    type,
    split: { ...split, ...changes },
    notBefore,
  });
  if (toTraffic < toCapacity) {
    const raised = Math.min(toCapacity, toTraffic + step);
    return move('route', { toTraffic: raised }, movedAt + intervalSeconds * SECOND);
  }
  if (fromCapacity + toCapacity > FULL) {
    const lowered = Math.max(FULL - toTraffic, fromCapacity - surge);
    return move('shrink', { fromCapacity: lowered }, (split.routedSince ?? movedAt) + DRAIN_TIME);
  }
  if (toCapacity === FULL) return move('finish', {});
  return move('grow', { toCapacity: Math.min(FULL, toCapacity + surge) });
}

interface FullShare extends Share {
  targetCapacity: number;
  trafficRoutedPercent: number;
}

export type Shares = Required<Pair<FullShare>>;

export interface Upgrade {
  options: UpgradeOptions;
  shares: Shares;
  /** `hold` is for a pending cluster that cannot be given the spec's config. */
  direction: 'forward' | 'back' | 'hold';
}

const percent = (value: number) => Math.min(Math.max(value, 0), FULL);

function shareOf(capacity: number, traffic: number, lastTrafficMigratedTime: string | undefined): FullShare {
  return {
    targetCapacity: percent(capacity),
    trafficRoutedPercent: percent(traffic),
    lastTrafficMigratedTime,
  };
}

/** A cluster that is alone has everything, also when the other has just been deleted. */
export function sharesOf({ service: { status }, active, pending }: Observed): Shares {
  const [ofActive, ofPending] = [status?.activeServiceStatus, status?.pendingServiceStatus];
  const movedAt = ofPending?.lastTrafficMigratedTime ?? ofActive?.lastTrafficMigratedTime;
  const share = (capacity: number, traffic: number) => shareOf(capacity, traffic, movedAt);
  if (!active) return { active: share(0, 0), pending: share(FULL, FULL) };
  if (!pending) return { active: share(FULL, FULL), pending: share(0, 0) };
  const moved = ofPending?.trafficRoutedPercent ?? 0;
  return {
    active: share(ofActive?.targetCapacity ?? FULL, FULL - moved),
    pending: share(ofPending?.targetCapacity ?? 0, moved),
  };
}

function sharesAfter(split: Split, back: boolean, movedAt: string | undefined): Shares {
  const destination = shareOf(split.toCapacity, split.toTraffic, movedAt);
  const source = shareOf(split.fromCapacity, FULL - split.toTraffic, movedAt);
  return back ? { active: destination, pending: source } : { active: source, pending: destination };
}

/** The next move between two clusters, once the route has the present shares. */
function shift(
  observed: Validated,
  plans: Required<Pair<ClusterPlan>>,
  upgrade: Upgrade,
  routedSince: number | undefined,
): Omit<TrafficPlan, 'chains'> {
  const { shares, options } = upgrade;
  const back = upgrade.direction === 'back';
  const [to, from] = back ? (['active', 'pending'] as const) : (['pending', 'active'] as const);
  const [destination, source] = [plans[to], plans[from]];
  const { lastTrafficMigratedTime } = shares[to];
  const split = {
    // A cluster that is being given up, and cannot be reached, has no capacity to wait for.
    fromCapacity: back && source.unreachable ? 0 : shares[from].targetCapacity,
    toCapacity: shares[to].targetCapacity,
    toTraffic: shares[to].trafficRoutedPercent,
    movedAt: parseTimestamp(lastTrafficMigratedTime),
    routedSince,
  };
  const move = nextMove(split, options);
  // The capacity that the source gives up is what makes room for the destination's.
  const isShrinking = !source.delivered && !source.unreachable && shares[from].targetCapacity < FULL;
  if (isShrinking && (move.type === 'grow' || move.type === 'finish')) return { cause: source.cause };
  if (move.type === 'finish' && back) return { outcome: 'abandon' };

  // When rolling back from a failing cluster, requests move even to one that is still scaling up.
  const isUrgent = back && (source.unreachable || source.cause?.stuck === true);
  const mayReceive =
    move.type === 'grow' ? destination.delivered : !destination.cause || (isUrgent && destination.delivered);
  const hasAllAlready = back && split.toTraffic === FULL;
  if (!mayReceive && !hasAllAlready) return { cause: destination.cause };
  if (move.type === 'finish') return { outcome: 'promote' };
  if (routedSince === undefined) return {};

  const { now } = observed.seen;
  const message = `${split.toTraffic}% of requests go to RayCluster ${destination.cluster.metadata.name}`;
  const cause = waiting('ShiftingTraffic', message);
  if (now < move.notBefore) return { cause, wakeAt: move.notBefore };
  const movedAt = move.type === 'route' ? timestampAfter(now) : lastTrafficMigratedTime;
  return { cause, shares: sharesAfter(move.split, back, movedAt), shifted: true };
}

export function planIncremental(
  observed: Validated,
  plans: Pair<ClusterPlan>,
  upgrade: Upgrade,
  notes: Notes | undefined,
): TrafficPlan {
  const { active, pending } = plans;
  const { shares, options, direction } = upgrade;
  const present = (['active', 'pending'] as const).flatMap((role) => {
    const plan = plans[role];
    return plan
      ? { ...clusterServeService(plan.cluster, observed), weight: shares[role].trafficRoutedPercent }
      : [];
  });
  const backends = present.map(({ name, port, weight }) => ({ name, port, weight }));
  const routable = active !== undefined || isServing(pending);
  const busier = pending && shares.pending.trafficRoutedPercent > FULL / 2 && routable ? pending : active;
  const chains = [
    keepGateway(observed, options),
    [
      ...present.flatMap(({ actions }) => actions),
      ...(routable ? keepRoute(observed, options, backends) : []),
    ],
    active ? keepHeadService(active.cluster, observed) : [],
    busier ? repointFormerServices(busier.cluster, observed) : [],
  ];
  if (!routesTo(observed, backends)) return { chains, shares };
  if (!active)
    return { chains, shares, outcome: isServing(pending) && direction === 'forward' ? 'promote' : undefined };

  const gateway = whyGatewayIsNotReady(observed, options);
  if (!pending || direction === 'hold') return { chains, shares, ...gateway };
  const routedSince = gateway.cause ? undefined : (notes?.routedSince ?? observed.seen.now);
  const next = shift(observed, { active, pending }, upgrade, routedSince);
  const moves =
    next.shares !== undefined &&
    next.shares.pending?.trafficRoutedPercent !== shares.pending.trafficRoutedPercent;
  const cause = gateway.cause?.stuck && !next.cause?.stuck ? gateway.cause : (next.cause ?? gateway.cause);
  return { chains, shares, wakeAt: gateway.wakeAt, ...next, cause, notes: moves ? {} : { routedSince } };
}
