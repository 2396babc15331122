// Finds a ModelServing's children, and matches them to its stored groups. Where the two disagree the pods are right.
import { isTrue } from '../../api/conditions.ts';
import { controllerRevisions, pods, type Service, services } from '../../api/core-kinds.ts';
import type { Kind } from '../../api/kind.ts';
import {
  isOwnedBy,
  isTerminating,
  type KubeObject,
  labelOf,
  oldestFirst,
  type Pod,
} from '../../api/objects.ts';
import { gangKindsOf } from '../../common/gang/placement.ts';
import type { GangScheduler } from '../../common/gang/scheduler.ts';
import { adopt, type Patch } from '../../plan/actions.ts';
import type { Seen } from '../../plan/seen.ts';
import type { ModelServing } from './api.ts';
import { type GroupState, readGroupState } from './group-state.ts';
import {
  byOrdinal,
  type Group,
  hasAllPods,
  type Instance,
  isDeleting,
  isInstanceReady,
  isStaying,
  newGroup,
  newInstance,
  podsOf,
} from './groups.ts';
import { groupOf, instanceName, LABELS, placeOf } from './names.ts';
import { Revisions, roleIn, type StoredRevision } from './revisions.ts';
import { isOurStatus } from './status.ts';
import type { Desired } from './validate.ts';

export interface Children {
  pods: readonly Pod[];
  services: readonly Service[];
  revisions: readonly StoredRevision[];
  gangObjects: readonly { kind: Kind; object: KubeObject }[];
  /** Objects with this ModelServing's label and another owner, such as a deleted one of the same name. By kind and name. */
  leftovers: ReadonlyMap<string, KubeObject>;
}

export interface Observed {
  serving: ModelServing;
  seen: Seen;
  /** Those that `spec.schedulerName` can choose. */
  schedulers: readonly GangScheduler[];
  children: Children;
  revisions: Revisions;
  stored: GroupState;
  /** By ordinal. Planning changes them into the groups that there should be. */
  groups: Group[];
}

export type Validated = Observed & Desired;

const servedGangKinds = (schedulers: readonly GangScheduler[], seen: Seen) =>
  gangKindsOf(schedulers).filter((kind) => seen.serves(kind));

function findChildren(serving: ModelServing, schedulers: readonly GangScheduler[], seen: Seen): Children {
  const leftovers = new Map<string, KubeObject>();
  const owned = <T extends KubeObject>(kind: Kind<T>): T[] =>
    seen.list(kind, { label: LABELS.name, value: serving.metadata.name }).filter((object) => {
      if (isOwnedBy(object, serving.metadata)) return true;
      leftovers.set(`${kind.kind}/${object.metadata.name}`, object);
      return false;
    });
  const isKept = (kind: Kind, object: KubeObject) =>
    schedulers.some((scheduler) => scheduler.kinds.includes(kind) && (scheduler.isKept?.(object) ?? true));
  return {
    pods: owned(pods),
    services: owned(services),
    revisions: owned(controllerRevisions),
    gangObjects: servedGangKinds(schedulers, seen)
      .flatMap((kind) => owned(kind).map((object) => ({ kind, object })))
      .filter(({ kind, object }) => isKept(kind, object)),
    leftovers,
  };
}

/** The label alone is not enough, since a user may put it on a Service or a pod of their own. */
export function orphans(serving: ModelServing, seen: Seen, schedulers: readonly GangScheduler[]): Patch[] {
  const { name } = serving.metadata;
  const adoptIf = (kind: Kind, isNamedByUs: (object: KubeObject) => boolean) =>
    adopt(kind, seen.list(kind, { label: LABELS.name, value: name }).filter(isNamedByUs), serving);
  return [
    ...adoptIf(controllerRevisions, ({ metadata }) => metadata.name.startsWith(`${name}-`)),
    ...[pods, services].flatMap((kind) => adoptIf(kind, (object) => placeOf(serving, object) !== undefined)),
    ...servedGangKinds(schedulers, seen).flatMap((kind) =>
      adoptIf(kind, (object) => groupOf(serving, object) !== undefined),
    ),
  ];
}

const keyOf = (group: number, instance: Pick<Instance, 'role' | 'ordinal'>) =>
  `${group}/${instanceName(instance)}`;

