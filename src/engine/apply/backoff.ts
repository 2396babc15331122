import { ApiError } from '../../kube/errors.ts';
import { backOff, earliest, SECOND } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import type { Action } from '../../plan/actions.ts';
import { CallFailed, isQuotaMessage } from '../../plan/refusals.ts';
import type { Refusal } from '../../plan/seen.ts';

const FIRST_RETRY = 250;
const SLOWEST_RETRY = 30 * SECOND;

export type Failure = Omit<Refusal, 'action' | 'since'>;

export class AlteredByAdmission extends Error {}

export function failureOf(error: unknown, action: Action): Failure {
  const message = messageOf(error);
  if (error instanceof CallFailed) return { problem: 'failed', message, replyStatus: error.replyStatus };
  if (error instanceof AlteredByAdmission) return { problem: 'altered', message };
  if (error instanceof ApiError && error.causes.includes('NamespaceTerminating'))
    return { problem: 'forbidden', message, namespaceTerminating: true };
  const status = error instanceof ApiError && action.type !== 'call' ? error.status : 0;
  if (status === 403) return { problem: isQuotaMessage(message) ? 'quota' : 'forbidden', message };
  if (status === 400 || status === 413 || status === 422) return { problem: 'invalid', message };
  return { problem: status === 429 && action.type === 'evict' ? 'budget' : 'failed', message };
}

interface Entry {
  refusal: Refusal;
  failures: number;
  retryAt: number | undefined;
  lastPlannedIn: number;
  lastFailedIn: number;
  /** A failed call discards the probe answer that led to it, so it is not planned again until the next answer. */
  awaitsAnswer?: boolean;
}

/** One failure with no stated reason is usually transient, so it stays out of the status. */
const isReported = ({ refusal, failures }: Entry) => refusal.problem !== 'failed' || failures > 1;

/** One resource's failed actions, and when each may be tried again. */
export class ActionBackoff {
  readonly #byKey = new Map<string, Entry>();
  #pass = 0;

  get refusals(): Refusal[] {
    return [...this.#byKey.values()].filter(isReported).map(({ refusal }) => refusal);
  }

  get isEmpty(): boolean {
    return this.#byKey.size === 0;
  }

  get nextRetry(): number | undefined {
    return [...this.#byKey.values()].reduce<number | undefined>(
      (soonest, { retryAt, awaitsAnswer }) => (awaitsAnswer ? soonest : earliest(soonest, retryAt)),
      undefined,
    );
  }

  beginPass(): void {
    this.#pass++;
  }

  mustWait(key: string): boolean {
    const entry = this.#byKey.get(key);
    if (!entry) return false;
    entry.lastPlannedIn = this.#pass;
    return entry.lastFailedIn === this.#pass || Date.now() < (entry.retryAt ?? 0);
  }

  /** Returns the refusal unless it was already reported. A name that is taken needs no retry, since its holder is watched. */
  failed(key: string, action: Action, failure: Failure): Refusal | undefined {
    const earlier = this.#byKey.get(key);
    if (earlier?.lastFailedIn === this.#pass) return undefined;
    const now = Date.now();
    const failures = (earlier?.failures ?? 0) + 1;
    const entry: Entry = {
      refusal: { ...failure, action, since: earlier?.refusal.since ?? now },
      failures,
      retryAt: failure.problem === 'taken' ? undefined : now + backOff(failures, FIRST_RETRY, SLOWEST_RETRY),
      lastPlannedIn: this.#pass,
      lastFailedIn: this.#pass,
    };
    this.#byKey.set(key, entry);
    const wasReported = earlier && isReported(earlier) && earlier.refusal.message === failure.message;
    return isReported(entry) && !wasReported ? entry.refusal : undefined;
  }

  /** A failure in the same pass stands, as when a quota fills up halfway through. */
  succeeded(key: string): void {
    if (this.#byKey.get(key)?.lastFailedIn !== this.#pass) this.#byKey.delete(key);
  }

  /** Forgets what this pass did not plan again, and says whether there was any. */
  dropUnplanned(unanswered = false): boolean {
    const { size } = this.#byKey;
    for (const [key, entry] of this.#byKey) {
      const unplanned = entry.lastPlannedIn !== this.#pass;
      entry.awaitsAnswer = unplanned && unanswered && entry.refusal.action.type === 'call';
      if (unplanned && !entry.awaitsAnswer) this.#byKey.delete(key);
    }
    return this.#byKey.size < size;
  }

  /** For an edit, which may have fixed the cause. */
  clear(): void {
    this.#byKey.clear();
  }
}
