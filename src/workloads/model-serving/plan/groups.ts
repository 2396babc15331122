// Decides which groups and instances there should be, and which are deleted to be made again.
import type { Pod } from '../../../api/objects.ts';
import { nextToReplace, type RolloutTarget } from '../../../common/replicas.ts';
import { isPaused } from '../../../common/rollout/settings.ts';
import type { GroupState } from '../group-state.ts';
import {
  activeInstances,
  type Budget,
  type Group,
  groupBudget,
  hasAllPods,
  type Instance,
  instancesOf,
  isDeleting,
  isGroupReady,
  isInstanceOutdated,
  isInstanceReady,
  isOutdated,
  isStaying,
  podsOf,
  roleBudget,
  rollsByRole,
} from '../groups.ts';
import type { Validated } from '../observe.ts';
import { roleIn } from '../revisions.ts';
import { scaleGroups, scaleRoles } from './scale.ts';

const DEFAULT_SCHEDULER = 'default-scheduler';

/** The highest ordinals go first, and none below the partition. */
function pick<T extends Group | Instance>(
  units: T[],
  budget: Budget,
  judge: (unit: T) => RolloutTarget,
): T[] {
  const kept = new Set(units.slice(0, budget.partition));
  const targetOf = (unit: T) => ({ ...judge(unit), held: kept.has(unit) || !isStaying(unit) });
  return nextToReplace(units.toReversed(), budget, targetOf);
}

/** Marks as many outdated groups, or instances, for deletion as the budget allows. */
function roll(observed: Validated): void {
  const { spec, groups, update } = observed;

  if (!rollsByRole(spec)) {
    const judge = (group: Group) => ({
      outdated: isOutdated(group, observed),
      available: isGroupReady(group),
    });
    for (const group of pick(groups, groupBudget(spec), judge)) group.state = 'leaving';
    return;
  }
  const judge = (one: Instance) => ({
    outdated: isInstanceOutdated(one, update),
    available: isInstanceReady(one),
  });
  for (const group of groups.filter((each) => !isDeleting(each))) {
    for (const version of update.roles) {
      for (const instance of pick(instancesOf(group, version.name), roleBudget(spec, version.name), judge))
        Object.assign(instance, { state: 'rebuilding', revision: update.name, version });
    }
  }
}

/** No copy of its revision is left, so the newest is all that it can be made from. */
function replaceWithUpdate(group: Group, instance: Instance, { spec, update }: Validated): void {
  const version = roleIn(update, instance.role);
  if (rollsByRole(spec)) Object.assign(instance, { state: 'rebuilding', revision: update.name, version });
  else group.state = 'leaving';
}

/**
 * Applies the recovery policy wherever a pod has been lost. What is rebuilt keeps its revision: only the rollout,
 * within its budget, moves anything to a new one, so failures cannot spread a bad template.
 */
function recover(observed: Validated): void {
  const { recoveryPolicy } = observed.spec;
  for (const group of observed.groups) {
    for (const instance of activeInstances(group).filter((one) => !hasAllPods(one))) {
      if (!instance.version) replaceWithUpdate(group, instance, observed);
      else if (instance.state !== 'whole' || group.state !== 'active') continue;
      else if (recoveryPolicy === 'RoleRecreate') instance.state = 'rebuilding';
      else if (recoveryPolicy === 'ServingGroupRecreate') group.state = 'rebuilding';
    }
  }
}

/** After a change of scheduler, a pod that waits for the former one might wait for ever. */
function rebuildUnscheduled({ groups, stored, spec: { schedulerName } }: Validated): void {
  const former = stored.scheduler;
  if (former === schedulerName) return;
  // If the former one is not stored, the pods show it.
  const isFormer = (name = DEFAULT_SCHEDULER) =>
    former !== undefined || name !== (schedulerName || DEFAULT_SCHEDULER);
  const waitsForFormer = ({ spec, status }: Pod) =>
    isFormer(spec.schedulerName) && !spec.nodeName && (status?.phase ?? 'Pending') === 'Pending';
  for (const instance of groups.flatMap(activeInstances))
    if (podsOf(instance).some(waitsForFormer)) instance.state = 'rebuilding';
}

function deletingUpTo({ groups, stored }: Validated): string | undefined {
  const units = groups.flatMap<Group | Instance>((group) =>
    isDeleting(group) ? [group] : group.instances.filter(isDeleting),
  );
  const times = units.flatMap(podsOf).map(({ metadata }) => metadata.creationTimestamp);
  return units.length > 0 ? [stored.deletingUpTo ?? '', ...times].sort().at(-1) : undefined;
}

/** Changes `observed.groups`, and returns the state to store before any pod is touched. */
export function planGroups(observed: Validated, isHeld: boolean): GroupState {
  const listed = new Set(observed.stored.groups);
  const takenOver = new Set(observed.groups.filter((group) => !listed.has(group)));
  scaleGroups(observed);
  scaleRoles(observed, takenOver);
  rebuildUnscheduled(observed);
  if (!isHeld && !isPaused(observed.serving)) roll(observed);
  recover(observed);
  const { groups, serving, spec } = observed;
  const heldAt = isHeld ? serving.metadata.generation : undefined;
  return { groups, scheduler: spec.schedulerName, deletingUpTo: deletingUpTo(observed), heldAt };
}
