import type { KubeObject } from '../../api/objects.ts';
import { Lineage } from '../lineage.ts';

/** What an edit concerns: its workload, whatever that writes to, such as a pool's workloads, and all that those own. */
export class Reach {
  readonly #roots = new Map<string, KubeObject>();
  readonly #uids = new Set<string>();

  /** Says whether the object is new here. */
  add(object: KubeObject): boolean {
    if (this.has(object)) return false;
    this.#roots.set(object.metadata.uid, object);
    this.#uids.add(object.metadata.uid);
    return true;
  }

  has({ metadata }: KubeObject): boolean {
    if (metadata.ownerReferences?.some(({ uid }) => this.#uids.has(uid))) this.#uids.add(metadata.uid);
    return this.#uids.has(metadata.uid);
  }

  /** Apart from the first root. */
  among(objects: readonly KubeObject[]): KubeObject[] {
    const lineage = new Lineage(objects);
    const [first, ...others] = this.#roots.keys();
    const uids = new Set(others);
    for (const root of this.#roots.values())
      for (const { metadata } of lineage.descendantsOf(root)) uids.add(metadata.uid);
    return objects.filter(({ metadata: { uid } }) => uids.has(uid) && uid !== first);
  }
}
