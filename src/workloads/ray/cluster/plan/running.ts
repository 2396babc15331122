// The plan of a cluster that is valid and meant to run.
import { compareText, type Pod } from '../../../../api/objects.ts';
import type { Placement } from '../../../../common/gang/placement.ts';
import { untilGone, whyAnyStuck } from '../../../../common/pods/diagnosis.ts';
import { isReady } from '../../../../common/pods/state.ts';
import { earliest } from '../../../../lib/time.ts';
import type { Action } from '../../../../plan/actions.ts';
import { aboutOf, type Cause, invalid, mostSerious, type Wait, waiting } from '../../../../plan/cause.ts';
import type { Event } from '../../../../plan/controller.ts';
import { clusterPlacement } from '../build/gang.ts';
import type { ClusterPlan, GroupNotes, Validated } from '../observe.ts';
import { wantedWorkers } from '../spec.ts';
import { isNewSpec, outdatedEvents, outdatedPods, statusOf } from '../status.ts';
import { planRemovedGroups } from '../takeover.ts';
import { planCertificates } from './certificates.ts';
import { type Dependents, type Extra, planDependents } from './dependents.ts';
import { mustRecreate, planHead, whyNoHead } from './head.ts';
import { type Idleness, planIdleness } from './idle.ts';
import { removeAll } from './teardown.ts';
import { planWorkers, removeSuspendedWorkers } from './workers.ts';

/** The plan for the head, or for one worker group. */
export interface GroupPlan {
  name: string;
  /** The spec no longer has it. */
  removed?: boolean;
  /** Deletions, and patches of pods that are taken over. */
  changes: Action[];
  /** Undefined if no pod is to be made. */
  creations?: Iterable<Action>;
  /** The pods that stay. */
  pods: readonly Pod[];
  outdated: readonly Pod[];
  /** It has its pods, and all are ready. */
  ready: boolean;
  cause?: Cause;
  events?: readonly Event[];
  wakeAt?: number;
  notes?: GroupNotes;
}

function* concat(...parts: readonly (Iterable<Action> | undefined)[]): Iterable<Action> {
  for (const part of parts) if (part) yield* part;
}

/** A new pod waits only for what it needs. The head is created before the workers, which could use up a quota. */
function inOrder(
  head: GroupPlan,
  workers: readonly GroupPlan[],
  { required, forHead, optional }: Dependents,
  gang: readonly Action[],
): Iterable<Action>[] {
  const changes = concat(head.changes, ...workers.map((group) => group.changes));
  const creations = workers.map((group) => group.creations);
  if (head.creations)
    return [concat(required, forHead, gang), concat(head.creations, changes), concat(optional, ...creations)];
  if (creations.some(Boolean))
    return [concat(required, gang), concat(forHead, optional, changes, ...creations)];
  return [concat(required, forHead, optional, gang, changes)];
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
  const message = `${ready} of ${wantedWorkers(cluster.spec) + 1} pods are ready`;
  return waiting('PodsStarting', message, { about: first && aboutOf(first) });
}

function whyNotReady(groups: readonly GroupPlan[], observed: Validated, placement: Placement): Wait {
  const gang = placement.wait(observed.children.owned);
  let cause = gang.cause;
  for (const group of groups.filter(({ ready }) => !ready)) {
    if (cause?.stuck) break;
    const own = group.cause ?? whyAnyStuck(group.pods);
    if (!cause || own?.stuck) cause = own;
  }
  return { cause: cause ?? stillStarting(groups, observed), wakeAt: gang.wakeAt };
}

function planPods(observed: Validated, placement: Placement, tls: Extra, idle: Idleness): ClusterPlan {
  const { resource, service, seen, totals } = observed;
  const head = planHead(observed, placement);
  const workers = [...planWorkers(observed, placement), ...planRemovedGroups(observed)];
  const groups = [head, ...workers];
  const ready = groups.every((group) => group.ready) && service !== undefined;

  const dependents = planDependents(observed, {
    isSteady: ready && !isNewSpec(resource) && seen.refusals.length === 0,
    tls,
  });
  const outdated = outdatedPods(groups, observed);
  const { cause: ofPods, wakeAt } = ready ? {} : whyNotReady(groups, observed, placement);
  const cause = mostSerious([dependents.wait.cause, ofPods]);
  return {
    steps: inOrder(head, workers, dependents, placement.keep),
    status: statusOf(observed, {
      phase: ready ? 'ready' : undefined,
      totals,
      outdated,
      idle: idle.condition,
    }),
    cause: dependents.tokenCause ?? (cause?.stuck ? cause : (dependents.serviceCause ?? cause)),
    events: [
      ...placement.events,
      ...dependents.events,
      ...(idle.events ?? []),
      ...groups.flatMap((group) => group.events ?? []),
      ...outdatedEvents(outdated, resource),
    ],
    wakeAt: earliest(wakeAt, dependents.wait.wakeAt, idle.wakeAt, ...groups.map((group) => group.wakeAt)),
    notes: new Map(groups.map((group) => [group.name, group.notes ?? {}])),
  };
}

export function planRunning(observed: Validated): ClusterPlan {
  const { children, totals, seen, notes } = observed;
  const status = () => statusOf(observed, { totals });
  const placement = clusterPlacement(observed);
  if (placement.problems.length > 0)
    return { cause: invalid('InvalidRayClusterMetadata', placement.problems), status: status(), notes };
  const idle = planIdleness(observed);
  if (idle.steps) {
    const { condition, ...ending } = idle;
    return { ...ending, status: statusOf(observed, { totals, idle: condition }), notes };
  }
  const tls = planCertificates(observed);
  if (tls.holdsPods) {
    const steps = [[...(tls.required ?? []), ...removeSuspendedWorkers(observed)]];
    return { steps, status: status(), cause: tls.cause, wakeAt: tls.wakeAt, notes };
  }
  if (mustRecreate(observed)) {
    // The head has the old hash, so it is deleted last: after a restart midway, the rest is still deleted.
    const wait = untilGone(children.heads, 'the cluster is recreated', seen.now);
    return { steps: removeAll(children.owned, { headLast: true }), status: status(), ...wait };
  }
  const cause = whyNoHead(observed);
  if (cause) return { steps: [removeSuspendedWorkers(observed)], status: status(), cause, notes };
  return planPods(observed, placement, tls, idle);
}
