// Some lists of a cluster, read once or kept up to date.
import { setMaxListeners } from 'node:events';
import { resourceNameOf } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import { watch } from '../../kube/watch.ts';
import { Lineage } from '../lineage.ts';
import type { Source } from './sources.ts';
import { withoutBulk, type World } from './world.ts';

const keyOf = ({ kind, selection }: Source) =>
  `${resourceNameOf(kind)} ${selection.namespace} ${selection.labelSelector}`;
const byUid = (objects: readonly KubeObject[]) =>
  new Map(objects.map((object) => [object.metadata.uid, object]));

export class Mirror {
  readonly #world: World;
  readonly #sources: Source[];
  readonly #lists = new Map<Source, Map<string, KubeObject>>();

  constructor(world: World, sources: readonly Source[]) {
    this.#world = world;
    this.#sources = [...new Map(sources.map((source) => [keyOf(source), source])).values()];
  }

  lineage(): Lineage {
    return new Lineage([...this.#lists.values()].flatMap((objects) => [...objects.values()]));
  }

  /** What the cluster does not serve is left out. So is what the user may not list, which is noted in the world's gaps. */
  async load(): Promise<void> {
    await Promise.all(
      this.#sources.map(async (source) => {
        const kind = await this.#world.served(source.kind);
        const objects = kind && (await this.#world.listOrNote(source));
        if (objects) this.#lists.set({ ...source, kind }, byUid(objects));
      }),
    );
  }

  /** Follows what `load` could read, until `signal` aborts. */
  async follow(signal: AbortSignal, on: { changed(): void; failed(error: unknown): void }): Promise<void> {
    setMaxListeners(0, signal);
    const watches = [...this.#lists.keys()].map((source) => {
      const change = (apply: (objects: Map<string, KubeObject>) => unknown) => {
        apply(this.#lists.get(source) ?? byUid([]));
        on.changed();
      };
      return watch(
        this.#world.client,
        source.kind,
        { ...source.selection, signal },
        {
          trim: withoutBulk,
          listed: (objects) => change(() => this.#lists.set(source, byUid(objects))),
          changed: (object) => change((objects) => objects.set(object.metadata.uid, object)),
          deleted: (object) => change((objects) => objects.delete(object.metadata.uid)),
          failed: (error) => on.failed(error),
        },
      );
    });
    await Promise.all(watches);
  }
}
