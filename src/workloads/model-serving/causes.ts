// Why the groups are not all ready and updated: whatever is stuck first, and otherwise what is being waited for.
import { controllerOf, isTerminating, type KubeObject, labelOf, oldestFirst } from '../../api/objects.ts';
import { whyPodsNotReady } from '../../common/pods/diagnosis.ts';
import { isReady } from '../../common/pods/state.ts';
import { whyPaused } from '../../common/rollout/settings.ts';
import { aboutOf, type Cause, mergeWaits, stuck, type Wait, waiting } from '../../plan/cause.ts';
import {
  activeInstances,
  type Group,
  groupBudget,
  instancesOf,
  isDeleting,
  isGroupReady,
  isInstanceOutdated,
  isOutdated,
  podsOf,
  roleBudget,
  rollsByRole,
} from './groups.ts';
import { LABELS, nameGroups } from './names.ts';
import type { Validated } from './observe.ts';
import type { Placements } from './plan/gangs.ts';

export function causeOfLeftover(object: KubeObject): Cause {
  const what = `${object.kind} ${object.metadata.name}`;
  const [about, owner] = [aboutOf(object), controllerOf(object)];
  const isOfEarlier = owner?.kind === 'ModelServing' && owner.name === labelOf(object, LABELS.name);
  if (isTerminating(object) || isOfEarlier)
    return waiting('WaitingForLeftovers', `${what} of an earlier ModelServing is not gone yet`, { about });
  const next = 'Delete it, or rename this ModelServing.';
  return stuck('NameTaken', `${what} exists and does not belong to this ModelServing`, { about, next });
}

export function whyNotReady({ serving, groups, children, seen }: Validated, placements: Placements): Wait {
  const unready = groups.filter((group) => !isGroupReady(group));
  const leaving = children.pods.filter(isTerminating).sort(oldestFirst);
  if (unready.length === 0 && leaving.length === 0) return {};

  const members = unready.map((group) => ({ group, pods: activeInstances(group).flatMap(podsOf) }));
  const starting = members.flatMap(({ pods }) => pods).filter((pod) => !isReady(pod) && !isTerminating(pod));
  const awaited = [...starting.sort(oldestFirst), ...leaving];
  const [leftover] = [...children.leftovers.values()].sort(oldestFirst);
  const { cause, wakeAt } = mergeWaits([
    ...members.map(({ group, pods }) => (pods[0] && placements.get(group)?.wait(pods)) ?? {}),
    whyPodsNotReady(awaited, seen.now),
    { cause: leftover && causeOfLeftover(leftover) },
  ]);
  const details = awaited[0] && { about: aboutOf(awaited[0]) };
  const fallback = unready.every(isDeleting)
    ? waiting('PodsTerminating', 'waiting for deleted pods to go', details)
    : waiting('GroupsStarting', `waiting for the pods of ${nameGroups(serving, unready)}`, details);
  return { cause: cause ?? fallback, wakeAt };
}

export function whyRolloutIsPaused(observed: Validated): Cause | undefined {
  const cause = whyPaused(observed.serving);
  return cause && observed.groups.some((group) => isOutdated(group, observed)) ? cause : undefined;
}

/** Why a rollout has stopped where the spec asks it to. */
export function whyAtPartition(observed: Validated): Cause | undefined {
  const { serving, spec, groups, update } = observed;
  const at = (field: string, partition: number, what: string) => {
    const message = `the rollout waits at partition ${partition}, which keeps ${what} at an earlier revision`;
    return waiting('WaitingAtPartition', message, { next: `Lower spec.${field}.partition to go on.` });
  };
  if (!rollsByRole(spec)) {
    const { partition } = groupBudget(spec);
    const kept = groups.slice(0, partition).filter((group) => isOutdated(group, observed));
    return kept[0] && at('rolloutStrategy.rollingUpdateConfiguration', partition, nameGroups(serving, kept));
  }
  for (const [index, { name }] of update.roles.entries()) {
    const { partition } = roleBudget(spec, name);
    const protectedIn = (group: Group) => instancesOf(group, name).slice(0, partition);
    const kept = groups.filter((group) => protectedIn(group).some((one) => isInstanceOutdated(one, update)));
    const what = `instances of role ${name} in ${nameGroups(serving, kept)}`;
    if (kept.length > 0) return at(`template.roles[${index}]`, partition, what);
  }
  return undefined;
}
