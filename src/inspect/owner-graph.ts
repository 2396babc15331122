import { compareText, type KubeObject } from '../api/objects.ts';

const byNumberedName = new Intl.Collator('en', { numeric: true });

/** Some objects, linked by their owner references. */
export class OwnerGraph {
  readonly #byUid = new Map<string, KubeObject>();
  readonly #children = new Map<string, KubeObject[]>();

  constructor(objects: Iterable<KubeObject>) {
    for (const object of objects) this.#byUid.set(object.metadata.uid, object);
    for (const object of this.#byUid.values()) {
      for (const { uid } of object.metadata.ownerReferences ?? []) {
        const siblings = this.#children.get(uid) ?? [];
        siblings.push(object);
        this.#children.set(uid, siblings);
      }
    }
  }

  all(): KubeObject[] {
    return [...this.#byUid.values()];
  }

  named(kind: string, name: string): KubeObject[] {
    return this.all().filter((object) => object.metadata.name === name && object.kind === kind);
  }

  ownerOf({ metadata }: KubeObject): KubeObject | undefined {
    return metadata.ownerReferences?.map(({ uid }) => this.#byUid.get(uid)).find(Boolean);
  }

  /** By kind, then name. */
  childrenOf({ metadata }: KubeObject): KubeObject[] {
    return (this.#children.get(metadata.uid) ?? []).toSorted(
      (a, b) => compareText(a.kind, b.kind) || byNumberedName.compare(a.metadata.name, b.metadata.name),
    );
  }

  /** Nearest first. */
  descendantsOf(root: KubeObject): KubeObject[] {
    const found = new Map([[root.metadata.uid, root]]);
    for (const owner of found.values()) {
      for (const child of this.childrenOf(owner)) found.set(child.metadata.uid, child);
    }
    return [...found.values()].slice(1);
  }

  /** From `root` down to `object`, both included. */
  pathTo(object: KubeObject, root: KubeObject): KubeObject[] {
    const path = [object];
    for (let at = object; at.metadata.uid !== root.metadata.uid; path.unshift(at)) {
      const owner = this.ownerOf(at);
      at = owner && !path.includes(owner) ? owner : root;
    }
    return path;
  }
}
