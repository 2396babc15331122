import { createHash } from 'node:crypto';
import { asCached, type Kind } from '../api/kind.ts';
import { suffixFrom } from '../api/names.ts';
import type { KubeObject } from '../api/objects.ts';
import type { Controller } from '../plan/controller.ts';
import type { Seen } from '../plan/seen.ts';
import { declared, isIndexedBy, isWatched, scopeOf } from '../plan/selection.ts';
import type { MemoryStore } from './store.ts';

export function seededSuffix(seed: string): string {
  return suffixFrom(createHash('sha256').update(seed).digest());
}

interface SimulatedCluster extends Pick<Seen, 'now' | 'refusals' | 'serves' | 'answer' | 'log'> {
  missed?: (kind: Kind, name: string, namespace?: string) => void;
}

/** Shows a planner what the engine would: only what its watches select, and trimmed as in the cache. */
export function simulatedSeen(
  store: MemoryStore,
  controller: Controller,
  resource: KubeObject,
  { missed, ...rest }: SimulatedCluster,
): Seen {
  const find: Seen['lookUp'] = (kind, name, namespace) => {
    declared(controller, kind);
    const object = store.get(kind, name, scopeOf(resource, kind, namespace));
    return object && asCached(kind, object);
  };
  const { version } = store;
  return {
    ...rest,
    lookUp(kind, name, namespace) {
      const object = find(kind, name, namespace);
      if (!object) missed?.(kind, name, scopeOf(resource, kind, namespace));
      return object;
    },
    suffix: (purpose) => seededSuffix(`${resource.metadata.uid}/${version}/${purpose}`),
    get(kind, name, namespace) {
      const object = find(kind, name, namespace);
      return object && isWatched(controller, kind, object) ? object : undefined;
    },
    list(kind, by) {
      declared(controller, kind);
      const namespace = scopeOf(resource, kind);
      return store
        .list(kind)
        .filter(
          (object) => (!namespace || object.metadata.namespace === namespace) && isIndexedBy(object, by),
        )
        .filter((object) => isWatched(controller, kind, object))
        .map((object) => asCached(kind, object));
    },
  };
}
