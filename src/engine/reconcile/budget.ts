import { SECOND } from '../../lib/time.ts';

/** Planning takes at most about one part in this many of a busy resource's time. */
export const TIME_PER_PLANNING_TIME = 20;
export const LONGEST_PAUSE = SECOND;
const SHORTEST_PAUSE = 10;
/** So much planning after a lull costs no pause. A first plan is slow only because its code has yet to be compiled. */
const BURST = 100;

/** How long one resource pauses between passes, by what its planning has cost. */
export class PlanningBudget {
  #spentUntil = -Infinity;

  pauseAfter(cost: number, now: number): number {
    const from = Math.max(this.#spentUntil, now - BURST * TIME_PER_PLANNING_TIME);
    this.#spentUntil = Math.min(from + cost * TIME_PER_PLANNING_TIME, now + LONGEST_PAUSE);
    return Math.max(this.#spentUntil - now, SHORTEST_PAUSE);
  }
}
