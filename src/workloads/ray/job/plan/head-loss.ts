// What became of a head that the job ran in. Its pod is usually gone by the time that the attempt fails.
import { findCondition } from '../../../../api/conditions.ts';
import { annotationOf, isTerminating, type Pod } from '../../../../api/objects.ts';
import { isFinished } from '../../../../common/pods/state.ts';
import { oneLine } from '../../../../plan/cause.ts';
import { PROVISIONED } from '../../cluster/status.ts';
import { HEAD_LOSS } from '../names.ts';
import type { Observed } from '../observe.ts';
import { isTerminal } from '../status.ts';

/** Why a head is on its way out, if it is. */
export function whyHeadEnds(head: Pod | undefined): string | undefined {
  if (!head || !(isTerminating(head) || isFinished(head))) return undefined;
  const { reason, message, conditions } = head.status ?? {};
  const disruption = findCondition(conditions, 'DisruptionTarget');
  const told = (fate: string, why?: string) =>
    oneLine(`head pod ${head.metadata.name} was ${fate}${why ? ` (${why})` : ''}`);
  if (reason === 'Evicted') return told('evicted', message);
  if (disruption?.status === 'True')
    return told(disruption.reason === 'PreemptionByScheduler' ? 'preempted' : 'evicted', disruption.message);
  return isTerminating(head) && !isFinished(head) ? told('deleted') : undefined;
}

/** For a loss that nobody saw: whether Ray has ended or started in the head since the attempt could first submit. */
function whyHeadIsNew({ status, cluster }: Observed, head: Pod): string | undefined {
  const provisioned = findCondition(cluster?.status?.conditions, PROVISIONED)?.lastTransitionTime;
  const since = [status.startTime, provisioned, status.rayJobInfo?.startTime].reduce<string>(
    (latest, time = '') => (time > latest ? time : latest),
    '',
  );
  const { name, creationTimestamp } = head.metadata;
  if (creationTimestamp > since) return `the head pod was replaced by ${name}`;
  const ray = head.status?.containerStatuses?.find((each) => each.name === head.spec.containers[0]?.name);
  const exit = ray?.state?.terminated ?? ray?.lastState?.terminated;
  if (!exit?.finishedAt || exit.finishedAt <= since) return undefined;
  return `Ray exited in head pod ${name} with code ${exit.exitCode}${exit.reason ? ` (${exit.reason})` : ''}`;
}

/** The first loss that was seen since Ray last reported the job from a sound head. */
export function seenHeadLoss({ job, status, head }: Observed): string | undefined {
  return annotationOf(job, HEAD_LOSS) ?? (isTerminal(status.jobStatus) ? undefined : whyHeadEnds(head));
}

/** That, or else what the present head shows of a loss. */
export function headLoss(attempt: Observed): string | undefined {
  return seenHeadLoss(attempt) ?? (attempt.head && whyHeadIsNew(attempt, attempt.head));
}

/** `message`, after the loss that led to it. */
export function afterHeadLoss(attempt: Observed, message: string): string {
  return [headLoss(attempt), message].filter(Boolean).join(', and ');
}
