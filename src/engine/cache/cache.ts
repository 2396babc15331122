import type { Logger } from 'pino';
import { type Kind, resourceNameOf } from '../../api/kind.ts';
import { isGone, type KubeObject } from '../../api/objects.ts';
import type { Address, Client } from '../../kube/client.ts';
import type { WatchTiming } from '../../kube/watch.ts';
import type { Access } from '../../plan/controller.ts';
import { selectorOf } from '../../plan/selection.ts';
import { Informer, trimmed } from './informer.ts';
import { type Known, Lookups } from './lookups.ts';
import { keyOf } from './store.ts';
import { Subscriptions } from './subscriptions.ts';

export const topics = {
  object: (kind: Kind, address: Address) => `object ${resourceNameOf(kind)} ${keyOf(address)}`,
  bucket: (source: Informer, bucket: string) => `list ${source.id} ${bucket}`,
  served: (kind: Kind, field = '') => `served ${resourceNameOf(kind)} ${field}`,
};

export interface CacheOptions {
  client: Client;
  log: Logger;
  /** Omitted, all namespaces. */
  namespaces?: readonly string[];
  watchTiming?: Partial<WatchTiming>;
}

/** Everything the operator knows of the cluster. Controllers that declare the same watch share it. */
export class Cache {
  readonly subscriptions = new Subscriptions();
  readonly lookups = new Lookups(this.subscriptions);
  readonly #sources = new Map<string, Informer[]>();
  readonly #options: CacheOptions;
  #lastSync = Promise.resolve();
  #nextSync: Promise<void> | undefined;
  #stopped = false;

  constructor(options: CacheOptions) {
    this.#options = options;
  }

  /** Registers the watches that an access needs. Call it before `sync`. */
  watch({ kind, watch }: Access): Informer[] {
    if (!watch) return [];
    const known = this.#sources.get(resourceNameOf(kind)) ?? [];
    this.#sources.set(resourceNameOf(kind), known);
    const namespaces = (!kind.clusterScoped && this.#options.namespaces) || [undefined];
    return namespaces.map((namespace) => {
      const source = new Informer(kind, selectorOf(watch), namespace);
      const twin = known.find(({ id }) => id === source.id);
      if (twin) return twin;
      known.push(source);
      this.#publish(source);
      return source;
    });
  }

  sourcesOf(kind: Kind): readonly Informer[] {
    return this.#sources.get(resourceNameOf(kind)) ?? [];
  }

  /** The kind at the version to use in requests. */
  served<T extends KubeObject>(kind: Kind<T>): Kind<T> {
    return kind.fallbackVersions
      ? { ...kind, version: this.sourcesOf(kind)[0]?.served?.version ?? kind.version }
      : kind;
  }

  /** Lists everything anew and follows it from there, so that all writes made before the call are seen. */
  sync(): Promise<void> {
    // Lists that began before the call may miss writes, so callers share the round after the one under way.
    this.#nextSync ??= this.#lastSync.then(() => {
      this.#nextSync = undefined;
      return this.#stopped ? undefined : this.#listAll();
    });
    return (this.#lastSync = this.#nextSync);
  }

  get sources(): Informer[] {
    return [...this.#sources.values()].flat();
  }

  async #listAll(): Promise<void> {
    const { client, log, watchTiming: timing } = this.#options;
    const onServedChange = ({ kind }: Informer) => this.subscriptions.notify(topics.served(kind));
    await Promise.all(this.sources.map((source) => source.start({ client, log, timing, onServedChange })));
  }

  stop(): void {
    this.#stopped = true;
    for (const source of this.sources) source.stop();
    this.lookups.stop();
  }

  /** Reads an object by name from the server, and keeps it fresh while its topic is read. */
  read<T extends KubeObject>(kind: Kind<T>, address: Address): Promise<Known<T | undefined>> {
    return this.lookups.load(topics.object(kind, address), async () => {
      const object = await this.#options.client.get(this.served(kind), address);
      return object && trimmed(kind, object);
    });
  }

  /** Lets later plans see a write's answer. Returns it as cached. */
  wrote<T extends KubeObject>(kind: Kind<T>, answer: T): T {
    const object = trimmed(kind, answer);
    if (isGone(object)) {
      this.vanished(kind, object);
      return object;
    }
    for (const source of this.sourcesOf(kind)) if (source.selects(object)) source.store.answered(object);
    this.lookups.set(topics.object(kind, object.metadata), object);
    return object;
  }

  vanished(kind: Kind, object: KubeObject): void {
    for (const { store } of this.sourcesOf(kind)) store.vanished(object);
    const topic = topics.object(kind, object.metadata);
    this.lookups.forget(topic);
    this.subscriptions.notify(topic);
  }

  #publish(source: Informer): void {
    source.onChange(({ before, after, buckets }) => {
      const object = after ?? before;
      if (!object) return;
      const topic = topics.object(source.kind, object.metadata);
      this.lookups.forget(topic);
      this.subscriptions.notify(topic);
      for (const bucket of buckets) this.subscriptions.notify(topics.bucket(source, bucket));
    });
  }
}
