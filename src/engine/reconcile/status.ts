import { sameJson } from '../../lib/json.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import type { AnyResource } from '../../plan/decide.ts';

/**
 * A resource's status three ways: as planned, as last sent, and as the server kept it, which on an older CRD is less.
 * Plans go on from what was planned and writes are judged against what was sent, so pruning causes no rewrites.
 */
export class StatusTracker {
  #kept: unknown;
  #sent: unknown;
  #planned: unknown;
  #unsavedSince: number | undefined;

  /** The resource with the status last planned, unless somebody else has written one since. */
  overlay(live: AnyResource): AnyResource {
    if (!sameJson(live.status, this.#kept)) {
      this.#kept = this.#sent = this.#planned = live.status;
      this.#unsavedSince = undefined;
    }
    return this.#planned === live.status ? live : { ...live, status: this.#planned };
  }

  get isUnsaved(): boolean {
    return this.#unsavedSince !== undefined;
  }

  isCurrent(live: AnyResource): boolean {
    return sameJson(live.status, this.#kept);
  }

  isNew(status: unknown): boolean {
    return status !== undefined && !sameJson(status, this.#sent ?? {});
  }

  /** Returns since when the stored status has been behind, if it is. */
  planned(status: unknown, now: number): number | undefined {
    this.#planned = status ?? this.#planned;
    this.#unsavedSince = this.isNew(this.#planned) ? (this.#unsavedSince ?? now) : undefined;
    return this.#unsavedSince;
  }

  saved(status: unknown, answer: AnyResource): void {
    this.#sent = this.#planned = status;
    this.#kept = answer.status;
    this.#unsavedSince = undefined;
  }
}

const REPORT_SHARE = 200;
const PLAN_SHARE = 5;

/**
 * The resources that are on their way and have progress to report. When many are, the API server is what they wait
 * for, and a report or a plan at every step would only hold them all up. A few never notice this.
 */
export class StatusThrottle {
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
