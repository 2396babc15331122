// The plan of a cluster that is valid and meant to run.
import { compareText, type Pod } from '../../../../api/objects.ts';
import { whyAnyStuck } from '../../../../common/pods/diagnosis.ts';
import { isReady } from '../../../../common/pods/state.ts';
import { earliest } from '../../../../lib/time.ts';
import type { Action } from '../../../../plan/actions.ts';
import { type Cause, invalid, waiting } from '../../../../plan/cause.ts';
import { HEAD_GROUP } from '../../names.ts';
import { clusterPlacement } from '../build/gang.ts';
import type { ClusterPlan, GroupPlan, Notes, Observed, Validated } from '../observe.ts';
import { wantedWorkers } from '../spec.ts';
import { clusterStatus, isNewSpec, outdatedEvents, outdatedPods } from '../status.ts';
import { planFormerGroups } from '../takeover.ts';
import type { Desired } from '../validate/index.ts';
import { type Dependents, planDependents } from './dependents.ts';
import { mustRecreate, planHead, whyNoHead } from './head.ts';
import { removeAll, untilGone } from './teardown.ts';
import { planWorkers, removeSuspendedWorkers } from './workers.ts';

function* chain(...parts: readonly (Iterable<Action> | undefined)[]): Iterable<Action> {
  for (const part of parts) if (part) yield* part;
}

/** Only what a pod needs may hold it up. The head goes before the workers, which could use up a quota. */
function inOrder(
  head: GroupPlan,
  workers: readonly GroupPlan[],
  { required, forHead, optional }: Dependents,
  gang: readonly Action[],
): Iterable<Action>[] {
  const changes = chain(head.changes, ...workers.map((group) => group.changes));
  const creations = workers.map((group) => group.creations);
  if (head.creations)
    return [chain(required, forHead, gang), chain(head.creations, changes), chain(optional, ...creations)];
  if (creations.some(Boolean))
    return [chain(required, gang), chain(forHead, optional, changes, ...creations)];
  return [chain(required, forHead, optional, gang, changes)];
}

function stillStarting(groups: readonly GroupPlan[], { cluster }: Validated): Cause {
  let ready = 0;
  let first: Pod | undefined;
  for (const { pods } of groups) {
    // Workers wait for the head, so the first group that has an unready pod is the one to look at.
    const mayName = !first;
    for (const pod of pods) {
      if (isReady(pod)) ready++;
      else if (mayName && (!first || compareText(pod.metadata.name, first.metadata.name) < 0)) first = pod;
    }
  }
  const about = first && { kind: 'Pod', name: first.metadata.name, namespace: first.metadata.namespace };
  return waiting('PodsStarting', `${ready} of ${wantedWorkers(cluster.spec) + 1} pods are ready`, { about });
}

function whyNotReady(
  groups: readonly GroupPlan[],
  situation: Validated,
): Pick<ClusterPlan, 'cause' | 'wakeAt'> {
  const gang = situation.placement.wait(situation.census.owned);
  let cause = gang.cause;
  for (const group of groups.filter(({ ready }) => !ready)) {
    if (cause?.stuck) break;
    const own = group.cause ?? whyAnyStuck(group.pods);
    if (!cause || own?.stuck) cause = own;
  }
  return { cause: cause ?? stillStarting(groups, situation), wakeAt: gang.wakeAt };
}

/** The head carries the hash, so it goes last: a crash on the way leaves the reason to go on. */
function planRecreate(situation: Validated): ClusterPlan {
  const { census, totals, seen } = situation;
  return {
    steps: removeAll(census.owned, true),
    status: clusterStatus(situation, { totals }),
    ...untilGone(census.heads, 'the cluster is recreated', seen.now),
  };
}

function planPods(situation: Validated, notes: Notes | undefined): ClusterPlan {
  const { resource, cluster, revisions, totals, placement } = situation;
  const head = planHead(situation, notes?.get(HEAD_GROUP));
  const workers = (cluster.spec.workerGroupSpecs ?? []).map((group, index) =>
    planWorkers(group, revisions.workers[index] ?? '', situation, notes?.get(group.groupName)),
  );
  const others = [...workers, ...planFormerGroups(situation)];
  const groups = [head, ...others];
  const ready = groups.every((group) => group.ready) && situation.service !== undefined;

  const atRest = ready && !isNewSpec(resource) && situation.seen.refusals.length === 0;
  const around = planDependents(situation, situation, { atRest });
  const outdated = outdatedPods(groups, situation);
  const { cause, wakeAt } = ready ? {} : whyNotReady(groups, situation);
  return {
    steps: inOrder(head, others, around, placement.keep),
    status: clusterStatus(situation, { phase: ready ? 'ready' : undefined, totals, outdated }),
    cause: around.obstacle ?? (cause?.stuck ? cause : (around.cause ?? cause)),
    events: [
      ...placement.events,
      ...groups.flatMap((group) => group.events ?? []),
      ...outdatedEvents(outdated, resource),
    ],
    wakeAt: earliest(wakeAt, ...groups.map((group) => group.wakeAt)),
    notes: new Map(groups.map((group) => [group.name, group.notes ?? {}])),
  };
}

export function planRunning(observed: Observed, design: Desired, notes: Notes | undefined): ClusterPlan {
  const { cluster, totals } = design;
  const placement = clusterPlacement(observed, cluster);
  const situation = { ...observed, ...design, placement };
  if (placement.problems.length > 0) {
    const cause = invalid('InvalidRayClusterMetadata', placement.problems);
    return { cause, status: clusterStatus(observed, { totals }), notes };
  }
  if (mustRecreate(situation)) return planRecreate(situation);
  const cause = whyNoHead(situation);
  if (!cause) return planPods(situation, notes);
  return {
    steps: [removeSuspendedWorkers(situation)],
    status: clusterStatus(observed, { totals }),
    cause,
    notes,
  };
}
