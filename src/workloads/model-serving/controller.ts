import { withoutCondition } from '../../api/conditions.ts';
import { controllerRevisions, pods, services } from '../../api/core-kinds.ts';
import { isTerminating, labelOf, type Pod } from '../../api/objects.ts';
import { gangAccess } from '../../common/gang/placement.ts';
import type { GangScheduler } from '../../common/gang/scheduler.ts';
import { invalidIfAny } from '../../common/validation.ts';
import { withHistory } from '../../common/rollout/with-history.ts';
import { earliest, parseTimestamp, SECOND } from '../../lib/time.ts';
import type { Cause } from '../../plan/cause.ts';
import { CHILD_VERBS, type Controller, type Plan } from '../../plan/controller.ts';
import { type ModelServing, modelServings } from './api.ts';
import { causeOfLeftover, whyAtPartition, whyNotReady, whyRolloutIsPaused } from './causes.ts';
import { GROUP_STATE, groupStateCommit } from './group-state.ts';
import { revisionsOf } from './groups.ts';
import { LABELS } from './names.ts';
import { observe, type Observed, orphans, type Validated } from './observe.ts';
import { creations, removals } from './plan/children.ts';
import { type Backoffs, planFailedPods } from './plan/failed-pods.ts';
import { keepGangs, placeGroups, planQueue } from './plan/gangs.ts';
import { planGroups } from './plan/groups.ts';
import { servingRollout } from './rollout.ts';
import { instanceEvents, observedStatus, type Phases, statusOf, summarize } from './status.ts';
import { whyRolloutIsHeld } from './takeover.ts';
import { ignoredFields, validate } from './validate.ts';

const ORPHANED_WITHIN = 3 * SECOND;

interface Notes {
  backoffs: Backoffs;
  phases: Phases;
}

type ServingPlan = Plan<ModelServing, Notes>;

/** The garbage collector removes the children. While a finalizer holds the ModelServing, its status follows them. */
function planDeletion(observed: Observed): ServingPlan {
  const { serving, groups, revisions, seen } = observed;
  const { finalizers, deletionTimestamp } = serving.metadata;
  if (!finalizers?.includes('orphan')) return groups.length > 0 ? { status: observedStatus(observed) } : {};
  const dueAt = (parseTimestamp(deletionTimestamp) ?? seen.now) + ORPHANED_WITHIN;
  return seen.now < dueAt ? { wakeAt: dueAt } : { steps: revisions.orphan() };
}

/** Running groups are left alone, and still counted. */
function planInvalid(observed: Observed, cause: Cause): ServingPlan {
  const { serving, groups, revisions, children, stored } = observed;
  const status = observedStatus(observed);
  // With a current observedGeneration, the next pass would take this for the spec's revision.
  if (!revisions.isUpdate(status.updateRevision ?? '')) status.updateRevision = undefined;
  // With no groups none is unready, but `Available` would mislead whoever waits for it.
  if (groups.length === 0)
    return { cause, status: { ...status, conditions: withoutCondition(status.conditions, 'Available') } };
  // Revisions that only Kthena's status identifies must be stored before the next edit outdates that status.
  const steps = [revisions.store(revisionsOf(groups, children.pods))];
  return { cause, status, steps, commit: groupStateCommit(serving, { ...stored, groups }) };
}

function planRunning(observed: Validated, notes: Notes | undefined): ServingPlan {
  const { serving, children, revisions, update, schedulers, seen } = observed;
  const hold = whyRolloutIsHeld(observed);
  const queue = planQueue(observed);
  const commit = groupStateCommit(serving, {
    ...planGroups(observed, hold !== undefined),
    queue: queue.asked,
  });
  const placements = placeGroups(observed, queue.override);
  const [placement] = placements.values();
  const whyInvalid = invalidIfAny('InvalidSpec', placement?.problems ?? []);
  // Planning has changed the groups, so they are observed again.
  if (whyInvalid) return { ...planInvalid(observe(serving, seen, schedulers), whyInvalid), notes };

  const pause = hold ?? whyRolloutIsPaused(observed) ?? whyAtPartition(observed);
  const status = statusOf(observed, pause);
  const blocker = children.leftovers.get(`${controllerRevisions.kind}/${revisions.objectName(update.name)}`);
  if (blocker) return { commit, status, cause: causeOfLeftover(blocker), notes };

  const inUse = revisionsOf(observed.groups, children.pods)
    .add(update.name)
    .add(status.currentRevision ?? update.name);
  const gangs = keepGangs(observed, placements);
  const failed = planFailedPods(observed, notes?.backoffs);
  const { events, phases } = instanceEvents(observed, notes?.phases);
  const { cause, wakeAt } = whyNotReady(observed, placements);
  return {
    commit,
    steps: [
      revisions.store(inUse),
      [...removals(observed), ...failed.actions, ...gangs.actions],
      creations(observed, placements),
      [...revisions.prune(inUse), ...queue.actions],
    ],
    status,
    cause: gangs.foreign[0] ? causeOfLeftover(gangs.foreign[0]) : (cause ?? pause),
    events: [...(placement?.events ?? []), ...ignoredFields(observed), ...failed.events, ...events],
    wakeAt: earliest(wakeAt, failed.wakeAt),
    notes: { backoffs: failed.backoffs, phases },
  };
}

/** A group serves only once all its pods are ready. */
function inReadyGroups(ready: readonly Pod[], unready: readonly Pod[]): Pod[] {
  const waiting = new Set(unready.map((pod) => labelOf(pod, LABELS.group)));
  return ready.filter((pod) => !waiting.has(labelOf(pod, LABELS.group)));
}

export function modelServingController(schedulers: readonly GangScheduler[]): Controller<ModelServing> {
  const watch = { label: LABELS.name };

  return withHistory(servingRollout, {
    name: 'modelserving',
    kind: modelServings,
    uses: [
      ...[pods, services, controllerRevisions].map((kind) => ({ kind, watch, verbs: CHILD_VERBS })),
      ...gangAccess(...schedulers),
    ],
    stateAnnotations: [GROUP_STATE.key],
    orphans: (serving, seen) => orphans(serving, seen, schedulers),
    plan(serving, seen, notes: Notes | undefined) {
      const observed = observe(serving, seen, schedulers);
      if (isTerminating(serving)) return planDeletion(observed);
      const { desired, cause } = validate(observed);
      if (!desired) return { ...planInvalid(observed, cause), notes };
      return planRunning({ ...observed, ...desired }, notes);
    },
    summarize,
    gpus: { atWork: (_serving, ready, unready) => inReadyGroups(ready, unready) },
  });
}
