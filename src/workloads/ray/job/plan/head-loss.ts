// The loss of the cluster or the head that a job ran in. The pod is usually gone by the time that the attempt fails.
import { findCondition } from '../../../../api/conditions.ts';
import { annotationOf } from '../../../../api/objects.ts';
import { disruptionOf } from '../../../../common/pods/diagnosis.ts';
import { containerStatusOf, latestExit } from '../../../../common/pods/state.ts';
import { oneLine } from '../../../../plan/cause.ts';
import { PROVISIONED } from '../../cluster/status.ts';
import type { RayJobStatus } from '../api.ts';
import { HEAD_LOSS } from '../names.ts';
import type { Observed } from '../observe.ts';
import { isTerminal } from '../status.ts';
import type { Failure } from './outcome.ts';

export function clusterLoss({ rayClusterName }: RayJobStatus): Failure {
  return { reason: 'AppFailed', message: `RayCluster ${rayClusterName} was deleted before the job ended` };
}

export function sidecarLoss(message = 'the head pod, which ran the submitter, is gone'): Failure {
  return { reason: 'AppFailed', message };
}

export function headDisruption({ head }: Observed): string | undefined {
  const disruption = head && disruptionOf(head);
  return disruption && oneLine(`head ${disruption}`);
}

/** The first loss that was seen since Ray last reported the job from a healthy head. */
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

/** A failure whose message begins with the loss that led to it, if there was one. */
export function afterHeadLoss(observed: Observed, message: string, reason = 'AppFailed'): Failure {
  return { reason, message: [headLoss(observed), message].filter(Boolean).join(', and ') };
}
