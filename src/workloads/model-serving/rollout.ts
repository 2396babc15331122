import { nextToReplace } from '../../common/replicas.ts';
import {
  type Fleet,
  type Group,
  type Instance,
  instancesOf,
  isDoomed,
  isGroupReady,
  isInstanceOutdated,
  isInstanceReady,
  isStaying,
  outdatedRevision,
} from './groups.ts';
import { groupPace, type Pace, rolePace, rollsByRole } from './pace.ts';

/** `units` are in order of ordinal, and are replaced from the highest. */
function pick<T extends Group | Instance>(
  units: readonly T[],
  pace: Pace,
  judge: (unit: T) => { outdated: boolean; available: boolean },
): T[] {
  const targets = units.map((unit, position) => ({
    unit,
    ...judge(unit),
    held: position < pace.partition || !isStaying(unit),
  }));
  return nextToReplace(targets.reverse(), pace).map(({ unit }) => unit);
}

function rollGroups(fleet: Fleet): void {
  const next = pick(fleet.groups, groupPace(fleet.spec), (group) => ({
    outdated: outdatedRevision(group, fleet) !== undefined,
    available: isGroupReady(group),
  }));
  for (const group of next) group.state = 'leaving';
}

function rollRoles(group: Group, { spec, update }: Fleet): void {
  for (const version of update.roles) {
    const next = pick(instancesOf(group, version.name), rolePace(spec, version.name), (instance) => ({
      outdated: isInstanceOutdated(instance, update),
      available: isInstanceReady(instance),
    }));
    for (const instance of next)
      Object.assign(instance, { state: 'rebuilding', revision: update.name, version });
  }
}

/** Dooms as many outdated groups, or instances, as the budget allows. */
export function roll(fleet: Fleet): void {
  if (!rollsByRole(fleet.spec)) rollGroups(fleet);
  else for (const group of fleet.groups) if (!isDoomed(group)) rollRoles(group, fleet);
}
