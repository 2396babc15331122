// The ExitCode policy. A replaced pod takes its history with it, so the count is kept on the job.
import * as z from 'zod';
import { aboutOf, waiting } from '../../../model/cause.ts';
import { fingerprint } from '../../../model/fingerprint.ts';
import { parseJson } from '../../../model/json.ts';
import { annotationOf, type Pod } from '../../../model/objects.ts';
import { backOff, MINUTE, SECOND } from '../../../model/time.ts';
import type { Blueprint } from '../blueprint.ts';
import { exitCodeOf, howItEnded } from '../causes.ts';
import { hasFailed } from '../members.ts';
import { launcherName } from '../names.ts';
import type { Retry, Run } from '../runtime.ts';

const RETRIES = 'muster.dev/retries';
const FIRST_DELAY = 5 * SECOND;
const LONGEST_DELAY = 5 * MINUTE;

const ledger = z.object({
  /** A copy of the job starts from nothing. */
  job: z.string(),
  count: z.int(),
  /** Times that pods failed, however many did. */
  rounds: z.int(),
  /** Those already counted, until they are gone. */
  pods: z.array(z.string()),
  dueAt: z.number(),
});
type Ledger = z.output<typeof ledger>;

function storedLedger({ resource }: Blueprint): Ledger {
  const blank = { job: resource.metadata.uid, count: 0, rounds: 0, pods: [], dueAt: 0 };
  const stored = ledger.safeParse(parseJson(annotationOf(resource, RETRIES))).data;
  return stored?.job === blank.job ? stored : blank;
}

export function roleOfPod(job: Blueprint, pod: Pod): Blueprint['worker'] {
  return pod.metadata.name === launcherName(job) ? job.launcher : job.worker;
}

/** Killed by a signal or by its node, rather than by an error of its own. */
export function isRetried(job: Blueprint, pod: Pod): boolean {
  if (!hasFailed(pod) || roleOfPod(job, pod).restartPolicy !== 'ExitCode') return false;
  return pod.status?.reason !== undefined || (exitCodeOf(pod) ?? 128) >= 128;
}

/** The failed pods to replace, and the ledger with them counted. */
export function retriesOf({ job, members, seen }: Run): { failed: Pod[]; ledger: Ledger } {
  const failed = [...members.launchers, ...members.workers.values()].filter((pod) => isRetried(job, pod));
  const before = storedLedger(job);
  const counted = new Set(before.pods);
  const pods = failed.map(({ metadata }) => fingerprint(metadata.uid));
  const added = pods.filter((id) => !counted.has(id)).length;
  if (added === 0) return { failed, ledger: before };
  const joins = added < pods.length;
  const dueAt = joins ? before.dueAt : seen.now + backOff(before.rounds, FIRST_DELAY, LONGEST_DELAY);
  const rounds = before.rounds + Number(!joins);
  return { failed, ledger: { job: before.job, count: before.count + added, rounds, pods, dueAt } };
}

export function retry(run: Run): Retry | undefined {
  const { failed, ledger } = retriesOf(run);
  const [first] = failed;
  if (!first) return undefined;
  const message = `${howItEnded(first)}, and will be replaced`;
  const isDue = run.seen.now >= ledger.dueAt;
  return {
    annotations: { [RETRIES]: JSON.stringify(ledger) },
    message,
    due: isDue ? failed : [],
    wakeAt: isDue ? undefined : ledger.dueAt,
    cause: waiting('Restarting', message, { about: aboutOf(first) }),
  };
}
