import {
  type Condition,
  findCondition,
  isTrue,
  withCondition,
  withoutCondition,
} from '../../api/conditions.ts';
import { compareText } from '../../api/objects.ts';
import { parseSpec } from '../../api/schema.ts';
import { type Cause, listSome } from '../../plan/cause.ts';
import type { Summary } from '../../plan/controller.ts';
import { type Fleet, type Group, isDoomed, isGroupReady, isStaying, outdatedRevision } from './groups.ts';
import { groupName, scaleSelector } from './labels.ts';
import { groupPace } from './pace.ts';
import { type ModelServing, specSchema, type Status } from './schema.ts';
import { podCount } from './validate.ts';

const SELECTOR_INCOMPLETE = 'SelectorIncomplete';
export const ROLLOUT_HELD = 'RolloutHeld';

const REASONS = {
  Available: 'AllGroupsReady',
  Progressing: 'GroupProgressing',
  UpdateInProgress: 'GroupsUpdating',
};

const orOmitted = (count: number) => count || undefined;

/** Kthena's conditions name no generation. */
export function isOurStatus(status: Status | undefined): boolean {
  return status?.conditions?.some(({ observedGeneration }) => observedGeneration !== undefined) ?? false;
}

export function nameGroups(serving: ModelServing, groups: readonly Group[]): string {
  return listSome(groups.map((group) => groupName(serving, group)));
}

/** Exactly one of the three is true. The others, once they exist, are false for the same reason. */
function readinessConditions(
  serving: ModelServing,
  groups: readonly Group[],
  isUpdating: boolean,
  now: number,
): Condition[] {
  const unready = groups.filter((group) => !isGroupReady(group));
  const holding = unready.length === 0 ? 'Available' : isUpdating ? 'UpdateInProgress' : 'Progressing';
  const message =
    unready.length === 0 ? 'all groups are ready' : `not ready: ${nameGroups(serving, unready)}`;
  const shared = { reason: REASONS[holding], message, observedGeneration: serving.metadata.generation };
  const before = serving.status?.conditions ?? [];
  return Object.keys(REASONS)
    .filter((type) => type === holding || findCondition(before, type))
    .reduce((all, type) => withCondition(all, { ...shared, type, status: type === holding }, now), before);
}

/** What can be said whatever the spec is. */
export function observedStatus(
  serving: ModelServing,
  groups: readonly Group[],
  now: number,
  isUpdating = false,
): Status {
  return {
    ...serving.status,
    observedGeneration: serving.metadata.generation,
    replicas: orOmitted(groups.length),
    availableReplicas: orOmitted(groups.filter(isGroupReady).length),
    conditions: readinessConditions(serving, groups, isUpdating, now),
  };
}

function currentRevision(fleet: Fleet): string {
  const counts = new Map<string, number>();
  for (const group of fleet.groups) {
    const revision = outdatedRevision(group, fleet);
    if (revision) counts.set(revision, (counts.get(revision) ?? 0) + 1);
  }
  const earlier = fleet.serving.status?.currentRevision;
  if (earlier && counts.has(earlier)) return earlier;
  const [commonest] = [...counts].sort(([a, m], [b, n]) => n - m || compareText(a, b));
  return commonest?.[0] ?? fleet.update.name;
}

/** An autoscaler that averages over the selector's pods goes wrong, and cannot tell, when it misses a group. */
function withSelectorCondition(
  conditions: Condition[] | undefined,
  { serving, groups }: Fleet,
  role: string,
  now: number,
): Condition[] {
  const isSelected = ({ instances }: Group) =>
    instances.some((one) => one.role === role && one.ordinal === 0 && isStaying(one));
  const missed = groups.filter((group) => isStaying(group) && !isSelected(group));
  if (missed.length === 0) return withoutCondition(conditions, SELECTOR_INCOMPLETE);
  const message = `status.labelSelector misses groups that have no instance ${role}-0: ${nameGroups(serving, missed)}`;
  const { generation: observedGeneration } = serving.metadata;
  return withCondition(
    conditions,
    { type: SELECTOR_INCOMPLETE, status: true, reason: 'FirstInstanceMissing', message, observedGeneration },
    now,
  );
}

/** `hold` is why the rollout waits for an edit, if it does. */
export function statusOf(fleet: Fleet, hold: Cause | undefined, now: number): Status {
  const { serving, spec, groups, update } = fleet;
  const isOutdated = (group: Group) => outdatedRevision(group, fleet) !== undefined;
  const outdated = groups.filter(isOutdated).length;
  const updated = groups.filter((group) => !isDoomed(group) && !isOutdated(group)).length;
  const { partition } = groupPace(spec);
  const status = observedStatus(serving, groups, now, outdated > partition);
  const isOver = partition === 0 && updated === groups.length && groups.every(isGroupReady);
  const role = update.roles[0]?.name ?? '';
  const conditions = hold
    ? withCondition(
        status.conditions,
        {
          type: ROLLOUT_HELD,
          status: true,
          reason: hold.reason,
          message: hold.message,
          observedGeneration: serving.metadata.generation,
        },
        now,
      )
    : withoutCondition(status.conditions, ROLLOUT_HELD);
  return {
    ...status,
    updatedReplicas: orOmitted(updated),
    currentReplicas: orOmitted(isOver ? updated : outdated),
    currentRevision: currentRevision(fleet),
    updateRevision: update.name,
    labelSelector: scaleSelector(serving, role),
    conditions: withSelectorCondition(conditions, fleet, role, now),
  };
}

export function summarize({ spec: stored, status = {} }: ModelServing): Summary {
  const { spec } = parseSpec(specSchema, stored);
  const { conditions, currentRevision, updateRevision, updatedReplicas = 0, replicas = 0 } = status;
  const isRolling = updateRevision !== undefined && currentRevision !== updateRevision;
  return {
    state: Object.keys(REASONS).find((type) => isTrue(conditions, type)) ?? 'Pending',
    wantedPods: spec && podCount(spec.replicas, spec.template.roles),
    rollout: isRolling ? `${updatedReplicas}/${spec?.replicas ?? replicas} groups` : undefined,
    cause: isTrue(conditions, 'Available') ? findCondition(conditions, ROLLOUT_HELD) : undefined,
  };
}
