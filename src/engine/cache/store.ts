import { type KubeObject, labelOf } from '../../api/objects.ts';
import { isObject } from '../../lib/json.ts';
import type { Index } from '../../plan/seen.ts';

export function keyOf({ namespace, name }: { namespace?: string; name: string }): string {
  return `${namespace ?? ''}/${name}`;
}

/** Resource versions of one kind are decimal numbers of any length. */
export function isNewer(version: string, than: string): boolean {
  return version.length === than.length ? version > than : version.length > than.length;
}

interface Buckets {
  keysOf(object: KubeObject): string[];
  members: Map<string, Map<string, KubeObject>>;
  /** Each bucket as it was last listed, until it changes. */
  lists: Map<string, readonly KubeObject[]>;
}

export interface Change {
  before: KubeObject | undefined;
  after: KubeObject | undefined;
  /** The lists that it is or was in, as `list` names them. */
  buckets: Set<string>;
}

const NONE: readonly KubeObject[] = [];

const ownerOf = ({ metadata }: KubeObject) => metadata.ownerReferences?.[0]?.uid;

function indexValues(object: KubeObject, by: Index): string[] {
  if (by === 'all') return [''];
  if ('owner' in by) return object.metadata.ownerReferences?.map(({ uid }) => uid) ?? [];
  const value = labelOf(object, by.label);
  return value === undefined ? [] : [value];
}

/**
 * What one watch has seen, overlaid with the answers to our own writes until the watch passes them.
 * So however late the watch is, the store never goes back to before a write.
 */
export class Store {
  readonly #objects = new Map<string, KubeObject>();
  /** By UID, the last known version of each object that we know to be gone, and the watch does not yet. */
  readonly #gone = new Map<string, string>();
  readonly #indexes = new Map<string, Buckets>();
  readonly #onChange: (change: Change) => void;
  #watchedUpTo = '';
  #lastStored: KubeObject | undefined;

  constructor(onChange: (change: Change) => void) {
    this.#onChange = onChange;
  }

  get size(): number {
    return this.#objects.size;
  }

  get(key: string): KubeObject | undefined {
    return this.#objects.get(key);
  }

  all(): Iterable<KubeObject> {
    return this.#objects.values();
  }

