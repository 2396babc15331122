// What goes into the history when an attempt ends.
import { oldestFirst } from '../../../../api/objects.ts';
import { isAvailable } from '../../../../common/pods/state.ts';
import {
  type Ending,
  logEnd,
  type LogRead,
  readLogOf,
  recordFailure,
  recordSuccess,
} from '../../../../common/recovery/attempts.ts';
import { failure, failureOf } from '../../../../common/recovery/failures.ts';
import { type Failure, historyAnnotation, historyOf } from '../../../../common/recovery/history.ts';
import { withRevisedVerdict } from '../../../../common/recovery/verdict.ts';
import { parseTimestamp } from '../../../../lib/time.ts';
import type { RayJobStatus } from '../api.ts';
import { logEndProbe } from '../driver-log.ts';
import { clusterPods, failuresOf, headFailure, workerFailures } from '../failures.ts';
import { SUBMITTER_CONTAINER } from '../names.ts';
import type { JobPlan, Observed } from '../observe.ts';
import { bothEnds, isTerminal } from '../status.ts';

/** How an attempt failed, in the words of the status. */
export interface Failed {
  reason: string;
  message?: string;
  /** Not retried, whatever `backoffLimit` says. */
  final?: boolean;
  /** In place of what the reason and the pods show. */
  known?: Failure;
}

/** From Ray while it answers, and otherwise from the submitter, which prints what Ray gave it. */
function outputOf(observed: Observed, status: RayJobStatus): LogRead {
  const { head, dashboard, submitter, mode, recovery, seen } = observed;
  const { logLines } = recovery;
  if (!seen.log || logLines === 0) return [];
  const answers = status.jobStatus && !status.jobStatusCheckFailureStartTime && head && isAvailable(head);
  if (answers && dashboard) {
    const answer = seen.answer(logEndProbe(dashboard, status.jobId ?? '', logLines));
    if (!answer || answer.ok) return answer && logEnd(head, 'driver', answer.value);
  }
  if (mode === 'SidecarMode') return readLogOf(head, logLines, seen, SUBMITTER_CONTAINER);
  return readLogOf(submitter?.pods?.toSorted(oldestFirst).at(-1), logLines, seen);
}

/** Each attempt has a cluster of its own, or is the only one. */
export const attemptId = ({ rayClusterName }: RayJobStatus): string => rayClusterName ?? '';

function runOf(observed: Observed, status: RayJobStatus) {
  return { id: attemptId(status), startedAt: status.startTime, output: outputOf(observed, status) };
}

export function recordComplete(observed: Observed, status: RayJobStatus): Ending {
  if (status.jobStatus === 'SUCCEEDED')
    return recordSuccess(observed.recovery, runOf(observed, status), observed.seen.now);
  const details = { reason: 'Stopped', message: 'the job was stopped in Ray', at: observed.seen.now };
  const own = failure(undefined, { ...details, blame: 'unclear' });
  return recordFailure(observed.recovery, { ...runOf(observed, status), own, others: [] }, observed.seen);
}

/** The failure as the job itself shows it. Only Ray's own report is sure to be of the application. */
function ownFailure(observed: Observed, { reason, message }: Failed, status: RayJobStatus): Failure {
  const { cluster, submitter, seen } = observed;
  const details = { reason, message: bothEnds(message ?? 'the job failed') };
  if (!cluster || cluster.metadata.deletionTimestamp)
    return failure(undefined, { ...details, reason: 'Deleted', blame: 'infrastructure', at: seen.now });
  const ofSubmitter =
    reason === 'SubmissionFailed' ? submitter?.pods?.toSorted(oldestFirst).at(-1) : undefined;
  const endedAt = isTerminal(status.jobStatus) ? parseTimestamp(status.rayJobInfo?.endTime) : undefined;
  const since = parseTimestamp(status.jobStatusCheckFailureStartTime) ?? submitter?.endedAt;
  const evidence = endedAt ? ['Ray reported the job as FAILED'] : [];
  const blame = endedAt ? 'application' : 'unclear';
  return (
    (ofSubmitter && failureOf(ofSubmitter)) ??
    failure(undefined, {
      ...details,
      blame,
      evidence,
      at: endedAt ?? since ?? seen.now,
      undated: !(endedAt ?? since),
    })
  );
}

export function recordFailed(observed: Observed, failed: Failed, status: RayJobStatus): Ending {
  const { recovery, seen } = observed;
  const { history, failures } = failuresOf(observed);
  const run = runOf(observed, status);
  if (failed.known?.reason.endsWith('DeadlineExceeded'))
    return recordFailure({ ...recovery, history }, { ...run, own: failed.known, others: [] }, seen);
  const reported = failed.known ?? ownFailure(observed, failed, status);
  // A job that Ray has reported as failed may have done so before its head did.
  const ofHead = headFailure(observed, failures);
  const isHeadFirst = ofHead && (reported.blame !== 'application' || ofHead.from <= reported.at);
  const own = isHeadFirst ? ofHead : reported;
  const others = isHeadFirst ? [] : workerFailures(failures, failed.message);
  const pods = [...clusterPods(observed), ...(observed.submitter?.pods ?? [])];
  return recordFailure({ ...recovery, history }, { ...run, own, others, pods }, seen);
}

export function reviseVerdict(observed: Observed): JobPlan {
  const before = historyOf(observed.job);
  const revised = withRevisedVerdict(before, () => failuresOf(observed).failures, observed.seen.now);
  return revised === before ? {} : { commit: { annotations: historyAnnotation(revised) } };
}
