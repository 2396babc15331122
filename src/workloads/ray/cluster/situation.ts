import type { Service } from '../../../api/core-kinds.ts';
import type { Pod } from '../../../api/objects.ts';
import type { Placement } from '../../../common/gang/placement.ts';
import type { GangScheduler } from '../../../common/gang/scheduler.ts';
import type { Action } from '../../../plan/actions.ts';
import type { Cause } from '../../../plan/cause.ts';
import type { Event, Plan } from '../../../plan/controller.ts';
import type { Seen } from '../../../plan/seen.ts';
import type { RaySettings } from '../settings.ts';
import type { Census } from './census.ts';
import type { Streak } from './deaths.ts';
import type { Design } from './design.ts';
import type { RayCluster } from './resource.ts';

/** What one plan works from, whatever the state of the spec. */
export interface Observed {
  resource: RayCluster;
  seen: Seen;
  settings: RaySettings;
  scheduler: GangScheduler;
  census: Census;
  /** The live head Service. */
  service: Service | undefined;
}

/** What the plan of a valid, running cluster works from. */
export interface Situation extends Observed, Design {
  placement: Placement;
}

export interface GroupNotes {
  streak?: Streak;
  /** The multi-host replicas that were begun and not yet seen whole. Any other that lacks a pod has lost it. */
  forming?: ReadonlySet<string>;
}

/** By group, the head's included. */
export type Notes = ReadonlyMap<string, GroupNotes>;

export type ClusterPlan = Plan<RayCluster, Notes>;

/** What becomes of the head, or of one worker group. */
export interface GroupPlan {
  name: string;
  /** The spec no longer has it. */
  former?: boolean;
  /** Deletions, and patches of pods that are taken over. */
  changes: Action[];
  /** Undefined if no pod is to be made. */
  creations?: Iterable<Action>;
  /** The pods that stay. */
  pods: readonly Pod[];
  outdated: readonly Pod[];
  /** It has its pods, and all are ready. */
  ready: boolean;
  cause?: Cause;
  events?: readonly Event[];
  wakeAt?: number;
  notes?: GroupNotes;
}
