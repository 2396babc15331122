// Moves all requests together, by changing what the Services select.
import { remove } from '../../../../plan/actions.ts';
import type { Cause } from '../../../../plan/cause.ts';
import type { Chain } from '../../../../plan/merge.ts';
import { deletionEvents } from '../../names.ts';
import { type ClusterEntry, gateways, httpRoutes } from '../api.ts';
import {
  headServiceOf,
  keepHeadService,
  keepServeService,
  repointFormerServices,
  serveServiceOf,
} from '../build/services.ts';
import { selectedBy, type Validated } from '../observe.ts';
import type { ClusterPlan } from './cluster.ts';

/**
 * Both Services select the pending cluster. That is the point of no return: whatever has happened since, such as
 * a restart or an edit, only the status is left to follow.
 */
export function hasSwitched(scene: Validated): boolean {
  const name = scene.pending?.metadata.name;
  return (
    name !== undefined &&
    [headServiceOf(scene), serveServiceOf(scene)].every((each) => selectedBy(each) === name)
  );
}

export function planBlueGreen(
  scene: Validated,
  { active, pending }: Pair<ClusterPlan>,
  mayPromote: boolean,
): TrafficPlan {
  if (mayPromote && isServing(pending)) {
    const head = keepHeadService(pending.cluster, scene);
    // A head Service that must be made anew is back before requests move.
    const serve = head[0]?.type === 'keep' ? keepServeService(pending.cluster, scene) : [];
    return { chains: [[...head, ...serve]] };
  }
  if (!active) return { chains: [] };

  const { gateway, route } = scene;
  const present = serveServiceOf(scene);
  // What an earlier, incremental strategy left.
  const leftovers =
    present && isServing(active)
      ? [
          route && remove(httpRoutes, route, deletionEvents('HTTPRoute')),
          gateway && remove(gateways, gateway, deletionEvents('Gateway')),
        ]
      : [];
  const actions = [
    ...keepHeadService(active.cluster, scene),
    ...keepServeService(active.cluster, scene),
    ...repointFormerServices(active.cluster, scene, present),
    ...leftovers.filter((action) => action !== undefined),
  ];
  return { chains: actions.map((action) => [action]) };
}

export interface Pair<T> {
  active?: T;
  pending?: T;
}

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
  verdict?: 'promote' | 'abandon';
  shares?: Pair<Share>;
  /** The shares are new, and must be saved before they are acted on. */
  shifted?: boolean;
  /** Why traffic is not where it should be, apart from the clusters' own hindrances. */
  cause?: Cause;
  wakeAt?: number;
  notes?: Notes;
}

export function isServing(member: ClusterPlan | undefined): member is ClusterPlan {
  return member !== undefined && !member.hindrance;
}
