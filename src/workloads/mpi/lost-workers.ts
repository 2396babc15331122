// The ways in which a launcher loses a worker, and for each the span of time in which it would have ended mpirun.
import * as z from 'zod';
import type { Pod } from '../../api/objects.ts';
import { containerStatusOf, hasFailed, nodeDeadSince } from '../../common/pods/state.ts';
import { MINUTE, parseTimestamp, SECOND } from '../../lib/time.ts';
import type { Exit } from './attempt.ts';

/** A launcher that runs for longer than this after a loss has gone on without the worker. */
const NOTICED_WITHIN = 30 * SECOND;
/** A dead node closes no connection, so mpirun learns of it only when TCP gives up. */
const DEAD_NODE_NOTICED_WITHIN = 20 * MINUTE;
/** A killed container's connections close before its end is recorded, and by another node's clock. */
const KILLING_TAKES = 5 * SECOND;

export const lossSchema = z.object({
  /** In words: `pod a was deleted or evicted`. */
  what: z.string(),
  /** The latest that it can have happened. */
  at: z.number(),
  /** The latest that mpirun would have exited because of it. */
  noticedBy: z.number(),
});
/** `from` is the earliest that it can have happened, if that is known. */
export type Loss = z.output<typeof lossSchema> & { from?: number };

export function lossOf(pod: string, how: string, at: number, onDeadNode = false): Loss {
  const noticedBy = at + (onDeadNode ? DEAD_NODE_NOTICED_WITHIN : NOTICED_WITHIN);
  return { what: `pod ${pod} ${how}`, at, noticedBy };
}

/** Whether the worker may have been lost while the launcher ran, and so shortly before it exited as to be the reason. */
export function explainsExit({ from = 0, at, noticedBy }: Loss, { startedAt, finishedAt }: Exit): boolean {
  return at >= startedAt && from <= finishedAt && finishedAt <= noticedBy;
}

/** Every loss that a worker's pod shows. The ranks run in `mainContainer`, or else in the first. */
export function* lossesOf(pod: Pod, mainContainer: string | undefined, now: number): Iterable<Loss> {
  const { name, deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;
  const main = containerStatusOf(pod, mainContainer) ?? containerStatusOf(pod);
  const { state, lastState, restartCount = 0 } = main ?? {};
  const endedAt = parseTimestamp(state?.terminated?.finishedAt);

  const deadSince = nodeDeadSince(pod);
  if (deadSince) yield lossOf(name, 'was on a node that stopped answering', deadSince, true);

  // A pod's deletion time is the end of its grace period, and it may go at any time in that.
  const killedAt = parseTimestamp(deletionTimestamp);
  if (killedAt) {
    const from = killedAt - deletionGracePeriodSeconds * SECOND;
    yield { ...lossOf(name, 'was deleted or evicted', endedAt ?? Math.max(killedAt, now)), from };
  } else if (hasFailed(pod) && pod.status?.reason) {
    const from = endedAt && endedAt - KILLING_TAKES;
    yield { ...lossOf(name, `failed: ${pod.status.reason}`, endedAt ?? now), from };
  }

  // An exit is a loss if it was an error or was followed by a restart. Otherwise the worker has done its part.
  const errorExit = !killedAt && state?.terminated?.exitCode ? state.terminated : undefined;
  for (const end of [lastState?.terminated, errorExit].filter((each) => each !== undefined)) {
    const at = parseTimestamp(end.finishedAt);
    const how = `exited with code ${end.exitCode}${end.reason === 'OOMKilled' ? ' (OOMKilled)' : ''}`;
    yield { ...lossOf(name, how, at ?? now), from: at && at - (end.exitCode >= 128 ? KILLING_TAKES : 0) };
  }

  // Kubernetes keeps only a container's last two runs. If there were more, the earlier of the two began with a restart.
  const runs = [lastState?.terminated, state?.terminated ?? state?.running].filter(Boolean);
  const restartedAt = parseTimestamp(runs[0]?.startedAt);
  if (restartedAt && restartCount >= runs.length) yield lossOf(name, 'was restarted', restartedAt);
}
