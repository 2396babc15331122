import { controllerRevisions, pods, services } from '../../api/core-kinds.ts';
import { isTerminating } from '../../api/objects.ts';
import { parseSpec } from '../../api/schema.ts';
import { gangAccess } from '../../common/gang/placement.ts';
import type { GangScheduler } from '../../common/gang/scheduler.ts';
import { earliest } from '../../lib/time.ts';
import { withCause } from '../../plan/cause.ts';
import type { Controller, Plan } from '../../plan/controller.ts';
import type { Seen } from '../../plan/seen.ts';
import { causeOfLeftover, whyAtPartition, whyNotReady } from './causes.ts';
import { type Children, creations, findChildren, gangUpkeep, type Placements, removals } from './children.ts';
import { idleFieldEvents, instanceEvents, type Phases } from './events.ts';
import { cullFailedPods, type Rebuilds } from './failures.ts';
import { followQueue, placeGroup, schedulerNamed } from './gangs.ts';
import { type Fleet, isDoomed, revisionsOf } from './groups.ts';
import { LABELS } from './labels.ts';
import { orphansOf, releaseRevisions } from './orphans.ts';
import { rebuildUnplaced, recover } from './recovery.ts';
import { refuse } from './refusal.ts';
import { Revisions } from './revisions.ts';
import { roll } from './rollout.ts';
import { readRoster, type Roster, ROSTER_ANNOTATION, rosterCommit } from './roster.ts';
import { scaleGroups, scaleRoles } from './scaling.ts';
import { type ModelServing, modelServings, specSchema } from './schema.ts';
import { observedStatus, statusOf, summarize } from './status.ts';
import { doomedUpTo, survey } from './survey.ts';
import { whyRolloutIsHeld } from './takeover.ts';
import { validate } from './validate.ts';

interface Notes {
  rebuilds: Rebuilds;
  phases: Phases;
}

/** Decides which groups and instances there are to be, and changes `fleet` to match. Returns the roster that says so. */
function reshape(fleet: Fleet, before: Roster, isHeld: boolean): Roster {
  const { schedulerName: scheduler } = fleet.spec;
  const listed = new Set(before.groups);
  const adopted = new Set(fleet.groups.filter((group) => !listed.has(group)));
  scaleGroups(fleet);
  scaleRoles(fleet, adopted);
  rebuildUnplaced(fleet, before.scheduler);
  if (!isHeld) roll(fleet);
  recover(fleet);
  const { groups, serving } = fleet;
  return {
    groups,
    scheduler,
    doomedUpTo: doomedUpTo(groups, before.doomedUpTo),
    heldAt: isHeld ? serving.metadata.generation : undefined,
  };
}

/** The garbage collector removes the children. While a finalizer holds the ModelServing, its status follows them. */
function planDeletion(serving: ModelServing, children: Children, now: number): Plan<ModelServing> {
  if (serving.metadata.finalizers?.includes('orphan')) return releaseRevisions(serving, children, now);
  const revisions = new Revisions(serving, children.revisions, children.pods);
  const groups = survey(serving, readRoster(serving), children, revisions);
  return groups.length > 0 ? { status: observedStatus(serving, groups, now) } : {};
}

function plan(
  serving: ModelServing,
  seen: Seen,
  notes: Notes | undefined,
  schedulers: readonly GangScheduler[],
): Plan<ModelServing, Notes> {
  const { now } = seen;
  const children = findChildren(serving, schedulers, seen);
  if (isTerminating(serving)) return planDeletion(serving, children, now);
  const { spec, problems: malformed } = parseSpec(specSchema, serving.spec);
  const problems = spec ? validate(serving.metadata.name, spec) : malformed;
  const revisions = new Revisions(serving, children.revisions, children.pods);
  const { update } = revisions;
  if (!spec || !update || problems.length > 0) return { ...refuse(serving, problems, children, now), notes };

  const roster = readRoster(serving);
  const fleet: Fleet = {
    serving,
    spec,
    revisions,
    update,
    groups: survey(serving, roster, children, revisions),
  };
  const hold = whyRolloutIsHeld(fleet, roster);
  const queue = followQueue(fleet, roster.queue, children.gangObjects);
  const commit = rosterCommit(serving, { ...reshape(fleet, roster, hold !== undefined), queue: queue.asked });

  const scheduler = schedulerNamed(spec.schedulerName, schedulers);
  const placements: Placements = new Map(
    fleet.groups
      .filter((group) => !isDoomed(group))
      .map((group) => [group, placeGroup(scheduler, group, fleet, queue.override, seen)]),
  );
  const [placement] = placements.values();
  if (placement?.problems.length) return { ...refuse(serving, placement.problems, children, now), notes };

  const pause = hold ?? whyAtPartition(fleet);
  const status = statusOf(fleet, pause, now);
  const blocker = children.leftovers.get(`${controllerRevisions.kind}/${revisions.objectName(update.name)}`);
  if (blocker) return { commit, status, cause: causeOfLeftover(blocker), notes };

  const inUse = revisionsOf(fleet.groups, children.pods)
    .add(update.name)
    .add(status.currentRevision ?? update.name);
  const gangs = gangUpkeep(serving, placements, seen);
  const culling = cullFailedPods(fleet, now, notes?.rebuilds);
  const { events, phases } = instanceEvents(fleet, notes?.phases);
  const { cause, wakeAt } = whyNotReady(fleet, placements, children, now);
  return {
    commit,
    steps: [
      revisions.store(inUse),
      [...removals(fleet, children, scheduler), ...culling.actions, ...gangs.actions],
      creations(fleet, placements, children, scheduler),
      [...revisions.prune(inUse), ...queue.actions],
    ],
    status,
    cause: gangs.foreign[0] ? causeOfLeftover(gangs.foreign[0]) : (cause ?? pause),
    events: [
      ...(placement?.events ?? []),
      ...idleFieldEvents(fleet, scheduler),
      ...culling.events,
      ...events,
    ],
    wakeAt: earliest(wakeAt, culling.wakeAt),
    notes: { rebuilds: culling.rebuilds, phases },
  };
}

/** `schedulers` are those that a `spec.schedulerName` can choose. */
export function modelServingController(
  schedulers: readonly GangScheduler[],
): Controller<ModelServing, Notes> {
  const watch = { label: LABELS.name };
  const verbs = ['create', 'patch', 'delete'] as const;
  return {
    name: 'modelserving',
    kind: modelServings,
    uses: [
      ...[pods, services, controllerRevisions].map((kind) => ({ kind, watch, verbs })),
      ...gangAccess(...schedulers),
    ],
    stateAnnotations: [ROSTER_ANNOTATION],
    orphans: (serving, seen) => orphansOf(serving, seen, schedulers),
    plan: (serving, seen, notes) => plan(serving, seen, notes, schedulers),
    report: ({ status }, cause, now) => ({
      ...status,
      conditions: withCause(status?.conditions, cause, now),
    }),
    summarize,
  };
}
