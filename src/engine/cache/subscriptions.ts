export interface Reader {
  wake(): void;
}

/** Who read what. A topic is any string that names something a plan can read. */
export class Subscriptions {
  readonly #readers = new Map<string, Set<Reader>>();

  add(topic: string, reader: Reader): void {
    const readers = this.#readers.get(topic);
    if (readers) readers.add(reader);
    else this.#readers.set(topic, new Set([reader]));
  }

  remove(topic: string, reader: Reader): void {
    const readers = this.#readers.get(topic);
    readers?.delete(reader);
    if (readers?.size === 0) this.#readers.delete(topic);
  }

  isRead(topic: string): boolean {
    return this.#readers.has(topic);
  }

  notify(topic: string): void {
    for (const reader of this.#readers.get(topic) ?? []) reader.wake();
  }
}

/** One reader's topics. They take effect as they are read, so a change during a pass is never missed. */
export class Subscriber {
  readonly #subscriptions: Subscriptions;
  readonly #reader: Reader;
  readonly #held = new Set<string>();
  readonly #fresh = new Set<string>();

  constructor(subscriptions: Subscriptions, reader: Reader) {
    this.#subscriptions = subscriptions;
    this.#reader = reader;
  }

  read(topic: string): void {
    this.#fresh.add(topic);
    this.#held.add(topic);
    this.#subscriptions.add(topic, this.#reader);
  }

  /** Unsubscribes from whatever was not read since the last call. */
  dropUnread(): void {
    for (const topic of this.#held) {
      if (this.#fresh.has(topic)) continue;
      this.#held.delete(topic);
      this.#subscriptions.remove(topic, this.#reader);
    }
    this.#fresh.clear();
  }

  dropAll(): void {
    this.#fresh.clear();
    this.dropUnread();
  }
}
