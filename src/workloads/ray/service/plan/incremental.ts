// The arithmetic of an incremental upgrade, and of its rollback with the two clusters swapped.
//
// A round raises the receiver's capacity by the surge, hands it traffic a step at a time up to that capacity,
// then lowers the giver's capacity by the surge. So neither cluster ever has more traffic than capacity, and
// the two capacities never total more than 100 plus the surge.
import { parseTimestamp, SECOND, timestampAfter } from '../../../../lib/time.ts';
import { waiting } from '../../../../plan/cause.ts';
import type { UpgradeOptions } from '../api.ts';
import { keepGateway, keepRoute, routesTo, whyGatewayIsNotReady } from '../build/gateway.ts';
import { clusterServeService, keepHeadService, repointFormerServices } from '../build/services.ts';
import type { Observed, Validated } from '../observe.ts';
import { isServing, type Notes, type Pair, type Share, type TrafficPlan } from './blue-green.ts';
import type { ClusterPlan } from './cluster.ts';

export const FULL = 100;

/** How long a gateway's replicas get to act on a new weight before the capacity behind the old one goes. */
const DRAIN_TIME = 5 * SECOND;

/** Percentages. The giver has the rest of the traffic. */
export interface Split {
  giverCapacity: number;
  receiverCapacity: number;
  receiverTraffic: number;
  /** When traffic last moved. */
  movedAt?: number;
  /** Since when the gateway has been seen to have these weights, which may be much later. */
  routedSince?: number;
}

interface Rate {
  surge: number;
  step: number;
  interval: number;
}

interface Move {
  /** What it asks of the receiver: `grow` needs nothing, the others need it to be serving. */
  type: 'grow' | 'route' | 'shrink' | 'finish';
  split: Split;
  notBefore: number;
}

export function nextMove(split: Split, { surge, step, interval }: Rate): Move {
  const {
    giverCapacity,
    receiverCapacity,
    receiverTraffic,
    movedAt = -Infinity,
    routedSince = movedAt,
  } = split;
  if (receiverTraffic < receiverCapacity) {
    const raised = Math.min(receiverCapacity, receiverTraffic + step);
    return { type: 'route', split: { ...split, receiverTraffic: raised }, notBefore: movedAt + interval };
  }
  if (giverCapacity + receiverCapacity > FULL) {
    const lowered = Math.max(FULL - receiverTraffic, giverCapacity - surge);
    return {
      type: 'shrink',
      split: { ...split, giverCapacity: lowered },
      notBefore: routedSince + DRAIN_TIME,
    };
  }
  if (receiverCapacity < FULL) {
    const raised = Math.min(FULL, receiverCapacity + surge);
    return { type: 'grow', split: { ...split, receiverCapacity: raised }, notBefore: -Infinity };
  }
  return { type: 'finish', split, notBefore: -Infinity };
}

// Moves requests a share at a time, through a Gateway.
//
// The shares in the status are the intent. They are saved first, the route and each cluster's capacity then
// follow, and the next move waits until all of that is seen done.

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

/** A cluster that is alone has everything, also when the other has just been deleted. */
export function sharesOf({ service: { status }, active, pending }: Observed): Shares {
  const [ofActive, ofPending] = [status?.activeServiceStatus, status?.pendingServiceStatus];
  const lastTrafficMigratedTime = ofPending?.lastTrafficMigratedTime ?? ofActive?.lastTrafficMigratedTime;
  const share = (capacity: number, traffic: number) => ({
    targetCapacity: percent(capacity),
    trafficRoutedPercent: percent(traffic),
    lastTrafficMigratedTime,
  });
  if (!active) return { active: share(0, 0), pending: share(FULL, FULL) };
  if (!pending) return { active: share(FULL, FULL), pending: share(0, 0) };
  const moved = ofPending?.trafficRoutedPercent ?? 0;
  return {
    active: share(ofActive?.targetCapacity ?? FULL, FULL - moved),
    pending: share(ofPending?.targetCapacity ?? 0, moved),
  };
}

function sharesAfter(split: Split, back: boolean, lastTrafficMigratedTime: string | undefined): Shares {
  const share = (targetCapacity: number, trafficRoutedPercent: number) => ({
    targetCapacity,
    trafficRoutedPercent,
    lastTrafficMigratedTime,
  });
  const receiver = share(split.receiverCapacity, split.receiverTraffic);
  const giver = share(split.giverCapacity, FULL - split.receiverTraffic);
  return back ? { active: receiver, pending: giver } : { active: giver, pending: receiver };
}

