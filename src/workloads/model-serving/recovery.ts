import { type Fleet, type Group, hasAllPods, type Instance, podsOf, standing } from './groups.ts';
import { rollsByRole } from './pace.ts';
import { roleIn } from './revisions.ts';

const DEFAULT_SCHEDULER = 'default-scheduler';

/** No copy of its revision is left, so the newest is all that it can be made from. */
function replaceWithUpdate(group: Group, instance: Instance, { spec, update }: Fleet): void {
  const version = roleIn(update, instance.role);
  if (rollsByRole(spec)) Object.assign(instance, { state: 'rebuilding', revision: update.name, version });
  else group.state = 'leaving';
}

/**
 * Applies the recovery policy wherever a pod has been lost. What is rebuilt keeps its revision: only the rollout,
 * within its budget, moves anything to a new one, so failures cannot spread a bad template.
 */
export function recover(fleet: Fleet): void {
  const { recoveryPolicy } = fleet.spec;
  for (const group of fleet.groups) {
    for (const instance of standing(group).filter((one) => !hasAllPods(one))) {
      if (!instance.version) replaceWithUpdate(group, instance, fleet);
      else if (instance.state !== 'whole' || group.state !== 'active') continue;
      else if (recoveryPolicy === 'RoleRecreate') instance.state = 'rebuilding';
      else if (recoveryPolicy === 'ServingGroupRecreate') group.state = 'rebuilding';
    }
  }
}

/**
 * After a change of scheduler, a pod that still waits for the former one might wait for ever. If the `former` one is
 * not known, the pods tell it.
 */
export function rebuildUnplaced(
  { groups, spec: { schedulerName } }: Fleet,
  former: string | undefined,
): void {
  if (former === schedulerName) return;
  const isFormer = (name = DEFAULT_SCHEDULER) =>
    former !== undefined || name !== (schedulerName || DEFAULT_SCHEDULER);
  for (const instance of groups.flatMap(standing)) {
    const isUnplaced = podsOf(instance).some(
      ({ spec, status }) =>
        isFormer(spec.schedulerName) && !spec.nodeName && (status?.phase ?? 'Pending') === 'Pending',
    );
    if (isUnplaced) instance.state = 'rebuilding';
  }
}
