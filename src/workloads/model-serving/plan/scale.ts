// Brings the number of groups, and of instances in each, to the spec's. What is leaving keeps its place in the count
// until nothing of it is left, so a scale-up never holds more GPUs than the spec asks for.
import { deletionCost, freeIndexes, sortedBy } from '../../../common/replicas.ts';
import { isPaused } from '../../../common/rollout/settings.ts';
import { MAX_PODS_PER_WORKLOAD } from '../../../common/validation.ts';
import {
  type Budget,
  byOrdinal,
  type Group,
  groupBudget,
  type Instance,
  instancesOf,
  isDeleting,
  isGroupReady,
  isInstanceReady,
  isOutdated,
  isStaying,
  newGroup,
  newInstance,
  newInstances,
  podsOf,
  roleBudget,
  rollsByRole,
} from '../groups.ts';
import type { Validated } from '../observe.ts';
import { type Revision, roleIn, type RoleVersion } from '../revisions.ts';
import { podCount } from '../validate.ts';

const costOf = (unit: Group | Instance) => podsOf(unit).reduce((sum, pod) => sum + deletionCost(pod), 0);

const ordinalsOf = (units: readonly (Group | Instance)[]) => units.map(({ ordinal }) => ordinal);

/** `units` are in order of ordinal. Among equally ready ones, `last` is the ordinal to remove last. */
function markSurplus<T extends Group | Instance>(
  units: readonly T[],
  budget: Budget,
  isReady: (unit: T) => boolean,
  last?: number,
): void {
  const surplus = units.filter(isStaying).length - budget.wanted;
  if (surplus <= 0) return;
  const ranked = sortedBy(units, (unit, position) => [
    position < budget.partition,
    isReady(unit),
    unit.ordinal === last,
    costOf(unit),
    -unit.ordinal,
  ]);
  for (const unit of ranked.filter(isStaying).slice(0, surplus)) unit.state = 'leaving';
}

/** A group or instance below the partition, and a group added during a pause, is created from the revision that the rollout started from. */
function revisionBelowPartition({ serving, spec, revisions, update }: Validated): Revision {
  const current = revisions.get(serving.status?.currentRevision);
  if (!current || current.hash === update.hash) return update;
  // Its size was checked against the number of groups of its own time.
  return podCount(spec.replicas, current.roles) > MAX_PODS_PER_WORKLOAD ? update : current;
}

const isEmpty = ({ pods, service }: Instance) => pods.size === 0 && !service;

function scaleRole(group: Group, version: RoleVersion, observed: Validated): void {
  const budget = roleBudget(observed.spec, version.name);
  const instances = instancesOf(group, version.name);
  // The scale subresource's selector finds a group by this instance.
  markSurplus(instances, budget, isInstanceReady, version === observed.update.roles[0] ? 0 : undefined);

  const free = freeIndexes(ordinalsOf(instances));
  for (let count = instances.length; count < budget.wanted; count++) {
    const ordinal = free.next().value;
    const revision = ordinal < budget.partition ? revisionBelowPartition(observed) : observed.update;
    const older = roleIn(revision, version.name);
    const { name } = older ? revision : observed.update;
    group.instances.push(newInstance(version.name, ordinal, name, older ?? version));
  }
  // An instance that is wanted again while it leaves comes back, and until then its group is not ready.
  const returning = budget.wanted - instancesOf(group, version.name).filter(isStaying).length;
  for (const instance of instances.filter((one) => !isStaying(one)).slice(0, Math.max(returning, 0)))
    Object.assign(instance, { state: 'rebuilding', revision: observed.update.name, version });
}

/** A group that keeps its own counts must still have every role of its revision, as one taken over may not. */
function addMissingRoles(group: Group, { revisions }: Validated): void {
  const revision = revisions.get(group.revision);
  const missing = revision?.roles.filter(({ name }) => !group.instances.some(({ role }) => role === name));
  if (revision && missing)
    group.instances.push(...missing.flatMap((version) => newInstances(revision, version)));
}

/** Outdated groups are about to be replaced, and resizing them all at once would make them all unready. */
export function scaleRoles(observed: Validated, takenOver: ReadonlySet<Group>): void {
  const { spec, update } = observed;
  const { partition } = groupBudget(spec);
  for (const [position, group] of observed.groups.entries()) {
    if (isDeleting(group)) continue;
    const rollsInPlace = rollsByRole(spec) && !(isPaused(observed.serving) && isOutdated(group, observed));
    if (rollsInPlace || (position >= partition && !isOutdated(group, observed))) {
      group.revision = update.name;
      for (const instance of group.instances) if (!roleIn(update, instance.role)) instance.state = 'leaving';
      for (const version of update.roles) scaleRole(group, version, observed);
    } else if (takenOver.has(group)) {
      addMissingRoles(group, observed);
    }
  }
}

/** Ends each deletion of which nothing is left: what was leaving is forgotten, and the rest starts to form again. */
function finishDeletions(group: Group, { spec }: Validated): void {
  group.instances = group.instances.filter((instance) => isStaying(instance) || !isEmpty(instance));
  const rebuilt = group.instances.filter((instance) => instance.state === 'rebuilding' && isEmpty(instance));
  for (const instance of rebuilt) instance.state = 'forming';
  for (const role of new Set(rebuilt.map(({ role }) => role))) {
    // Under a partition, a lower ordinal would take a protected instance's place.
    if (roleBudget(spec, role).partition > 0) continue;
    const moving = new Set(rebuilt.filter((instance) => instance.role === role).sort(byOrdinal));
    const free = freeIndexes(ordinalsOf(instancesOf(group, role).filter((one) => !moving.has(one))));
    for (const instance of moving) instance.ordinal = free.next().value;
  }
}

function addGroups(observed: Validated, count: number, from: number): void {
  const { partition } = groupBudget(observed.spec);
  const free = freeIndexes(ordinalsOf(observed.groups), from);
  for (let added = 0; added < count; added++) {
    const ordinal = free.next().value;
    const isProtected = ordinal < partition || isPaused(observed.serving);
    const revision = isProtected ? revisionBelowPartition(observed) : observed.update;
    const instances = revision.roles.flatMap((version) => newInstances(revision, version));
    observed.groups.push(newGroup(ordinal, revision.name, instances));
  }
}

export function scaleGroups(observed: Validated): void {
  const budget = groupBudget(observed.spec);
  const before = observed.groups;
  const isCleared = (group: Group) => !group.hasGangObject && group.instances.every(isEmpty);
  observed.groups = before.filter((group) => isStaying(group) || !isCleared(group));
  for (const group of observed.groups) {
    if (group.state === 'rebuilding' && isCleared(group)) {
      group.state = 'active';
      for (const instance of group.instances.filter(isStaying)) instance.state = 'rebuilding';
    }
    if (!isDeleting(group)) finishDeletions(group, observed);
  }
  markSurplus(observed.groups, budget, isGroupReady);

  // A replacement below a protected group would push that one out of the partition, and so have it replaced too.
  const lastProtected = before
    .slice(0, budget.partition)
    .findLast((group) => isStaying(group) && isOutdated(group, observed));
  const replacements = Math.min(before.length, budget.wanted) - observed.groups.length;
  const from = lastProtected && lastProtected.ordinal >= budget.partition ? lastProtected.ordinal : 0;
  addGroups(observed, replacements, from);
  addGroups(observed, budget.wanted - observed.groups.length, 0);
  observed.groups.sort(byOrdinal);
}
