// Brings the number of groups, and of instances in each, to the spec's. What is leaving keeps its place in the count
// until nothing of it is left, so a scale-up never holds more GPUs than the spec asks for.
import { annotationOf } from '../../api/objects.ts';
import { MAX_PODS_PER_WORKLOAD } from '../../common/validation.ts';
import {
  byOrdinal,
  type Fleet,
  freeOrdinals,
  type Group,
  type Instance,
  instancesOf,
  isDoomed,
  isGroupReady,
  isInstanceReady,
  isStaying,
  newGroup,
  newInstance,
  newInstances,
  outdatedRevision,
  podsOf,
} from './groups.ts';
import { groupPace, type Pace, rolePace, rollsByRole } from './pace.ts';
import { type Revision, roleIn, type RoleVersion } from './revisions.ts';
import { podCount } from './validate.ts';

const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';

function deletionCost(unit: Group | Instance): number {
  const costs = podsOf(unit).map((pod) => annotationOf(pod, DELETION_COST) ?? '');
  return costs.reduce((sum, cost) => sum + (/^[-+]?\d{1,10}$/.test(cost) ? Number(cost) : 0), 0);
}

/** `units` are in order of ordinal. `anchor` is the ordinal that goes last among equally ready ones. */
function shed<T extends Group | Instance>(
  units: readonly T[],
  pace: Pace,
  isReady: (unit: T) => boolean,
  anchor?: number,
): void {
  const surplus = units.filter(isStaying).length - pace.wanted;
  if (surplus <= 0) return;
  const ranked = units
    .map((unit, position) => ({
      unit,
      isProtected: Number(position < pace.partition),
      isReady: Number(isReady(unit)),
      isAnchor: Number(unit.ordinal === anchor),
      cost: deletionCost(unit),
    }))
    .filter(({ unit }) => isStaying(unit))
    .sort(
      (a, b) =>
        a.isProtected - b.isProtected ||
        a.isReady - b.isReady ||
        a.isAnchor - b.isAnchor ||
        a.cost - b.cost ||
        byOrdinal(b.unit, a.unit),
    );
  for (const { unit } of ranked.slice(0, surplus)) unit.state = 'leaving';
}

/** What is made below a partition is made from the revision that the rollout started from. */
function revisionBelowPartition({ serving, spec, revisions, update }: Fleet): Revision {
  const current = revisions.get(serving.status?.currentRevision);
  if (!current || current.meaning === update.meaning) return update;
  // Its size was checked against the number of groups of its own time.
  return podCount(spec.replicas, current.roles) > MAX_PODS_PER_WORKLOAD ? update : current;
}

const isEmpty = ({ pods, service }: Instance) => pods.size === 0 && !service;

function scaleRole(group: Group, version: RoleVersion, fleet: Fleet): void {
  const pace = rolePace(fleet.spec, version.name);
  const instances = instancesOf(group, version.name);
  // The scale subresource's selector finds a group by this instance.
  shed(instances, pace, isInstanceReady, version === fleet.update.roles[0] ? 0 : undefined);

  const free = freeOrdinals(instances);
  for (let count = instances.length; count < pace.wanted; count++) {
    const ordinal = free.next().value;
    const revision = ordinal < pace.partition ? revisionBelowPartition(fleet) : fleet.update;
    const older = roleIn(revision, version.name);
    group.instances.push(
      older ? newInstance(revision.name, older, ordinal) : newInstance(fleet.update.name, version, ordinal),
    );
  }
  // An instance that is wanted again while it leaves comes back, and until then its group is not ready.
  const returning = pace.wanted - instancesOf(group, version.name).filter(isStaying).length;
  for (const instance of instances.filter((one) => !isStaying(one)).slice(0, Math.max(returning, 0)))
    Object.assign(instance, { state: 'rebuilding', revision: fleet.update.name, version });
}

/** A group that keeps its own counts must still have every role of its revision, as one taken over may not. */
function addMissingRoles(group: Group, { revisions }: Fleet): void {
  const revision = revisions.get(group.revision);
  const missing = revision?.roles.filter(({ name }) => !group.instances.some(({ role }) => role === name));
  if (revision && missing)
    group.instances.push(...missing.flatMap((version) => newInstances(revision, version)));
}

/** Outdated groups are about to be replaced, and resizing them all at once would make them all unready. */
export function scaleRoles(fleet: Fleet, adopted: ReadonlySet<Group>): void {
  const { spec, update } = fleet;
  const { partition } = groupPace(spec);
  for (const [position, group] of fleet.groups.entries()) {
    if (isDoomed(group)) continue;
    if (rollsByRole(spec) || (position >= partition && outdatedRevision(group, fleet) === undefined)) {
      group.revision = update.name;
      for (const instance of group.instances) if (!roleIn(update, instance.role)) instance.state = 'leaving';
      for (const version of update.roles) scaleRole(group, version, fleet);
    } else if (adopted.has(group)) {
      addMissingRoles(group, fleet);
    }
  }
}

/** Ends each deletion of which nothing is left: what was leaving is forgotten, and the rest starts to form again. */
function reapInstances(group: Group, { spec }: Fleet): void {
  group.instances = group.instances.filter((instance) => isStaying(instance) || !isEmpty(instance));
  const rebuilt = group.instances.filter((instance) => instance.state === 'rebuilding' && isEmpty(instance));
  for (const instance of rebuilt) instance.state = 'forming';
  for (const role of new Set(rebuilt.map(({ role }) => role))) {
    // Under a partition, a lower ordinal would take a protected instance's place.
    if (rolePace(spec, role).partition > 0) continue;
    const moving = new Set(rebuilt.filter((instance) => instance.role === role).sort(byOrdinal));
    const free = freeOrdinals(instancesOf(group, role).filter((instance) => !moving.has(instance)));
    for (const instance of moving) instance.ordinal = free.next().value;
  }
}

function addGroups(fleet: Fleet, count: number, from: number): void {
  const { partition } = groupPace(fleet.spec);
  const free = freeOrdinals(fleet.groups, from);
  for (let added = 0; added < count; added++) {
    const ordinal = free.next().value;
    const revision = ordinal < partition ? revisionBelowPartition(fleet) : fleet.update;
    const instances = revision.roles.flatMap((version) => newInstances(revision, version));
    fleet.groups.push(newGroup(ordinal, revision.name, instances));
  }
}

export function scaleGroups(fleet: Fleet): void {
  const pace = groupPace(fleet.spec);
  const before = fleet.groups;
  const isCleared = (group: Group) => !group.hasGangObject && group.instances.every(isEmpty);
  fleet.groups = before.filter((group) => isStaying(group) || !isCleared(group));
  for (const group of fleet.groups) {
    if (group.state === 'rebuilding' && isCleared(group)) {
      group.state = 'active';
      for (const instance of group.instances.filter(isStaying)) instance.state = 'rebuilding';
    }
    if (!isDoomed(group)) reapInstances(group, fleet);
  }
  shed(fleet.groups, pace, isGroupReady);

  // A replacement below a protected group would push that one out of the partition, and so have it replaced too.
  const lastProtected = before
    .slice(0, pace.partition)
    .findLast((group) => isStaying(group) && outdatedRevision(group, fleet) !== undefined);
  const replacements = Math.min(before.length, pace.wanted) - fleet.groups.length;
  addGroups(
    fleet,
    replacements,
    lastProtected && lastProtected.ordinal >= pace.partition ? lastProtected.ordinal : 0,
  );
  addGroups(fleet, pace.wanted - fleet.groups.length, 0);
  fleet.groups.sort(byOrdinal);
}
