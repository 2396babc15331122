import { isOfKind, type Kind } from '../api/kind.ts';
import { type Draft, isOwnedBy, isTerminating, type KubeObject } from '../api/objects.ts';
import { applyMergePatch, sameJson } from '../lib/json.ts';
import { timestamp } from '../lib/time.ts';

export type Manifest = Draft & { apiVersion: string; kind: string; spec?: unknown };
type Held = KubeObject & { spec?: unknown };

const groupOf = (apiVersion: string) => (apiVersion.includes('/') ? apiVersion.split('/')[0] : '');
const keyOf = (group: string | undefined, kind: string, namespace = '', name = '') =>
  `${group}/${kind}/${namespace}/${name}`;
const keyOfObject = ({ apiVersion, kind, metadata }: Manifest) =>
  keyOf(groupOf(apiVersion), kind, metadata.namespace, metadata.name);

/** Objects in memory, with versions, generations, finalizers and garbage collection. It validates nothing. */
export class MemoryStore {
  readonly #objects = new Map<string, Held>();
  readonly #now: () => number;
  #version = 0;

  constructor(now: () => number) {
    this.#now = now;
  }

  /** Grows with every change. */
  get version(): number {
    return this.#version;
  }

  /** In order of creation. */
  all(): KubeObject[] {
    return [...this.#objects.values()];
  }

  list<T extends KubeObject>(kind: Kind<T>): T[] {
    return this.all().filter((object) => isOfKind(kind, object));
  }

  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): T | undefined {
    return this.#objects.get(
      keyOf(kind.group, kind.kind, kind.clusterScoped ? undefined : namespace, name),
    ) as T | undefined;
  }

  find(manifest: Manifest): KubeObject | undefined {
    return this.#objects.get(keyOfObject(manifest));
  }

  /** Keeps a UID and a creation time that the object brings, so that live objects can be loaded. */
  create(manifest: Manifest): KubeObject {
    const uid = `00000000-0000-4000-8000-${String(this.#version + 1).padStart(12, '0')}`;
    const metadata = { uid, creationTimestamp: timestamp(this.#now()), generation: 1, ...manifest.metadata };
    return this.#save({ ...manifest, metadata });
  }

  patch(target: KubeObject, patch: object): KubeObject | undefined {
    const before = this.#objects.get(keyOfObject(target));
    if (before?.metadata.uid !== target.metadata.uid) return undefined;
    return this.replace(applyMergePatch(before, patch) as Held);
  }

  replace(after: Held): KubeObject {
    const before = this.#objects.get(keyOfObject(after));
    if (before && sameJson(before, after)) return before;
    const generation = (before?.metadata.generation ?? 0) + Number(!sameJson(before?.spec, after.spec));
    const saved = this.#save({ ...after, metadata: { ...after.metadata, generation } });
    if (isTerminating(saved) && !saved.metadata.finalizers?.length) this.#drop(saved);
    return saved;
  }

  delete(target: KubeObject): void {
    if (!isTerminating(target))
      this.patch(target, { metadata: { deletionTimestamp: timestamp(this.#now()) } });
  }

  #save(object: Manifest): KubeObject {
    const metadata = { ...object.metadata, resourceVersion: String(++this.#version) };
    // Through JSON, as a server would, so that nothing stored is shared with a plan.
    const saved = JSON.parse(JSON.stringify({ ...object, metadata })) as Held;
    this.#objects.set(keyOfObject(saved), saved);
    return saved;
  }

  #drop(owner: KubeObject): void {
    this.#objects.delete(keyOfObject(owner));
    if (owner.kind === 'Pod') return;
    for (const object of this.all()) if (isOwnedBy(object, owner.metadata)) this.delete(object);
  }
}
