import { MINUTE, SECOND } from '../model/time.ts';

const REPORT_SHARE = 200;
const PLAN_SHARE = 5;

/**
 * The resources that are on their way and have progress to report. When many are, the API server is what they wait
 * for, and a report or a plan at every step would only hold them all up. A few never notice this.
 */
export class Crowd {
  readonly #members = new Set<object>();

  set(member: object, isIn: boolean): void {
    if (isIn) this.#members.add(member);
    else this.#members.delete(member);
  }

  /** How long mere progress may go unreported: a second, or as long as keeps such writes to five a second in all. */
  get reportDelay(): number {
    return Math.min(Math.max(this.#members.size * REPORT_SHARE, SECOND), MINUTE);
  }

  /** How long a member lets changes gather before it plans again. */
  planDelay(member: object): number {
    return this.#members.has(member) ? Math.min((this.#members.size - 1) * PLAN_SHARE, SECOND) : 0;
  }
}
