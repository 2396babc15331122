// Some lists of a cluster, read once or kept up to date.
import { setMaxListeners } from 'node:events';
import type { KubeObject } from '../../api/objects.ts';
import type { Client } from '../../kube/client.ts';
import { watch } from '../../kube/watch.ts';
import { distinctQueries, type ListQuery, type Snapshot, withoutManagedFields } from '../live/snapshot.ts';
import { OwnerGraph } from '../owner-graph.ts';

const byUid = (objects: readonly KubeObject[]) =>
  new Map(objects.map((object) => [object.metadata.uid, object]));

export class Mirror {
  readonly #client: Client;
  readonly #lists = new Map<ListQuery, Map<string, KubeObject>>();

  private constructor(client: Client) {
    this.#client = client;
  }

  /** Leaves out what the cluster does not serve, and what the user may not list. The snapshot's `gaps` name the latter. */
  static async load(snapshot: Snapshot, queries: readonly ListQuery[]): Promise<Mirror> {
    const mirror = new Mirror(snapshot.client);
    const loads = distinctQueries(queries).map(async (query) => {
      const kind = await snapshot.served(query.kind);
      const objects = kind && (await snapshot.tryList(query));
      if (objects) mirror.#lists.set({ ...query, kind }, byUid(objects));
    });
    await Promise.all(loads);
    return mirror;
  }

  /** Whether the cluster serves that list, and the user may read it. */
  has(query: ListQuery): boolean {
    return distinctQueries([...this.#lists.keys(), query]).length === this.#lists.size;
  }

  graph(): OwnerGraph {
    return new OwnerGraph([...this.#lists.values()].flatMap((objects) => [...objects.values()]));
  }

  /** What the lists with this selector hold, so that only the API server has to understand one. */
  selectedBy(labelSelector: string): KubeObject[] {
    return [...this.#lists].flatMap(([query, objects]) =>
      query.labelSelector === labelSelector ? [...objects.values()] : [],
    );
  }

  /** Keeps the lists up to date until `signal` aborts. */
  async follow(
    signal: AbortSignal,
    on: { changed(): void; failed: (error: unknown) => void },
  ): Promise<void> {
    setMaxListeners(0, signal);
    const watches = [...this.#lists.keys()].map((query) => {
      const { kind, namespace, labelSelector, fieldSelector } = query;
      const change = (apply: (objects: Map<string, KubeObject>) => unknown) => {
        apply(this.#lists.get(query) ?? byUid([]));
        on.changed();
      };
      const selection = { namespace, labelSelector, fieldSelector, signal };
      return watch(this.#client, kind, selection, {
        trim: withoutManagedFields,
        listed: (objects) => change(() => this.#lists.set(query, byUid(objects))),
        changed: (object) => change((objects) => objects.set(object.metadata.uid, object)),
        deleted: (object) => change((objects) => objects.delete(object.metadata.uid)),
        failed: on.failed,
      });
    });
    await Promise.all(watches);
  }
}
