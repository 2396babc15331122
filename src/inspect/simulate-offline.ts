// What the operator would do if all went well: the simulation behind `render`, `check` and `diff`.
import { pods } from '../api/core-kinds.ts';
import { UserError } from '../lib/user-error.ts';
import type { Controller } from '../plan/controller.ts';
import type { AnyResource } from '../plan/decide.ts';
import { playPeers } from '../simulate/assumed-peers.ts';
import { type Assumptions, Simulation } from '../simulate/simulation.ts';
import type { Planners } from './planners.ts';

export interface OfflineOptions extends Assumptions {
  /** The most pods to create. */
  maxPods: number;
  now?: number;
}

export class TooManyPods extends UserError {
  constructor(maxPods: number) {
    super(`this makes more than the limit of ${maxPods} pods; raise it with --max-pods`);
  }
}

const MAX_EXCHANGES = 100;

/** Until neither Muster nor the cluster's other controllers have anything left to do. */
export function settleWithPeers(simulation: Simulation): void {
  for (let exchanges = 0; exchanges < MAX_EXCHANGES; exchanges++) {
    simulation.settle();
    if (!playPeers(simulation)) return;
  }
  throw new Error(`the plans did not settle in ${MAX_EXCHANGES} exchanges with other controllers`);
}

export function offlineSimulation(planners: Planners, { maxPods, ...options }: OfflineOptions): Simulation {
  let created = 0;
  /** Refuses at the first plan that says how many pods it wants, rather than after making all that are allowed. */
  const bounded = (controller: Controller): Controller => ({
    ...controller,
    plan(resource, seen, notes) {
      const plan = controller.plan(resource, seen, notes);
      const planned: AnyResource = { ...resource, status: plan.status };
      const wanted = plan.steps?.length ? (controller.summarize?.(planned).wantedPods ?? 0) : 0;
      if (wanted > maxPods && wanted - simulation.store.list(pods).length > maxPods)
        throw new TooManyPods(maxPods);
      return plan;
    },
  });
  const simulation: Simulation = new Simulation({
    ...options,
    controllers: planners.controllers.map(bounded),
    definitions: planners.definitions,
    healthyAnswers: true,
    refuse(action) {
      const isPod = action.type === 'keep' && action.kind.kind === pods.kind;
      if (isPod && ++created > maxPods) throw new TooManyPods(maxPods);
      return undefined;
    },
  });
  return simulation;
}
