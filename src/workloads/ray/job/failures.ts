// What the pods of the present attempt show of a failure.
import { findCondition } from '../../../api/conditions.ts';
import { pods } from '../../../api/core-kinds.ts';
import { annotationOf, isOwnedBy, type Pod } from '../../../api/objects.ts';
import { disruptionOf } from '../../../common/pods/diagnosis.ts';
import { containerStatusOf, isAvailable, latestExit } from '../../../common/pods/state.ts';
import { failure, failureOf } from '../../../common/recovery/failures.ts';
import type { Failure, History } from '../../../common/recovery/history.ts';
import { earliestFailure, knownFailures, withNoted } from '../../../common/recovery/verdict.ts';
import { MINUTE, parseTimestamp } from '../../../lib/time.ts';
import { oneLine } from '../../../plan/cause.ts';
import { isHead } from '../cluster/observe.ts';
import { PROVISIONED } from '../cluster/status.ts';
import { CLUSTER_LABEL } from '../names.ts';
import { HEAD_LOSS } from './names.ts';
import type { Observed } from './observe.ts';
import { isTerminal } from './status.ts';

/** What a job fails with when it misses a process, which may be long after the pod went. */
const LOST_PROCESS =
  /\b(RayActor|ActorDied|ActorUnavailable|NodeDied|WorkerCrashed|OwnerDied|ObjectLost)Error\b/;
const LOST_PROCESS_NOTICED_WITHIN = 30 * MINUTE;

export function headDisruption({ head }: Observed): string | undefined {
  const disruption = head && disruptionOf(head);
  return disruption && oneLine(`head ${disruption}`);
}

/** The first loss seen since Ray last reported the job from a healthy head. It is stored, as the pod is soon gone. */
export function seenHeadLoss(observed: Observed): string | undefined {
  const { job, status } = observed;
  return (
    annotationOf(job, HEAD_LOSS) ?? (isTerminal(status.jobStatus) ? undefined : headDisruption(observed))
  );
}

/** A loss that was seen, or else a sign that the head or Ray in it has restarted since the job could be submitted. */
export function headLoss(observed: Observed): string | undefined {
  const { status, cluster, head } = observed;
  const seenLoss = seenHeadLoss(observed);
  if (seenLoss !== undefined || !head) return seenLoss;
  const provisioned = findCondition(cluster?.status?.conditions, PROVISIONED)?.lastTransitionTime;
  const times = [status.startTime, provisioned, status.rayJobInfo?.startTime];
  const isRecent = (time: string) => times.every((earlier = '') => time > earlier);
  const { name, creationTimestamp } = head.metadata;
  if (isRecent(creationTimestamp)) return `the head pod was replaced by ${name}`;
  const exit = latestExit(containerStatusOf(head));
  if (!exit?.finishedAt || !isRecent(exit.finishedAt)) return undefined;
  return `Ray exited in head pod ${name} with code ${exit.exitCode}${exit.reason ? ` (${exit.reason})` : ''}`;
}

export function clusterPods({ cluster, seen }: Observed): Pod[] {
  if (!cluster) return [];
  const labelled = seen.list(pods, { label: CLUSTER_LABEL, value: cluster.metadata.name });
  return labelled.filter((pod) => isOwnedBy(pod, cluster.metadata));
}

/** A head's failure is fatal, since the job's driver and Ray's records run there. */
function shownFailures(observed: Observed): Failure[] {
  const { status, cluster, seen } = observed;
  if (!cluster) return [];
  const provisioned = findCondition(cluster.status?.conditions, PROVISIONED)?.lastTransitionTime;
  const since = Math.max(...[status.startTime, provisioned].map((time) => parseTimestamp(time) ?? 0));
  const hasRestarted = (pod: Pod) => Boolean(containerStatusOf(pod)?.restartCount);
  const present = clusterPods(observed).filter((pod) => !isAvailable(pod) || hasRestarted(pod));
  const deleted = seen.deletedPods?.({ owner: cluster.metadata.uid }) ?? [];
  return [...present, ...deleted].flatMap((pod) => {
    const found = failureOf(pod, since);
    if (!found || found.at < since) return [];
    if (isHead(pod)) return { ...found, fatal: true };
    // Ray's autoscaler deletes the workers that it no longer needs.
    return found.reason === 'Deleted' && cluster.spec.enableInTreeAutoscaling ? [] : found;
  });
}

/** The history with the first failure noted, and every failure that is known of. */
export function failuresOf(observed: Observed): { history: History; failures: Failure[] } {
  const shown = shownFailures(observed);
  const ofHead = shown.filter(({ fatal }) => fatal);
  const history = withNoted(observed.recovery.history, ofHead.length > 0 ? ofHead : shown, observed.seen.now);
  return { history, failures: knownFailures(history, shown) };
}

/** Undefined if the head is well, or if Ray has reported the job from another since. */
export function headFailure(observed: Observed, failures: readonly Failure[]): Failure | undefined {
  const { head, seen } = observed;
  const loss = headLoss(observed);
  const isLost = loss !== undefined || !head || !isAvailable(head);
  const known = isLost ? earliestFailure(failures.filter(({ fatal }) => fatal)) : undefined;
  if (known || !loss) return known;
  const evidence = ['nothing shows whether the head was evicted or failed by itself'];
  return failure(undefined, {
    blame: 'unclear',
    reason: 'HeadLost',
    message: loss,
    evidence,
    at: seen.now,
    undated: true,
  });
}

/** The workers' failures, given what the job said as it failed. */
export function workerFailures(failures: readonly Failure[], error = ''): Failure[] {
  const ofWorkers = failures.filter(({ fatal }) => !fatal);
  if (!LOST_PROCESS.test(error)) return ofWorkers;
  return ofWorkers.map((each) => ({ ...each, until: each.until + LOST_PROCESS_NOTICED_WITHIN }));
}
