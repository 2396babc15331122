import { setTimeout as sleep } from 'node:timers/promises';
import { pods } from '../../api/core-kinds.ts';
import type { Pod } from '../../api/objects.ts';
import { whyAnyStuck } from '../../common/pods/diagnosis.ts';
import { isFinished, isReady } from '../../common/pods/state.ts';
import { reportedCause, summaryOf } from '../../inspect/live/reported-status.ts';
import type { Planners } from '../../inspect/planners.ts';
import { isInDoubt } from '../../kube/errors.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Summary } from '../../plan/controller.ts';
import { SIMULATED_HOST_ADDRESS } from '../../sandbox/addresses.ts';
import { plannersFor } from '../commands/setup.ts';
import type { Job, SubmittedJob } from './job-kinds.ts';
import { JobOutput } from './output.ts';

const INTERVAL = SECOND / 2;
const TOLERATED_FAILURES = 20;
/** Long enough for a cluster to add a node. */
const STUCK_MINUTES = 10;

async function observe({
  client,
  resource,
  address,
  signal,
}: SubmittedJob): Promise<{ job: Job; all: Pod[] }> {
  for (let failures = 0; ; failures++) {
    signal.throwIfAborted();
    try {
      const job = await client.get(resource, address);
      // Read second, so that the pods are no older than the job's outcome.
      if (job) return { job, all: await client.list(pods, { namespace: address.namespace }) };
      throw new UserError(`${resource.kind} ${address.name} was deleted before its result could be read`);
    } catch (error) {
      if (!isInDoubt(error) || failures >= TOLERATED_FAILURES) throw error;
      await sleep(INTERVAL);
    }
  }
}

export interface JobProgress extends Pick<Summary, 'state' | 'outcome'> {
  detail?: string;
  /** Waiting alone may never get it further. */
  isStuck?: boolean;
}

/** From the job's status. Nobody will correct an invalid spec here, so that counts as a failure. */
export function progressOf(job: Job, planners: Planners): JobProgress {
  const summary = summaryOf(job, planners);
  const { state, outcome, cause, invalid } = summary;
  if (outcome) return { state, outcome, detail: cause && `${cause.reason}: ${cause.message}` };
  const reported = reportedCause(job, summary);
  return {
    state,
    outcome: invalid ? 'failed' : undefined,
    detail: reported?.message,
    isStuck: reported?.stuck,
  };
}

/** Reports each change in the job and its pods, prints its output as it comes, and returns how it ended. */
export async function followJob(submitted: SubmittedJob): Promise<JobProgress> {
  // Only their summaries are used, which no setting changes.
  const planners = await plannersFor({}, {});
  const { address, kind, say } = submitted;
  const output = new JobOutput(submitted);
  const began = Date.now();
  let [lastLine, notStuckAt] = ['', began];
  try {
    for (; ; await sleep(INTERVAL)) {
      const { job, all } = await observe(submitted);
      if (all.some(({ status }) => status?.hostIP === SIMULATED_HOST_ADDRESS)) {
        throw new UserError('this cluster only simulates pods, so the job would never run');
      }
      await output.poll(job, all);
      const progress = progressOf(job, planners);
      if (progress.outcome) {
        await output.drain();
        return progress;
      }

      const live = all.filter((pod) => !isFinished(pod));
      const podCause = whyAnyStuck(live);
      const why = podCause?.message ?? progress.detail;
      if (!podCause && !progress.isStuck) notStuckAt = Date.now();
      if (Date.now() - notStuckAt > STUCK_MINUTES * MINUTE)
        throw new UserError(`gave up after ${STUCK_MINUTES} minutes: ${why}`);
      const ready = live.length > 0 ? `, ${live.filter(isReady).length} of ${live.length} pods ready` : '';
      const line = `${progress.state}${ready}${why ? `; ${why}` : ''}`;
      const seconds = String(Math.round((Date.now() - began) / SECOND)).padStart(3);
      if (line !== lastLine) say(`${seconds} s  ${kind.kind} ${address.name}: ${line}`);
      lastLine = line;
    }
  } finally {
    output.close();
  }
}
