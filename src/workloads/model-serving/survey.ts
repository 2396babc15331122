// Matches what exists to the roster. Where the two disagree the pods are right.
import { isTrue } from '../../api/conditions.ts';
import { isTerminating, labelOf, oldestFirst, type Pod } from '../../api/objects.ts';
import type { Children } from './children.ts';
import {
  byOrdinal,
  emptyInstance,
  type Group,
  hasAllPods,
  type Instance,
  isDoomed,
  isInstanceReady,
  isStaying,
  newGroup,
  podsOf,
} from './groups.ts';
import { groupOf, instanceName, LABELS, placeOf } from './labels.ts';
import { type Revisions, roleIn } from './revisions.ts';
import type { Roster } from './roster.ts';
import type { ModelServing } from './schema.ts';
import { isOurStatus } from './status.ts';

const keyOf = (group: number, instance: Pick<Instance, 'role' | 'ordinal'>) =>
  `${group}/${instanceName(instance)}`;

function attach(
  serving: ModelServing,
  listed: readonly Group[],
  { pods, services, gangObjects }: Children,
): Group[] {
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
      instance = emptyInstance(place.instance.role, place.instance.ordinal);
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

function hasLaterPod(unit: Group | Instance, doomedUpTo = ''): boolean {
  return podsOf(unit).some(({ metadata }) => metadata.creationTimestamp > doomedUpTo);
}

function identifyInstance(instance: Instance, revisions: Revisions): void {
  const pods = isDoomed(instance) ? [] : podsOf(instance);
  const revisionOf = (pod: Pod) => labelOf(pod, LABELS.revision) ?? instance.revision;
  const newest = roleIn(revisions.update, instance.role)?.meaning;
  const isOutdated = (pod: Pod) => revisions.roleOf(revisionOf(pod), instance.role, pod)?.meaning !== newest;
  // Kthena may have mixed revisions within an instance. One outdated pod is enough to have it rolled.
  const witness = pods.sort(oldestFirst).find(isOutdated) ?? pods[0];
  if (witness) instance.revision = revisionOf(witness);
  instance.version = revisions.roleOf(instance.revision, instance.role, witness);
  if (instance.state === 'forming' && hasAllPods(instance) && !pods.some(isTerminating))
    instance.state = 'whole';
}

/** After a rollout by role a group's pods name several revisions. It is at the one that accounts for them all. */
function identifyGroup(group: Group, revisions: Revisions): void {
  const instances = group.instances.filter(isStaying);
  const named = [...new Set(instances.map(({ revision }) => revision))].sort();
  const fits = (name: string) =>
    instances.every(
      ({ role, version }) => version && roleIn(revisions.get(name), role)?.meaning === version.meaning,
    );
  const isListed = group.revision !== '';
  const candidates = [
    ...(isListed ? [group.revision] : []),
    ...named.filter((name) => revisions.isUpdate(name)),
    ...named,
  ];
  group.revision = candidates.find(fits) ?? candidates[0] ?? '';
}

/** Whether it would be ready, were it not doomed. */
function isIntact(instance: Instance, revisions: Revisions): boolean {
  const spared: Instance = { ...instance, state: 'whole' };
  identifyInstance(spared, revisions);
  return isInstanceReady(spared);
}

/** What still serves is judged afresh: since it was doomed, other groups may have failed and used up the budget. */
function isReprieved(unit: Group | Instance, { doomedUpTo }: Roster, revisions: Revisions): boolean {
  if (!isDoomed(unit)) return false;
  const instances = 'pods' in unit ? [unit] : unit.instances.filter(isStaying);
  const isServing = instances.length > 0 && instances.every((instance) => isIntact(instance, revisions));
  return isServing || hasLaterPod(unit, doomedUpTo);
}

export function survey(
  serving: ModelServing,
  roster: Roster,
  children: Children,
  revisions: Revisions,
): Group[] {
  const groups = attach(serving, roster.groups, children);
  // Without its roster, the status and the deletions under way tell a pod that was lost from one yet to be made.
  const isRosterLost = roster.groups.length === 0 && isOurStatus(serving.status);
  const wasAvailable = isTrue(serving.status?.conditions, 'Available');
  for (const group of groups) {
    for (const instance of group.instances) {
      if (isRosterLost && (wasAvailable || podsOf(instance).some(isTerminating))) instance.state = 'whole';
      if (isReprieved(instance, roster, revisions)) instance.state = 'forming';
      identifyInstance(instance, revisions);
    }
    if (isReprieved(group, roster, revisions)) group.state = 'active';
    identifyGroup(group, revisions);
  }
  return groups;
}

/** What the next roster must say for `survey` to keep deleting what is doomed now. */
export function doomedUpTo(groups: readonly Group[], before: string | undefined): string | undefined {
  const doomed = groups.flatMap<Group | Instance>((group) =>
    isDoomed(group) ? [group] : group.instances.filter(isDoomed),
  );
  if (doomed.length === 0) return undefined;
  return doomed
    .flatMap(podsOf)
    .reduce(
      (latest, { metadata }) => (metadata.creationTimestamp > latest ? metadata.creationTimestamp : latest),
      before ?? '',
    );
}
