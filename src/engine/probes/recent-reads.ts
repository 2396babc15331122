import { isInDoubt } from '../../kube/errors.ts';
import { MINUTE } from '../../lib/time.ts';

/** Values that are read again after a minute, and forgotten once unused for that long. */
export class RecentReads<T> {
  readonly #entries = new Map<string, { value: T; readAt: number; expiry: NodeJS.Timeout }>();

  /** An outage of the API server must not look like one of the pod, so the last value stands through it. */
  async get(key: string, read: (last: T | undefined) => Promise<T>): Promise<T> {
    const known = this.#entries.get(key);
    known?.expiry.refresh();
    if (known && Date.now() < known.readAt + MINUTE) return known.value;
    const value = await read(known?.value).catch((error: unknown) => {
      if (known && isInDoubt(error)) return known.value;
      throw error;
    });
    this.forget(key);
    const expiry = setTimeout(() => this.#entries.delete(key), MINUTE).unref();
    this.#entries.set(key, { value, readAt: Date.now(), expiry });
    return value;
  }

  forget(key: string): void {
    clearTimeout(this.#entries.get(key)?.expiry);
    this.#entries.delete(key);
  }

  clear(): void {
    for (const key of this.#entries.keys()) this.forget(key);
  }
}
