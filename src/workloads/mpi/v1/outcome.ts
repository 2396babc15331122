import { isRunning, restartCount } from '../../../common/pods/state.ts';
import { howItEnded, neverReachable } from '../causes.ts';
import { pastDeadline } from '../deadline.ts';
import { hasFailed, isEvicted } from '../members.ts';
import { isRetried, roleOfPod, storedLedger, whyNoRetry } from '../retries.ts';
import type { Outcome, Run } from '../runtime.ts';

const failed = (message: string, reason = 'MPIJobFailed'): Outcome => ({ type: 'Failed', reason, message });

function overBackoffLimit(run: Run): Outcome | undefined {
  const { job, members } = run;
  const limit = job.policy.backoffLimit;
  if (limit === undefined) return undefined;
  const spent = whyNoRetry(run, limit);
  if (spent) return failed(spent);
  const restarts = [...members.launchers, ...members.workers.values()]
    .filter((pod) => isRunning(pod) && roleOfPod(job, pod).restartPolicy !== 'Never')
    .reduce((sum, pod) => sum + restartCount(pod), 0);
  // Without ExitCode, the count is of launchers that lost a worker, which would have been restarts.
  const byExitCode = [job.launcher, job.worker].some(({ restartPolicy }) => restartPolicy === 'ExitCode');
  const total = restarts + (byExitCode ? 0 : storedLedger(run).count);
  return restarts > 0 && total >= limit
    ? failed(`containers restarted ${total} times, and backoffLimit is ${limit}`)
    : undefined;
}

export function outcome(run: Run): Outcome | undefined {
  const { job, members, attempt } = run;
  if (attempt.succeeded)
    return { type: 'Succeeded', reason: 'MPIJobSucceeded', message: `MPIJob ${job.name} succeeded` };
  // Workers first: one that dies takes the launcher with it.
  const fatal = [...members.workers.values(), ...members.launchers].find(
    (pod) => hasFailed(pod) && !isRetried(job, pod),
  );
  if (fatal) return failed(howItEnded(fatal), isEvicted(fatal) ? 'MPIJobEvicted' : undefined);
  if (attempt.lost && job.launcher.restartPolicy === 'Never') return failed(attempt.lost);
  return overBackoffLimit(run) ?? pastDeadline(run) ?? neverReachable(run, (pod) => isRetried(job, pod));
}
