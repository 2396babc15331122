// What an action comes to, given the live object. The engine, the simulation and `why` all decide by `resolveAction`.
import { createHash } from 'node:crypto';
import { apiVersionOf, isOfKind, isSameResource, type Kind } from '../api/kind.ts';
import { generatedName, suffixFrom } from '../api/names.ts';
import {
  controllerOf,
  type Draft,
  isOwnedBy,
  isOwnerless,
  isTerminating,
  type KubeObject,
  labelOf,
  type Metadata,
  ownerReferenceTo,
} from '../api/objects.ts';
import {
  applyMergePatch,
  changes,
  isObject,
  type JsonObject,
  removalOf,
  replacement,
  valueAt,
} from '../lib/json.ts';
import {
  type Action,
  type Call,
  type Delete,
  type Evict,
  type Keep,
  type Patch,
  patch,
  type SecretGenerator,
} from './actions.ts';
import { listSome } from './cause.ts';
import { type Access, type Controller, MANAGED_LABEL } from './controller.ts';
import { declared, isWatched, selectorOf } from './selection.ts';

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
  if (uses.some((access) => access.watch === 'ours' && isSameResource(access.kind, kind))) {
    metadata.labels = { ...metadata.labels, [MANAGED_LABEL]: 'true' };
  }
  return Object.assign({ apiVersion: apiVersionOf(kind), kind: kind.kind }, draft, { metadata });
}

/** Whether a live object of the draft's name is the one meant, rather than somebody else's. */
function hasWantedOwner(wanted: Draft, live: KubeObject): boolean {
  const owner = controllerOf(wanted) ?? wanted.metadata.ownerReferences?.[0];
  return !owner || isOwnedBy(live, owner);
}

/** Whether an object of the draft's name has no owner, and its labels show that an operator made it for this name. */
function isOrphanOf(resource: KubeObject, wanted: Draft, live: KubeObject): boolean {
  if (!isOwnerless(live)) return false;
  const labels = Object.entries(wanted.metadata.labels ?? {}).filter(([key]) => key !== MANAGED_LABEL);
  return (
    labelOf(live, MANAGED_LABEL) !== undefined ||
    (labels.some(([, value]) => value === resource.metadata.name) &&
      labels.every(([key, value]) => labelOf(live, key) === value))
  );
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
    const dropped = earlier[index]?.split(',').filter(Boolean) ?? [];
    return [map, { ...removalOf(dropped), ...wanted[map] }];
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
  const fix: JsonObject = missedByWatch ? { metadata: { labels: wanted.metadata.labels } } : {};
  for (const path of keep.owns ?? []) {
    const keys = path.split('.');
    const value =
      path === 'metadata'
        ? metadataCorrection(live.metadata, wanted.metadata)
        : correctionAt(valueAt(live, keys), valueAt(wanted, keys));
    if (value === undefined) continue;
    const leaf = keys.pop() ?? path;
    const parent = keys.reduce((object, key) => (object[key] ??= {}) as JsonObject, fix);
    parent[leaf] = value;
  }
  return changes(fix, live) ? fix : undefined;
}

const domainOf = (label: string) => label.split('/')[0];

/**
 * What admission took from a new pod that its controller finds it by, in words: its owner, or a label in the domain of
 * those that pods are watched by. Users' own labels do not count.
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

/** Throws if an action leaves the resource's namespace, or would delete what the resource does not own. */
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

export type Resolution =
  | { type: 'nothing' }
  | { type: 'wait' }
  | { type: 'refuse'; holder: KubeObject }
  | { type: 'create'; kind: Kind; draft: Draft; generate?: SecretGenerator }
  | Patch
  | Delete
  | Evict
  | Call;

export interface ResolveContext {
  controller: Controller;
  resource: KubeObject;
  /** The object that has the name which a Keep asks for. */
  find(kind: Kind, name: string, namespace: string | undefined): KubeObject | undefined;
  /** The latest version of an object that the plan read, unless it is gone. */
  refresh(target: KubeObject): KubeObject | undefined;
}

const NOTHING: Resolution = { type: 'nothing' };
const WAIT: Resolution = { type: 'wait' };

function soleName({ metadata: { generateName = '' } }: Draft, resource: KubeObject): string {
  return generatedName(generateName, suffixFrom(createHash('sha256').update(resource.metadata.uid).digest()));
}

function resolveKeep(keep: Keep, context: ResolveContext): Resolution {
  const { controller, resource } = context;
  const { kind, generate } = keep;
  const draft = completed(keep, resource, controller.uses);
  if (keep.sole) draft.metadata.name ??= soleName(draft, resource);
  const { name, namespace, ownerReferences, labels } = draft.metadata;
  const live = name === undefined ? undefined : context.find(kind, name, namespace);
  if (!live) return { type: 'create', kind, draft, generate };

  const adopts = !hasWantedOwner(draft, live);
  if (adopts && !isOrphanOf(resource, draft, live))
    return keep.shared ? NOTHING : { type: 'refuse', holder: live };
  if (isTerminating(live)) return WAIT;
  // An orphan also gets the labels by which our watches see it.
  if (adopts)
    return patch(kind, live, { metadata: { ownerReferences, labels } }, { atVersion: true, adopts });
  const isMissed =
    declared(controller, kind).some(({ watch }) => watch) && !isWatched(controller, kind, live);
  const fix = correction(keep, draft, live, isMissed);
  return fix ? patch(kind, live, fix) : NOTHING;
}

export function resolveAction(action: Action, context: ResolveContext): Resolution {
  assertInScope(action, context.resource);
  if (action.type === 'keep') return resolveKeep(action, context);
  if (action.type === 'call') return action;
  const live = context.refresh(action.target);
  if (!live) return NOTHING;
  if (action.type === 'delete' && action.force)
    return live.metadata.deletionGracePeriodSeconds === 0 ? NOTHING : action;
  if (action.type !== 'patch') return isTerminating(live) ? NOTHING : action;
  if (!changes(action.patch, live)) return NOTHING;
  // The resource's own version moves with the plan's commit, which the plan already allows for.
  const { uid, resourceVersion } = action.target.metadata;
  const isStale = uid !== context.resource.metadata.uid && live.metadata.resourceVersion !== resourceVersion;
  return action.atVersion && isStale ? WAIT : { ...action, target: live };
}
