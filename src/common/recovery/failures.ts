// What one pod's state says of its failure: when it began, and whose doing it was.
import { createdAt, isTerminating, type Pod } from '../../api/objects.ts';
import { MINUTE, parseTimestamp, SECOND } from '../../lib/time.ts';
import { oneLine } from '../../plan/cause.ts';
import { hasTimedOut } from '../gang/yunikorn.ts';
import { disruptionOf, disruptionTarget, howItEnded } from '../pods/diagnosis.ts';
import {
  containerStatuses,
  containerStatusOf,
  hasFailed,
  hasSucceeded,
  isFinished,
  latestExit,
  nodeDeadSince,
  readyChangedAt,
} from '../pods/state.ts';
import type { Failure, Verdict } from './history.ts';

/** A job that runs for longer than this after a pod has stopped has gone on without it. */
const NOTICED_WITHIN = MINUTE;
/** A dead node closes no connection, so its peers learn of it only when TCP gives up. */
const DEAD_NODE_NOTICED_WITHIN = 20 * MINUTE;
/** Kubernetes marks the pods of a node up to this long after it went silent. */
export const DEAD_NODE_MARKED_WITHIN = MINUTE;
/** A killed container's connections close before its end is recorded, and by another node's clock. */
const KILLING_TAKES = 5 * SECOND;
const LONGEST_TEXT = 400;

/** By the reason of the condition `DisruptionTarget`. Any other is an eviction. */
const DISRUPTIONS: Partial<Record<string, string>> = {
  PreemptionByScheduler: 'Preempted',
  DeletionByPodGC: 'NodeLost',
  TerminationByKubelet: 'NodeFailed',
};
/** Without `DisruptionTarget`, these are of the pod's own storage limit and deadline. */
const OWN_LIMITS = new Set(['Evicted', 'DeadlineExceeded']);
/** How the kubelet reports a container that it lost, as in a reboot. */
const LOST_BY_NODE = new Set<string | undefined>(['Unknown', 'ContainerStatusUnknown']);
const EXITS_ON_SIGTERM = new Set<number | undefined>([0, 15, 143]);

type Details = Pick<Verdict, 'blame' | 'reason' | 'message' | 'at'> & Partial<Failure>;

/** `pod` is where it showed, if that is known. */
export function failure(pod: Pod | undefined, { message, evidence = [], ...details }: Details): Failure {
  const { blame, at } = details;
  return {
    pod: pod?.metadata.name,
    node: pod?.spec.nodeName,
    from: blame === 'infrastructure' ? at - KILLING_TAKES : at,
    until: at + NOTICED_WITHIN,
    ...details,
    message: oneLine(message, LONGEST_TEXT),
    evidence: evidence.map((fact) => oneLine(fact, LONGEST_TEXT)),
  };
}

const endOf = (pod: Pod) =>
  parseTimestamp(containerStatusOf(pod)?.state?.terminated?.finishedAt) ??
  (readyChangedAt(pod) || createdAt(pod));

function onDeadNode(pod: Pod): Failure | undefined {
  const at = isFinished(pod) ? undefined : nodeDeadSince(pod);
  if (at === undefined) return undefined;
  return failure(pod, {
    blame: 'infrastructure',
    reason: 'NodeLost',
    message: `the node of pod ${pod.metadata.name} stopped answering`,
    evidence: ['Kubernetes marked the pod as not ready, while its containers last reported being ready'],
    at,
    from: at - DEAD_NODE_MARKED_WITHIN,
    until: at + DEAD_NODE_NOTICED_WITHIN,
  });
}

/** A pod that its node ended, or refused. */
function endedByNode(pod: Pod): Failure | undefined {
  const reason = hasFailed(pod) && pod.status?.reason;
  if (!reason) return undefined;
  const isOwn = OWN_LIMITS.has(reason) && !disruptionTarget(pod);
  return failure(pod, {
    blame: isOwn ? 'application' : 'infrastructure',
    reason: isOwn ? 'LimitExceeded' : 'NodeFailed',
    message: howItEnded(pod),
    evidence: [
      `its status.reason is ${reason}${isOwn ? ', and it is not marked as a DisruptionTarget' : ''}`,
    ],
    at: endOf(pod),
  });
}

