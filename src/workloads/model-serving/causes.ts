// Why the groups are not all ready and updated: whatever is stuck first, and otherwise what is being waited for.
import {
  controllerOf,
  isTerminating,
  type KubeObject,
  labelOf,
  oldestFirst,
  type Pod,
} from '../../api/objects.ts';
import { whyStuck } from '../../common/pods/diagnosis.ts';
import { isReady } from '../../common/pods/state.ts';
import { earliest, MINUTE, parseTimestamp, SECOND } from '../../lib/time.ts';
import { aboutOf, type Cause, mostSerious, stuck, type Wait, waiting } from '../../plan/cause.ts';
import type { Children, Placements } from './children.ts';
import { firstFailedFirst } from './failures.ts';
import {
  type Fleet,
  instancesOf,
  isDoomed,
  isGroupReady,
  isInstanceOutdated,
  outdatedRevision,
  podsOf,
  standing,
} from './groups.ts';
import { LABELS } from './labels.ts';
import { groupPace, rolePace, rollsByRole } from './pace.ts';
import { nameGroups } from './status.ts';

const SCHEDULER_PATIENCE = 30 * SECOND;
const KUBELET_PATIENCE = MINUTE;

/** A cause that holds from a given time on. */
function from(time: number, now: number, cause: Cause): Wait {
  return now < time ? { wakeAt: time } : { cause };
}

export function causeOfLeftover(object: KubeObject): Cause {
  const what = `${object.kind} ${object.metadata.name}`;
  const owner = controllerOf(object);
  if (
    isTerminating(object) ||
    (owner?.kind === 'ModelServing' && owner.name === labelOf(object, LABELS.name))
  )
    return waiting('WaitingForLeftovers', `${what} of an earlier ModelServing is not gone yet`, {
      about: aboutOf(object),
    });
  const next = 'Delete it, or rename this ModelServing.';
  return stuck('NameTaken', `${what} exists and does not belong to this ModelServing`, {
    about: aboutOf(object),
    next,
  });
}

/** A pod's name cannot be used again until it is gone. Its deletion time is already the end of its grace period. */
function whyLingering(pod: Pod, now: number): Wait {
  const next = 'Check its node and its finalizers. If the node is gone for good, delete the Node.';
  const cause = stuck(
    'PodStuckTerminating',
    `pod ${pod.metadata.name} has outlasted its termination grace period`,
    { about: aboutOf(pod), next },
  );
  return from((parseTimestamp(pod.metadata.deletionTimestamp) ?? now) + KUBELET_PATIENCE, now, cause);
}

function whyIdle(pod: Pod, now: number): Wait {
  const { name, creationTimestamp } = pod.metadata;
  if (pod.status?.phase === 'Succeeded') {
    const next = 'Keep its command running, or set restartPolicy: Always; then delete the pod.';
    return { cause: stuck('PodCompleted', `pod ${name} has exited`, { about: aboutOf(pod), next }) };
  }
  if (pod.spec.nodeName || pod.status?.conditions?.length || pod.spec.schedulingGates?.length) return {};
  const message = `scheduler ${pod.spec.schedulerName ?? 'default-scheduler'} has not looked at pod ${name}`;
  const next = 'Check that it runs, or change spec.schedulerName.';
  const cause = stuck('NotScheduled', message, { about: aboutOf(pod), next });
  return from((parseTimestamp(creationTimestamp) ?? now) + SCHEDULER_PATIENCE, now, cause);
}

export function whyNotReady(fleet: Fleet, placements: Placements, children: Children, now: number): Wait {
  const { serving, groups } = fleet;
  const unready = groups.filter((group) => !isGroupReady(group));
  const leaving = children.pods.filter(isTerminating).sort(oldestFirst);
  if (unready.length === 0 && leaving.length === 0) return {};

  const members = unready
    .map((group) => ({ group, pods: standing(group).flatMap(podsOf) }))
    .filter(({ pods }) => pods.length > 0);
  const starting = members
    .flatMap(({ pods }) => pods)
    .filter((pod) => !isReady(pod) && !isTerminating(pod))
    .sort(oldestFirst);
  const [culprit] = starting.filter(whyStuck).sort(firstFailedFirst);
  const [leftover] = [...children.leftovers.values()].sort(oldestFirst);
  const waits: Wait[] = [
    ...members.map(({ group, pods }) => placements.get(group)?.wait(pods) ?? {}),
    { cause: culprit && whyStuck(culprit) },
    ...starting.map((pod) => whyIdle(pod, now)),
    ...leaving.map((pod) => whyLingering(pod, now)),
    { cause: leftover && causeOfLeftover(leftover) },
  ];
  const [pod] = [...starting, ...leaving];
  const details = pod && { about: aboutOf(pod) };
  const fallback = unready.every(isDoomed)
    ? waiting('PodsTerminating', 'waiting for deleted pods to go', details)
    : waiting('GroupsStarting', `waiting for the pods of ${nameGroups(serving, unready)}`, details);
  return {
    cause: mostSerious(waits.map(({ cause }) => cause)) ?? fallback,
    wakeAt: waits.reduce<number | undefined>((first, { wakeAt }) => earliest(first, wakeAt), undefined),
  };
}

/** Why a rollout has stopped where the spec asks it to. */
export function whyAtPartition(fleet: Fleet): Cause | undefined {
  const { serving, spec, groups, update } = fleet;
  const at = (field: string, partition: number, what: string) =>
    waiting(
      'WaitingAtPartition',
      `the rollout waits at partition ${partition}, which keeps ${what} at an earlier revision`,
      {
        next: `Lower ${field} to go on.`,
      },
    );
  if (!rollsByRole(spec)) {
    const { partition } = groupPace(spec);
    const kept = groups.slice(0, partition).filter((group) => outdatedRevision(group, fleet) !== undefined);
    const field = 'spec.rolloutStrategy.rollingUpdateConfiguration.partition';
    return kept.length > 0 ? at(field, partition, nameGroups(serving, kept)) : undefined;
  }
  for (const [index, { name }] of update.roles.entries()) {
    const { partition } = rolePace(spec, name);
    const kept = groups.filter((group) =>
      instancesOf(group, name)
        .slice(0, partition)
        .some((instance) => isInstanceOutdated(instance, update)),
    );
    if (kept.length > 0)
      return at(
        `spec.template.roles[${index}].partition`,
        partition,
        `instances of role ${name} in ${nameGroups(serving, kept)}`,
      );
  }
  return undefined;
}
