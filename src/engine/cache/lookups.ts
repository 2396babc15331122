import pLimit from 'p-limit';
import { sameJson } from '../../lib/json.ts';
import { backOff, SECOND } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import type { Subscriptions } from './subscriptions.ts';

export type Known<T> = { value: T; error?: undefined } | { value?: undefined; error: string };

interface Entry {
  load: () => Promise<unknown>;
  known?: Known<unknown>;
  loading?: Promise<Known<unknown>>;
  unchangedFor: number;
  timer?: NodeJS.Timeout;
}

/** Each read in flight takes a connection, and a handshake costs more than the read. */
const AT_ONCE = 16;
const FIRST_REFRESH = SECOND;
const SLOWEST_REFRESH = 30 * SECOND;
/** A missing object is usually about to be created. One that exists seldom changes, so its back-off starts at this step. */
const HEAD_START = 4;

/** Objects that no watch holds. Each is read on demand, and again with a back-off for as long as a plan asks for it. */
export class Lookups {
  readonly #entries = new Map<string, Entry>();
  readonly #limiter = pLimit(AT_ONCE);
  readonly #subscriptions: Subscriptions;

  constructor(subscriptions: Subscriptions) {
    this.#subscriptions = subscriptions;
  }

  peek<T>(topic: string): Known<T> | undefined {
    return this.#entries.get(topic)?.known as Known<T> | undefined;
  }

  /** Reads now, unless a read is under way. Never rejects. */
  load<T>(topic: string, load: () => Promise<T>): Promise<Known<T>> {
    const entry = this.#entries.get(topic) ?? { load, unchangedFor: 0 };
    this.#entries.set(topic, entry);
    entry.loading ??= this.#refresh(topic, entry);
    return entry.loading as Promise<Known<T>>;
  }

  /** Takes a write's answer in place of what was known, and of any read that began before it. */
  set(topic: string, value: unknown): void {
    const earlier = this.#entries.get(topic);
    if (!earlier) return;
    clearTimeout(earlier.timer);
    const entry: Entry = { load: earlier.load, unchangedFor: 0 };
    this.#entries.set(topic, entry);
    this.#learn(topic, entry, { value });
  }

  forget(topic: string): void {
    clearTimeout(this.#entries.get(topic)?.timer);
    this.#entries.delete(topic);
  }

  stop(): void {
    for (const topic of this.#entries.keys()) this.forget(topic);
  }

  async #refresh(topic: string, entry: Entry): Promise<Known<unknown>> {
    const known = await this.#limiter(entry.load).then(
      (value) => ({ value }),
      (error: unknown) => ({ error: messageOf(error) }),
    );
    entry.loading = undefined;
    // Keep the cached value on an error.
    const kept = 'error' in known && entry.known && entry.known.error === undefined ? entry.known : known;
    if (this.#entries.get(topic) === entry) this.#learn(topic, entry, kept);
    return known;
  }

  #learn(topic: string, entry: Entry, known: Known<unknown>): void {
    const changed = !entry.known || !sameJson(entry.known, known);
    entry.known = known;
    entry.unchangedFor = changed ? (known.value ? HEAD_START : 1) : entry.unchangedFor + 1;
    clearTimeout(entry.timer);
    entry.timer = setTimeout(
      () => (this.#subscriptions.isRead(topic) ? void this.load(topic, entry.load) : this.forget(topic)),
      backOff(entry.unchangedFor, FIRST_REFRESH, SLOWEST_REFRESH),
    );
    if (changed) this.#subscriptions.notify(topic);
  }
}