/** An eviction, a preemption or a plain deletion. The condition alone is not enough, since it can be withdrawn. */
function removal(pod: Pod): Failure | undefined {
  const { name, deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;
  const target = isTerminating(pod) || hasFailed(pod) ? disruptionTarget(pod) : undefined;
  const killedAt = parseTimestamp(deletionTimestamp);
  const deletedAt = killedAt && killedAt - deletionGracePeriodSeconds * SECOND;
  const at = deletedAt ?? (target && endOf(pod));
  if (at === undefined) return undefined;
  return failure(pod, {
    blame: 'infrastructure',
    reason: target ? (DISRUPTIONS[target.reason ?? ''] ?? 'Evicted') : 'Deleted',
    message: (target && disruptionOf(pod)) ?? `pod ${name} was deleted`,
    evidence: [
      target
        ? `its condition DisruptionTarget has the reason ${target.reason}`
        : 'it was deleted while it ran, and has no condition DisruptionTarget to say by whom',
    ],
    at,
    until: (killedAt ?? at) + NOTICED_WITHIN,
  });
}

function exitOf(pod: Pod, container: string | undefined) {
  const main = containerStatusOf(pod, container) ?? containerStatusOf(pod);
  const status = [main, ...(hasFailed(pod) ? containerStatuses(pod) : [])].find(
    (each) => latestExit(each)?.exitCode,
  );
  const exit = latestExit(status);
  if (!status || !exit) return undefined;
  const { exitCode, reason } = exit;
  const subject = `container ${status.name} of pod ${pod.metadata.name}`;
  const exited = `exited with code ${exitCode}`;
  const at = parseTimestamp(exit.finishedAt) ?? endOf(pod);
  const found = (details: Omit<Details, 'at'>) => ({
    ...failure(pod, { at, ...details }),
    isOver: status.state?.terminated !== undefined,
    exitCode,
  });
  if (LOST_BY_NODE.has(reason)) {
    const evidence = [`it ${exited} and the reason ${reason}, as after a reboot`];
    return found({
      blame: 'infrastructure',
      reason: 'NodeFailed',
      message: `its node lost ${subject}`,
      evidence,
    });
  }
  const from = at - KILLING_TAKES;
  if (reason === 'OOMKilled') {
    const message = `${subject} ran out of memory`;
    return found({ blame: 'application', reason, message, evidence: [`it ${exited} (OOMKilled)`], from });
  }
  if (exitCode !== 137 && exitCode !== 143)
    return found({ blame: 'application', reason: 'Exited', message: `${subject} ${exited}` });
  const evidence = [`it ${exited}, and nothing shows who sent the signal`];
  return found({ blame: 'unclear', reason: 'Killed', message: `${subject} was killed`, evidence, from });
}

/**
 * Undefined for a pod that shows no failure. The work runs in `container`, or else in the first. An exit of a
 * container that has been started again counts only if it came at `since` or later.
 */
export function failureOf(pod: Pod, since = 0, container?: string): Failure | undefined {
  if (hasTimedOut(pod)) return undefined;
  const byNode = onDeadNode(pod) ?? endedByNode(pod);
  if (byNode) return byNode;
  const removed = removal(pod);
  const { isOver, exitCode, ...exit } = exitOf(pod, container) ?? {};
  if (!('at' in exit)) return hasSucceeded(pod) && removed && endOf(pod) < removed.at ? undefined : removed;
  if (!removed) return isOver || exit.at >= since ? exit : undefined;
  // Times are in whole seconds. A pod that had already ended is deleted without a grace period.
  const hadEnded = !pod.metadata.deletionGracePeriodSeconds && !EXITS_ON_SIGTERM.has(exitCode);
  const isFirst =
    exit.at < removed.at || (exit.at === removed.at && hadEnded && removed.reason === 'Deleted');
  return isOver && isFirst && removed.reason !== 'NodeFailed' ? exit : removed;
}

/** Of a pod that should be there. `deleted` are the pods whose last state is known. */
export function failureOfMissing(name: string, deleted: readonly Pod[], now: number): Failure {
  const last = deleted.findLast(({ metadata }) => metadata.name === name);
  const evidence = ['it was gone before Muster saw it leave'];
  const details = { reason: 'Deleted', message: `pod ${name} was deleted or evicted`, evidence, at: now };
  return (
    (last && failureOf(last)) ??
    failure(undefined, { ...details, blame: 'infrastructure', pod: name, undated: true })
  );
}
