import { findCondition, isTrue, setConditions, whileTrue } from '../../api/conditions.ts';
import { compareText } from '../../api/objects.ts';
import { parseSpec } from '../../api/schema.ts';
import type { Cause } from '../../plan/cause.ts';
import { type Event, normalEvent, type Summary } from '../../plan/controller.ts';
import { type ModelServing, specSchema, type Status } from './api.ts';
import {
  type Group,
  groupBudget,
  type Instance,
  isDeleting,
  isGroupReady,
  isInstanceReady,
  isOutdated,
  isStaying,
  outdatedRevision,
} from './groups.ts';
import { groupName, instanceName, nameGroups, scaleSelector } from './names.ts';
import type { Observed, Validated } from './observe.ts';
import { podCount } from './validate.ts';

export const ROLLOUT_HELD = 'RolloutHeld';

const REASONS = {
  Available: 'AllGroupsReady',
  Progressing: 'GroupProgressing',
  UpdateInProgress: 'GroupsUpdating',
};

/** Enough to follow any one group, without an Event for each of a thousand. */
const MAX_EVENTS_PER_PASS = 50;

const orOmitted = (count: number) => count || undefined;

/** Whether Muster wrote it: Kthena's conditions have no `observedGeneration`. */
export function isOurStatus(status: Status | undefined): boolean {
  return status?.conditions?.some(({ observedGeneration }) => observedGeneration !== undefined) ?? false;
}

/** The part that needs no valid spec. Exactly one of the three conditions is true; the others, once they exist, are false. */
export function observedStatus({ serving, groups, seen }: Observed, isUpdating = false): Status {
  const { status, metadata } = serving;
  const unready = groups.filter((group) => !isGroupReady(group));
  const holding = unready.length === 0 ? 'Available' : isUpdating ? 'UpdateInProgress' : 'Progressing';
  const message =
    unready.length === 0 ? 'all groups are ready' : `not ready: ${nameGroups(serving, unready)}`;
  const updates = Object.keys(REASONS)
    .filter((type) => type === holding || findCondition(status?.conditions, type))
    .map((type) => [type, { status: type === holding, reason: REASONS[holding], message }] as const);
  return {
    ...status,
    observedGeneration: metadata.generation,
    replicas: orOmitted(groups.length),
    availableReplicas: orOmitted(groups.length - unready.length),
    conditions: setConditions(status?.conditions, Object.fromEntries(updates), seen.now, metadata.generation),
  };
}

function currentRevision(observed: Validated): string {
  const counts = new Map<string, number>();
  for (const group of observed.groups) {
    const revision = outdatedRevision(group, observed);
    if (revision) counts.set(revision, (counts.get(revision) ?? 0) + 1);
  }
  const earlier = observed.serving.status?.currentRevision;
  if (earlier && counts.has(earlier)) return earlier;
  const [commonest] = [...counts].sort(([a, m], [b, n]) => n - m || compareText(a, b));
  return commonest?.[0] ?? observed.update.name;
}

/** An autoscaler that averages over the selector's pods is wrong, and cannot know, if the selector misses a group. */
function whySelectorIsIncomplete({ serving, groups }: Validated, role: string) {
  const isSelected = ({ instances }: Group) =>
    instances.some((one) => one.role === role && one.ordinal === 0 && isStaying(one));
  const missed = groups.filter((group) => isStaying(group) && !isSelected(group));
  const message = `status.labelSelector misses groups that have no instance ${role}-0: ${nameGroups(serving, missed)}`;
  return missed.length > 0 && { reason: 'FirstInstanceMissing', message };
}

/** `hold` is why the rollout waits for an edit, if it does. */
export function statusOf(observed: Validated, hold: Cause | undefined): Status {
  const { serving, spec, groups, update, seen } = observed;
  const outdated = groups.filter((group) => isOutdated(group, observed)).length;
  const updated = groups.filter((group) => !isDeleting(group) && !isOutdated(group, observed)).length;
  const { partition } = groupBudget(spec);
  const status = observedStatus(observed, outdated > partition);
  const isOver = partition === 0 && updated === groups.length && groups.every(isGroupReady);
  const role = update.roles[0]?.name ?? '';
  const updates = {
    [ROLLOUT_HELD]: whileTrue(hold),
    SelectorIncomplete: whileTrue(whySelectorIsIncomplete(observed, role)),
  };
  return {
    ...status,
    updatedReplicas: orOmitted(updated),
    currentReplicas: orOmitted(isOver ? updated : outdated),
    currentRevision: currentRevision(observed),
    updateRevision: update.name,
    labelSelector: scaleSelector(serving, role),
    conditions: setConditions(status.conditions, updates, seen.now, serving.metadata.generation),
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

type Phase = 'Creating' | 'Running' | 'Deleting';

/** The phase of the last Event for each instance. */
export type Phases = ReadonlyMap<string, Phase>;

function phaseOf(group: Group, instance: Instance, last: Phase | undefined): Phase {
  if (isDeleting(group) || isDeleting(instance)) return 'Deleting';
  if (isInstanceReady(instance)) return 'Running';
  return instance.state === 'whole' && last === 'Running' ? last : 'Creating';
}

/** After a restart nothing is remembered, so only what this pass itself begins gets an Event. */
export function instanceEvents({ serving, groups }: Validated, before: Phases | undefined) {
  const phases = new Map<string, Phase>();
  const events: Event[] = [];
  for (const group of groups) {
    for (const instance of group.instances) {
      const subject = `${instance.role}/${instanceName(instance)} in ServingGroup ${groupName(serving, group)}`;
      const last = before?.get(subject);
      const phase = phaseOf(group, instance, last);
      phases.set(subject, phase);
      const isNew = last ? phase !== last : phase === 'Deleting' || instance.pods.size === 0;
      if (isNew && events.length < MAX_EVENTS_PER_PASS)
        events.push(normalEvent(`Role${phase}`, `Role ${subject} is now ${phase}`));
    }
  }
  return { events, phases };
}
