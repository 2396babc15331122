// Shows a workload's progress, and a job's output, until it ends.
import { createdAt, type KubeObject } from '../../api/objects.ts';
import { clusterClock } from '../../inspect/live/operator-lease.ts';
import type { Snapshot } from '../../inspect/live/snapshot.ts';
import { valueAt } from '../../lib/json.ts';
import { parseTimestamp } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import { readLogs } from '../../manage/logs/read.ts';
import { isJob } from '../../manage/logs/sources.ts';
import { referenceTo } from '../../manage/names.ts';
import { type Ending, waitFor, type WaitOptions } from '../../manage/wait.ts';
import { WorkloadWatch } from '../../manage/workload-watch.ts';
import { EXIT } from './exit-codes.ts';
import { lasting, type Screen } from './screen.ts';
import { type ClusterFlags, commandsFor } from './session.ts';

export interface Following extends Pick<WaitOptions, 'state' | 'progress'> {
  snapshot: Snapshot;
  screen: Screen;
  flags: ClusterFlags;
  signal: AbortSignal;
  showsOutput?: boolean;
}

const CODES: Record<Ending['result'], number> = {
  succeeded: 0,
  ready: 0,
  reached: 0,
  failed: EXIT.failed,
  invalid: EXIT.failed,
  deleted: EXIT.deleted,
};

function timeTaken(job: KubeObject): string {
  const end = valueAt(job, ['status', 'endTime']) ?? valueAt(job, ['status', 'completionTime']);
  const time = typeof end === 'string' ? parseTimestamp(end) : undefined;
  return time === undefined || time < createdAt(job) ? '' : ` after ${lasting(time - createdAt(job))}`;
}

/** Sets the exit code, and returns the sentence to print. */
export function conclude({ result, workload, cause }: Ending, state?: string): string {
  process.exitCode = CODES[result];
  const words = {
    succeeded: `succeeded${timeTaken(workload)}`,
    failed: `failed${timeTaken(workload)}`,
    ready: 'is ready',
    reached: `is ${state?.toLowerCase()}`,
    invalid: 'is invalid',
    deleted: 'was deleted',
  };
  return `${referenceTo(workload)} ${words[result]}${cause ? `: ${cause}` : '.'}`;
}

/** Undefined if `signal` aborted first. */
export async function follow(workload: KubeObject, following: Following): Promise<Ending | undefined> {
  const { snapshot, screen, flags, signal, state, showsOutput } = following;
  const hint = `For more: ${commandsFor(workload, flags)('muster why')}`;
  const now = await clusterClock(snapshot.client);
  const watch = await WorkloadWatch.start(snapshot, workload);
  const done = new AbortController();
  const options = { follow: true, watch, signal: AbortSignal.any([signal, done.signal]) };
  // The outcome matters more than the output, so a failure to read that is only reported.
  const output = showsOutput
    ? readLogs(snapshot, workload, options, (entries) => screen.print(entries)).catch((error: unknown) =>
        screen.warn(`the output cannot be read: ${messageOf(error)}`),
      )
    : undefined;
  try {
    const ending = await waitFor(snapshot, watch, {
      state,
      signal,
      now,
      progress(progress) {
        screen.progress(progress, hint);
        following.progress?.(progress);
      },
    });
    if (ending?.result === 'succeeded' || (ending?.result === 'failed' && isJob(workload))) await output;
    return ending;
  } finally {
    done.abort();
    watch.close();
    screen.clear();
  }
}

function sayHowToReturn(job: KubeObject, { screen, flags }: Pick<Following, 'screen' | 'flags'>): void {
  const command = commandsFor(job, flags);
  screen.say(`  Its output:   ${command('muster logs', '-f')}`);
  screen.say(`  Its outcome:  ${command('muster wait')}`);
  screen.say(`  To stop it:   ${command('kubectl delete')}`);
}

/** What `submit` and `rerun` do with the job that they have created. */
export async function attach(job: KubeObject, following: Following, detaches = false): Promise<void> {
  const { screen, signal, flags } = following;
  if (detaches) {
    sayHowToReturn(job, following);
    return console.log(referenceTo(job));
  }
  const ending = await follow(job, { ...following, showsOutput: true }).catch((error: unknown) => {
    if (signal.aborted) return undefined;
    screen.say(`${referenceTo(job)} goes on, but cannot be followed: ${messageOf(error)}`, 'red');
    process.exitCode = EXIT.error;
    return undefined;
  });
  if (!ending) {
    if (signal.aborted) screen.say(`Detached. ${referenceTo(job)} goes on in the cluster.`, 'bold');
    return sayHowToReturn(job, following);
  }
  screen.say(conclude(ending), ending.result === 'succeeded' ? 'green' : 'red');
  if (ending.result === 'failed') screen.say(`  For more: ${commandsFor(job, flags)('muster why')}`);
}
