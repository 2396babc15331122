// What a Keep means, apart from how it reaches a server: the applier and the simulation both go by this.
import { apiVersionOf, isOfKind, resourceNameOf } from '../api/kind.ts';
import {
  controllerOf,
  type Draft,
  isOwnedBy,
  isOwnerless,
  type KubeObject,
  labelOf,
  type Metadata,
  ownerReferenceTo,
} from '../api/objects.ts';
import { applyMergePatch, changes, isObject, type JsonObject, replacement, valueAt } from '../lib/json.ts';
import type { Action, Keep } from './actions.ts';
import { listSome } from './cause.ts';
import { type Access, type Controller, MANAGED_LABEL } from './controller.ts';
import { selectorOf } from './selection.ts';

/** The label and annotation keys that we set, so that one dropped from the spec is told from one that others added. */
const KEPT_KEYS = 'muster.dev/kept-keys';
const METADATA_MAPS = ['labels', 'annotations'] as const;

function keptKeys(metadata: Metadata): string {
  return METADATA_MAPS.map((map) =>
    Object.keys(metadata[map] ?? {})
      .toSorted()
      .join(','),
  ).join(';');
}

/** The object that a Keep stands for: in the resource's namespace, owned, and labelled for our watch. */
export function completed({ kind, draft, owns }: Keep, resource: KubeObject, uses: readonly Access[]): Draft {
  const metadata: Metadata = {
    ...draft.metadata,
    namespace: kind.clusterScoped ? undefined : (resource.metadata.namespace ?? draft.metadata.namespace),
    ownerReferences: draft.metadata.ownerReferences ?? [ownerReferenceTo(resource)],
  };
  if (owns?.includes('metadata'))
    metadata.annotations = { ...metadata.annotations, [KEPT_KEYS]: keptKeys(metadata) };
  if (
    uses.some((access) => access.watch === 'ours' && resourceNameOf(access.kind) === resourceNameOf(kind))
  ) {
    metadata.labels = { ...metadata.labels, [MANAGED_LABEL]: 'true' };
  }
  return Object.assign({ apiVersion: apiVersionOf(kind), kind: kind.kind }, draft, { metadata });
}

/** Whether a live object of the draft's name is the one meant, rather than somebody else's. */
export function hasWantedOwner(wanted: Draft, live: KubeObject): boolean {
  const owner = controllerOf(wanted) ?? wanted.metadata.ownerReferences?.[0];
  return !owner || isOwnedBy(live, owner);
}

/** Whether an object of the draft's name has no owner, and its labels show that an operator made it for this name. */
export function isOrphanOf(resource: KubeObject, wanted: Draft, live: KubeObject): boolean {
  if (!isOwnerless(live)) return false;
  const labels = Object.entries(wanted.metadata.labels ?? {}).filter(([key]) => key !== MANAGED_LABEL);
  return (
    labelOf(live, MANAGED_LABEL) !== undefined ||
    (labels.some(([, value]) => value === resource.metadata.name) &&
      labels.every(([key, value]) => labelOf(live, key) === value))
  );
}

/** The patch that gives an orphan the draft's owner, and the labels by which our watches see it. */
export function adoption({ metadata: { ownerReferences, labels } }: Draft): JsonObject {
  return { metadata: { ownerReferences, labels } };
}

/** Whether `live` has all that `wanted` says. The server adds defaults, and drops what is empty or zero. */
function covers(live: unknown, wanted: unknown): boolean {
  if (wanted == null) return true;
  if (Array.isArray(wanted)) {
    const items: unknown[] = Array.isArray(live) ? live : [];
    return items.length === wanted.length && wanted.every((item, index) => covers(items[index], item));
  }
  if (!isObject(wanted)) return live === wanted || (live === undefined && !wanted);
  return Object.entries(wanted).every(([key, value]) => covers(valueAt(live, [key]), value));
}

function correctionAt(live: unknown, wanted: unknown): unknown {
  if (wanted === undefined) return live === undefined ? undefined : null;
  const hasExtraKeys =
    isObject(live) && isObject(wanted) && Object.keys(live).some((key) => wanted[key] === undefined);
  return hasExtraKeys || !covers(live, wanted) ? replacement(live, wanted) : undefined;
}

function metadataCorrection(live: Metadata, wanted: Metadata): JsonObject {
  const earlier = live.annotations?.[KEPT_KEYS]?.split(';') ?? [];
  const maps = METADATA_MAPS.map((map, index) => {
    const dropped = (earlier[index]?.split(',') ?? [])
      .filter(Boolean)
      .map((key): [string, null] => [key, null]);
    return [map, { ...Object.fromEntries(dropped), ...wanted[map] }];
  });
  return Object.fromEntries(maps) as JsonObject;
}

/**
 * The merge patch that brings the owned paths of a live object back to the draft, or undefined.
 * One that our watches missed, such as another operator's child, also gets the draft's labels so that they see it.
 */
export function correction(
  keep: Keep,
  wanted: Draft,
  live: KubeObject,
  missedByWatch: boolean,
): JsonObject | undefined {
  const patch: JsonObject = missedByWatch ? { metadata: { labels: wanted.metadata.labels } } : {};
  for (const path of keep.owns ?? []) {
    const keys = path.split('.');
    const value =
      path === 'metadata'
        ? metadataCorrection(live.metadata, wanted.metadata)
        : correctionAt(valueAt(live, keys), valueAt(wanted, keys));
    if (value === undefined) continue;
    const leaf = keys.pop() ?? path;
    const parent = keys.reduce((object, key) => (object[key] ??= {}) as JsonObject, patch);
    parent[leaf] = value;
  }
  return changes(patch, live) ? patch : undefined;
}

const domainOf = (label: string) => label.split('/')[0];

/**
 * What admission took from a new pod that its controller finds it by, in words: its owner, or a label in the domain of
 * those that pods are watched by. Users' own labels are none of our business.
 */
export function identityLost({ uses }: Controller, wanted: Draft, created: KubeObject): string | undefined {
  const domains = uses.flatMap(({ kind, watch }) =>
    watch && isOfKind(kind, created) ? domainOf(selectorOf(watch).label ?? '') : [],
  );
  const labels = Object.entries(wanted.metadata.labels ?? {})
    .filter(([key, value]) => value && domains.includes(domainOf(key)) && labelOf(created, key) !== value)
    .map(([key]) => key);
  if (labels.length > 0) return `admission removed or changed its labels ${listSome(labels.toSorted())}`;
  return hasWantedOwner(wanted, created) ? undefined : 'admission removed its owner reference';
}

export function patched<T extends KubeObject>(object: T, patch: object): T {
  return applyMergePatch(object, patch) as T;
}

/** Throws if an action reaches beyond what its resource is entitled to, whatever the planner meant. */
export function assertInScope(action: Action, resource: KubeObject): void {
  if (action.type === 'keep') {
    if (action.kind.clusterScoped && resource.metadata.namespace) {
      throw new Error(`a namespaced resource may not create a ${action.kind.kind}`);
    }
    return;
  }
  const target = action.type === 'call' ? action.endpoint.pod : action.target;
  const what = `${target.kind} ${target.metadata.name}`;
  if (resource.metadata.namespace && target.metadata.namespace !== resource.metadata.namespace) {
    throw new Error(`${what} is outside the resource's namespace`);
  }
  if (action.type !== 'delete' || target.metadata.uid === resource.metadata.uid) return;
  if (!isOwnedBy(target, action.owner ?? resource.metadata)) throw new Error(`${what} is not ours to delete`);
}
