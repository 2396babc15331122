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
 * Tracks the resources that have unsaved progress. When there are many, the API server is the bottleneck, so their
 * status writes and plans are spaced out. With a few, nothing is delayed by more than a second.
 */
export class StatusThrottle {
  readonly #members = new Set<object>();

  set(member: object, isIn: boolean): void {
    if (isIn) this.#members.add(member);
    else this.#members.delete(member);
  }

  /** How long progress may stay unsaved: from a second to a minute, to keep such writes to five a second in all. */
  get reportDelay(): number {
    return Math.min(Math.max(this.#members.size * REPORT_SHARE, SECOND), MINUTE);
  }

  /** The least time between two passes of any resource. */
  get pause(): number {
    return Math.min(Math.max(this.#members.size - 1, 0) * PLAN_SHARE, SECOND);
  }

  /** How long a member collects changes before it plans again. */
  planDelay(member: object): number {
    return this.#members.has(member) ? this.pause : 0;
  }
}