/** Gives each stored group its children, and adds the groups and instances that only pods show. */
function attach(serving: ModelServing, listed: readonly Group[], children: Children): Group[] {
  const { pods, services, gangObjects } = children;
  const groups = new Map(listed.map((group) => [group.ordinal, group]));
  const instances = new Map(
    listed.flatMap((group) =>
      group.instances.map((instance) => [keyOf(group.ordinal, instance), instance] as const),
    ),
  );
  for (const pod of pods) {
    const place = placeOf(serving, pod);
    if (!place) continue;
    const key = keyOf(place.group, place.instance);
    let instance = instances.get(key);
    if (!instance) {
      instance = newInstance(place.instance.role, place.instance.ordinal);
      instances.set(key, instance);
      const group = groups.get(place.group) ?? newGroup(place.group);
      groups.set(place.group, group);
      group.instances.push(instance);
    }
    instance.pods.set(place.index, pod);
  }
  for (const service of services) {
    const place = placeOf(serving, service);
    const instance = place && instances.get(keyOf(place.group, place.instance));
    if (instance && (place.index === 0 || !instance.service)) instance.service = service;
  }
  for (const { object } of gangObjects) {
    const group = groups.get(groupOf(serving, object) ?? -1);
    if (group) group.hasGangObject = true;
  }
  return [...groups.values()].sort(byOrdinal);
}

function resolveInstanceRevision(instance: Instance, revisions: Revisions): void {
  const pods = isDeleting(instance) ? [] : podsOf(instance);
  const revisionOf = (pod: Pod) => labelOf(pod, LABELS.revision) ?? instance.revision;
  const newest = roleIn(revisions.update, instance.role)?.hash;
  const isOld = (pod: Pod) => revisions.roleOf(revisionOf(pod), instance.role, pod)?.hash !== newest;
  // Kthena may have mixed revisions within an instance. One outdated pod is enough to have it rolled.
  const sample = pods.sort(oldestFirst).find(isOld) ?? pods[0];
  if (sample) instance.revision = revisionOf(sample);
  instance.version = revisions.roleOf(instance.revision, instance.role, sample);
  if (instance.state === 'forming' && hasAllPods(instance) && !pods.some(isTerminating))
    instance.state = 'whole';
}

/** After a rollout by role a group's pods name several revisions. It is at the one that accounts for them all. */
function resolveGroupRevision(group: Group, revisions: Revisions): void {
  const instances = group.instances.filter(isStaying);
  const named = [...new Set(instances.map(({ revision }) => revision))].sort();
  const fits = (name: string) =>
    instances.every(
      ({ role, version }) => version && roleIn(revisions.get(name), role)?.hash === version.hash,
    );
  const isListed = group.revision !== '';
  const candidates = [
    ...(isListed ? [group.revision] : []),
    ...named.filter((name) => revisions.isUpdate(name)),
    ...named,
  ];
  group.revision = candidates.find(fits) ?? candidates[0] ?? '';
}

/**
 * Whether a stored deletion is called off. One that has not begun is decided again, since other groups may have failed
 * and used up the budget. One with a newer pod is over.
 */
function isDeletionCancelled(unit: Group | Instance, stored: GroupState, revisions: Revisions): boolean {
  if (!isDeleting(unit)) return false;
  const isIntact = (instance: Instance) => {
    const unmarked: Instance = { ...instance, state: 'whole' };
    resolveInstanceRevision(unmarked, revisions);
    return isInstanceReady(unmarked);
  };
  const instances = 'pods' in unit ? [unit] : unit.instances.filter(isStaying);
  if (instances.length > 0 && instances.every(isIntact)) return true;
  return podsOf(unit).some(({ metadata }) => metadata.creationTimestamp > (stored.deletingUpTo ?? ''));
}

export function observe(serving: ModelServing, seen: Seen, schedulers: readonly GangScheduler[]): Observed {
  const children = findChildren(serving, schedulers, seen);
  const revisions = new Revisions(serving, children.revisions, children.pods);
  const stored = readGroupState(serving);
  const groups = attach(serving, stored.groups, children);
  // Without stored state, the status and the deletions under way show whether a missing pod was lost or is yet to be made.
  const isStateLost = stored.groups.length === 0 && isOurStatus(serving.status);
  const wasAvailable = isTrue(serving.status?.conditions, 'Available');
  for (const group of groups) {
    for (const instance of group.instances) {
      if (isStateLost && (wasAvailable || podsOf(instance).some(isTerminating))) instance.state = 'whole';
      if (isDeletionCancelled(instance, stored, revisions)) instance.state = 'forming';
      resolveInstanceRevision(instance, revisions);
    }
    if (isDeletionCancelled(group, stored, revisions)) group.state = 'active';
    resolveGroupRevision(group, revisions);
  }
  return { serving, seen, schedulers, children, revisions, stored, groups };
}