/** The next move between two clusters, once the route has the present shares. */
function shift(
  scene: Validated,
  members: Required<Pair<ClusterPlan>>,
  course: Upgrade,
  routedSince: number | undefined,
): Omit<TrafficPlan, 'chains'> {
  const { shares, options } = course;
  const back = course.direction === 'back';
  const [to, from] = back ? (['active', 'pending'] as const) : (['pending', 'active'] as const);
  const [receiver, giver] = [members[to], members[from]];
  const { lastTrafficMigratedTime } = shares[to];
  const split = {
    // A cluster that is being given up, and cannot be reached, has no capacity to wait for.
    giverCapacity: back && giver.unreachable ? 0 : shares[from].targetCapacity,
    receiverCapacity: shares[to].targetCapacity,
    receiverTraffic: shares[to].trafficRoutedPercent,
    movedAt: parseTimestamp(lastTrafficMigratedTime),
    routedSince,
  };
  const pace = {
    surge: options.maxSurgePercent,
    step: options.stepSizePercent,
    interval: options.intervalSeconds * SECOND,
  };
  const move = nextMove(split, pace);
  // The capacity that the giver sheds is what makes room for the receiver's.
  const isShedding = !giver.delivered && !giver.unreachable && shares[from].targetCapacity < FULL;
  if (isShedding && (move.type === 'grow' || move.type === 'finish')) return { cause: giver.hindrance };
  if (move.type === 'finish' && back) return { verdict: 'abandon' };

  // Going back from a cluster that fails, even one that is still growing is the better place.
  const flees = back && (giver.unreachable || giver.hindrance?.stuck === true);
  const mayReceive =
    move.type === 'grow' ? receiver.delivered : !receiver.hindrance || (flees && receiver.delivered);
  const hasAllAlready = back && split.receiverTraffic === FULL;
  if (!mayReceive && !hasAllAlready) return { cause: receiver.hindrance };
  if (move.type === 'finish') return { verdict: 'promote' };
  if (routedSince === undefined) return {};

  const { now } = scene.seen;
  const cause = waiting(
    'ShiftingTraffic',
    `${split.receiverTraffic}% of requests go to RayCluster ${receiver.cluster.metadata.name}`,
  );
  if (now < move.notBefore) return { cause, wakeAt: move.notBefore };
  const movedAt = move.type === 'route' ? timestampAfter(now) : lastTrafficMigratedTime;
  return { cause, shares: sharesAfter(move.split, back, movedAt), shifted: true };
}

export function planIncremental(
  scene: Validated,
  members: Pair<ClusterPlan>,
  course: Upgrade,
  notes: Notes | undefined,
): TrafficPlan {
  const { active, pending } = members;
  const { shares, options, direction } = course;
  const present = (['active', 'pending'] as const).flatMap((role) => {
    const member = members[role];
    return member
      ? { ...clusterServeService(member.cluster, scene), weight: shares[role].trafficRoutedPercent }
      : [];
  });
  const backends = present.map(({ name, port, weight }) => ({ name, port, weight }));
  const routable = active !== undefined || isServing(pending);
  const busier = pending && shares.pending.trafficRoutedPercent > FULL / 2 && routable ? pending : active;
  const chains = [
    keepGateway(scene, options.gatewayClassName),
    [...present.flatMap(({ actions }) => actions), ...(routable ? keepRoute(scene, backends) : [])],
    active ? keepHeadService(active.cluster, scene) : [],
    busier ? repointFormerServices(busier.cluster, scene) : [],
  ];
  if (!routesTo(scene, backends)) return { chains, shares };
  if (!active)
    return { chains, shares, verdict: isServing(pending) && direction === 'forward' ? 'promote' : undefined };

  const gateway = whyGatewayIsNotReady(scene);
  if (!pending || direction === 'hold') return { chains, shares, ...gateway };
  const routedSince = gateway.cause ? undefined : (notes?.routedSince ?? scene.seen.now);
  const next = shift(scene, { active, pending }, course, routedSince);
  const moves =
    next.shares !== undefined &&
    next.shares.pending?.trafficRoutedPercent !== shares.pending.trafficRoutedPercent;
  const cause = gateway.cause?.stuck && !next.cause?.stuck ? gateway.cause : (next.cause ?? gateway.cause);
  return { chains, shares, wakeAt: gateway.wakeAt, ...next, cause, notes: moves ? {} : { routedSince } };
}
