import type { Logger } from 'pino';
import { asCached, type Kind, resourceNameOf } from '../../api/kind.ts';
import { isGone, type KubeObject, type Pod } from '../../api/objects.ts';
import type { Address, Client } from '../../kube/client.ts';
import type { WatchTiming } from '../../kube/watch.ts';
import { sameJson } from '../../lib/json.ts';
import type { Access } from '../../plan/controller.ts';
import { selectorOf } from '../../plan/selection.ts';
import { DeletedPods } from './deleted-pods.ts';
import { Informer } from './informer.ts';
import { type Known, Lookups } from './lookups.ts';
import { keyOf } from './store.ts';
import { Subscriptions } from './subscriptions.ts';

export const topics = {
  object: (kind: Kind, address: Address) => `object ${resourceNameOf(kind)} ${keyOf(address)}`,
  besideStatus: (objectTopic: string) => `${objectTopic} beside its status`,
  bucket: (informer: Informer, bucket: string) => `list ${informer.id} ${bucket}`,
  served: (kind: Kind, field = '') => `served ${resourceNameOf(kind)} ${field}`,
};

/** For custom resources, whose generation counts all changes but those to the metadata and the status. */
function differInStatusAlone({ metadata: before }: KubeObject, { metadata: after }: KubeObject): boolean {
  return (
    after.generation !== undefined && sameJson({ ...before, resourceVersion: after.resourceVersion }, after)
  );
}

export interface CacheOptions {
  client: Client;
  log: Logger;
  /** Omitted, all namespaces. */
  namespaces?: readonly string[];
  watchTiming?: Partial<WatchTiming>;
}

/** Everything the operator knows of the cluster. Controllers that declare the same watch share it. */
export class Cache {
  readonly deletedPods = new DeletedPods();
  readonly subscriptions = new Subscriptions();
  readonly lookups = new Lookups(this.subscriptions);
  readonly #informers = new Map<string, Informer[]>();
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
    const known = this.#informers.get(resourceNameOf(kind)) ?? [];
    this.#informers.set(resourceNameOf(kind), known);
    const namespaces = (!kind.clusterScoped && this.#options.namespaces) || [undefined];
    return namespaces.map((namespace) => {
      const informer = new Informer(kind, selectorOf(watch), namespace);
      const twin = known.find(({ id }) => id === informer.id);
      if (twin) return twin;
      known.push(informer);
      this.#publish(informer);
      return informer;
    });
  }

  informersOf(kind: Kind): readonly Informer[] {
    return this.#informers.get(resourceNameOf(kind)) ?? [];
  }

  /** The kind at the version to use in requests. */
  served<T extends KubeObject>(kind: Kind<T>): Kind<T> {
    return kind.fallbackVersions
      ? { ...kind, version: this.informersOf(kind)[0]?.served?.version ?? kind.version }
      : kind;
  }

  /** Lists everything anew and follows it from there, so that all writes made before the call are seen. */
  sync(): Promise<void> {
    // Lists that began before the call may miss writes, so callers share the round after the one under way.
    this.#nextSync ??= this.#lastSync.then(() => {
      this.#nextSync = undefined;
      return this.start(this.informers);
    });
    return (this.#lastSync = this.#nextSync);
  }

  get informers(): Informer[] {
    return [...this.#informers.values()].flat();
  }

  /** Lists these, and follows them from there. */
  async start(informers: readonly Informer[]): Promise<void> {
    if (this.#stopped) return;
    const { client, log, watchTiming: timing } = this.#options;
    const onServedChange = ({ kind }: Informer) => this.subscriptions.notify(topics.served(kind));
    await Promise.all(informers.map((informer) => informer.start({ client, log, timing, onServedChange })));
  }

  stop(): void {
    this.#stopped = true;
    for (const informer of this.informers) informer.stop();
    this.lookups.stop();
  }

  /** Reads an object by name from the server, and keeps it fresh while its topic is read. */
  read<T extends KubeObject>(kind: Kind<T>, address: Address): Promise<Known<T | undefined>> {
    return this.lookups.load(topics.object(kind, address), async () => {
      const object = await this.#options.client.get(this.served(kind), address);
      return object && asCached(kind, object);
    });
  }

  /** Lets later plans see a write's answer. Returns it as cached. */
  wrote<T extends KubeObject>(kind: Kind<T>, answer: T): T {
    const object = asCached(kind, answer);
    if (isGone(object)) {
      this.vanished(kind, object);
      return object;
    }
    for (const informer of this.informersOf(kind))
      if (informer.selects(object)) informer.store.answered(object);
    this.lookups.set(topics.object(kind, object.metadata), object);
    return object;
  }

  vanished(kind: Kind, object: KubeObject): void {
    for (const { store } of this.informersOf(kind)) store.vanished(object);
    const topic = topics.object(kind, object.metadata);
    this.lookups.forget(topic);
    this.subscriptions.notify(topic);
  }

  #publish(informer: Informer): void {
    informer.onChange(({ before, after, buckets }) => {
      const object = after ?? before;
      if (!object) return;
      if (before?.kind === 'Pod' && before.metadata.uid !== after?.metadata.uid)
        this.deletedPods.add(before as Pod);
      const topic = topics.object(informer.kind, object.metadata);
      this.lookups.forget(topic);
      this.subscriptions.notify(topic);
      if (!before || !after || !differInStatusAlone(before, after))
        this.subscriptions.notify(topics.besideStatus(topic));
      for (const bucket of buckets) this.subscriptions.notify(topics.bucket(informer, bucket));
    });
  }
}