  /** An index is built when first asked for. While a list is unchanged it is the same array, so planners can memoize on it. */
  list(by: Index, namespace: string | undefined): { bucket: string; objects: readonly KubeObject[] } {
    const [name, value] =
      by === 'all' ? ['all', ''] : 'owner' in by ? ['owner', by.owner] : [`label ${by.label}`, by.value];
    const id = namespace ? `${name} in` : name;
    const bucketOf = (scope: string | undefined, key: string) => `${id} ${namespace ? scope : ''}=${key}`;
    let index = this.#indexes.get(id);
    if (!index) {
      const keysOf = (object: KubeObject) =>
        indexValues(object, by).map((key) => bucketOf(object.metadata.namespace, key));
      index = { keysOf, members: new Map(), lists: new Map() };
      this.#indexes.set(id, index);
      for (const [key, object] of this.#objects) this.#file(index, key, object);
    }
    const bucket = bucketOf(namespace, value);
    const members = index.members.get(bucket);
    if (members && !index.lists.has(bucket)) index.lists.set(bucket, [...members.values()]);
    return { bucket, objects: index.lists.get(bucket) ?? NONE };
  }

  /** The watch saw an object added or changed. */
  changed(object: KubeObject): void {
    const { resourceVersion, uid } = object.metadata;
    this.#watchedUpTo = resourceVersion;
    if (!this.#gone.has(uid)) this.#setIfNewer(object);
  }

  /** The watch saw an object go, or stop matching its selector. */
  deleted({ metadata }: KubeObject): void {
    this.#watchedUpTo = metadata.resourceVersion;
    this.#gone.delete(metadata.uid);
    const held = this.#objects.get(keyOf(metadata));
    if (held && !isNewer(held.metadata.resourceVersion, metadata.resourceVersion))
      this.#set(keyOf(metadata), undefined);
  }

  /**
   * Swaps in a whole list. What we wrote after it was taken stays, unless the server's versions went backwards,
   * as they do after a restore from backup.
   */
  listed(objects: readonly KubeObject[], resourceVersion: string): void {
    const restored = isNewer(this.#watchedUpTo, resourceVersion);
    this.#watchedUpTo = resourceVersion;
    const listed = new Map(objects.map((object) => [keyOf(object.metadata), object]));
    const uids = new Set(objects.map(({ metadata }) => metadata.uid));
    for (const [uid, lastVersion] of this.#gone) {
      const stillToCome = uids.has(uid) || isNewer(lastVersion, resourceVersion);
      if (restored || !stillToCome) this.#gone.delete(uid);
    }
    for (const [key, held] of this.#objects) {
      const overlaid = !restored && isNewer(held.metadata.resourceVersion, resourceVersion);
      if (overlaid || held.metadata.resourceVersion === listed.get(key)?.metadata.resourceVersion)
        listed.delete(key);
      else if (!listed.has(key)) this.#set(key, undefined);
    }
    for (const [key, object] of listed)
      this.#set(key, this.#gone.has(object.metadata.uid) ? undefined : object);
  }

  /** The server answered a request with this object. */
  answered(object: KubeObject): void {
    const { resourceVersion, uid } = object.metadata;
    if (isNewer(resourceVersion, this.#watchedUpTo) && !this.#gone.has(uid)) this.#setIfNewer(object);
  }

  /** The server's answer showed that this object no longer exists. */
  vanished({ metadata }: KubeObject): void {
    if (this.#objects.get(keyOf(metadata))?.metadata.uid !== metadata.uid) return;
    this.#gone.set(metadata.uid, metadata.resourceVersion);
    this.#set(keyOf(metadata), undefined);
  }

  #setIfNewer(object: KubeObject): void {
    const key = keyOf(object.metadata);
    const held = this.#objects.get(key);
    if (!held || isNewer(object.metadata.resourceVersion, held.metadata.resourceVersion))
      this.#set(key, object);
  }

  #set(key: string, after: KubeObject | undefined): void {
    const before = this.#objects.get(key);
    if (!before && !after) return;
    if (after) this.#objects.set(key, this.#compacted(after, before));
    else this.#objects.delete(key);
    const buckets = new Set<string>();
    for (const index of this.#indexes.values()) {
      for (const bucket of before ? index.keysOf(before) : []) {
        buckets.add(bucket);
        index.lists.delete(bucket);
        const members = index.members.get(bucket);
        members?.delete(key);
        if (members?.size === 0) index.members.delete(bucket);
      }
      for (const bucket of after ? this.#file(index, key, after) : []) buckets.add(bucket);
    }
    this.#onChange({ before, after, buckets });
  }

  /** Pods of one template mostly arrive together, so a new object shares with the last one. */
  #compacted(object: KubeObject, before: KubeObject | undefined): KubeObject {
    const [owner, sibling] = [ownerOf(object), this.#lastStored];
    shareWith(before ?? (owner && sibling && ownerOf(sibling) === owner ? sibling : undefined), object);
    return (this.#lastStored = object);
  }

  #file(index: Buckets, key: string, object: KubeObject): string[] {
    const buckets = index.keysOf(object);
    for (const bucket of buckets) {
      const members = index.members.get(bucket) ?? new Map<string, KubeObject>();
      index.members.set(bucket, members.set(key, object));
      index.lists.delete(bucket);
    }
    return buckets;
  }
}

/** Deeper than any pod template, and far short of the stack. */
const MAX_DEPTH = 24;

type Branch = Record<string, unknown>;

const isBranch = (value: unknown): value is Branch => isObject(value) || Array.isArray(value);

/**
 * Makes `fresh` point into `known` wherever the two are equal, and says whether all of it is. An object's versions,
 * and pods of one template, then take the memory of their differences. Cached objects are never changed.
 */
export function shareWith(known: unknown, fresh: unknown, depth = 0): boolean {
  if (known === fresh) return true;
  if (!isBranch(known) || !isBranch(fresh) || Array.isArray(known) !== Array.isArray(fresh)) return false;
  if (depth > MAX_DEPTH) return false;
  let equal = true;
  let keys = 0;
  for (const key in fresh) {
    keys++;
    if (Object.hasOwn(known, key) && shareWith(known[key], fresh[key], depth + 1)) fresh[key] = known[key];
    else equal = false;
  }
  return equal && keys === Object.keys(known).length;
}
