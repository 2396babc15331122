import type { Cause } from '../../../plan/cause.ts';
import type { Chain } from '../../../plan/merge.ts';
import type { Member } from './member.ts';
import type { ClusterEntry } from './schema.ts';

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
export interface Traffic {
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

export function isServing(member: Member | undefined): member is Member {
  return member !== undefined && !member.hindrance;
}
