// Open MPI 5 exits with 0 when it loses a worker. So an exit with 0 is a success only if no worker was lost just before.
import * as z from 'zod';
import { findCondition } from '../../api/conditions.ts';
import type { Pod } from '../../api/objects.ts';
import { MINUTE, parseTimestamp, SECOND } from '../../lib/time.ts';
import type { Blueprint } from './blueprint.ts';
import { hasFailed } from './members.ts';

/** A launcher that runs for longer than this after a loss has gone on without the worker. */
const NOTICED_WITHIN = 30 * SECOND;
/** A dead node closes no connection, so mpirun learns of it only when TCP gives up. */
const SILENCE_NOTICED_WITHIN = 20 * MINUTE;
/** A killed container's connections close before its end is recorded, and by another node's clock. */
const KILLING_TAKES = 5 * SECOND;

export const loss = z.object({
  what: z.string(),
  /** The latest that it can have happened. */
  at: z.number(),
  /** The latest that mpirun would have ended of it. */
  noticedBy: z.number(),
});
/** `from` is the earliest that it can have happened, if that is known. */
export type Loss = z.output<typeof loss> & { from?: number };

export function lossOf(pod: string, how: string, at: number, isSilent = false): Loss {
  const noticedBy = at + (isSilent ? SILENCE_NOTICED_WITHIN : NOTICED_WITHIN);
  return { what: `pod ${pod} ${how}`, at, noticedBy };
}

export function explains(
  { from = 0, at, noticedBy }: Loss,
  run: { startedAt: number; finishedAt: number },
): boolean {
  return at >= run.startedAt && from <= run.finishedAt && run.finishedAt <= noticedBy;
}

/** When a node stops answering, Kubernetes marks its pods unready, and leaves their containers as they last were. */
export function silentSince({ status }: Pod): number | undefined {
  const ready = findCondition(status?.conditions, 'Ready');
  const isSilent =
    ready?.status === 'False' &&
    ready.reason !== 'ReadinessGatesNotReady' &&
    status?.containerStatuses?.every((container) => container.ready);
  return isSilent ? parseTimestamp(ready.lastTransitionTime) : undefined;
}

/** What a worker's pod shows of the ways in which it took its ranks down. */
export function* lossesOf({ spec }: Blueprint, pod: Pod, now: number): Iterable<Loss> {
  const { name, deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;
  const statuses = pod.status?.containerStatuses ?? [];
  const named = (container?: string) => statuses.find((status) => status.name === container);
  const {
    state,
    lastState,
    restartCount = 0,
  } = named(spec.mainContainer) ?? named(pod.spec.containers[0]?.name) ?? {};
  const endedAt = parseTimestamp(state?.terminated?.finishedAt);

  const silent = silentSince(pod);
  if (silent) yield lossOf(name, 'was on a node that stopped answering', silent, true);

  const killedAt = parseTimestamp(deletionTimestamp);
  if (killedAt) {
    const from = killedAt - deletionGracePeriodSeconds * SECOND;
    yield { ...lossOf(name, 'was deleted or evicted', endedAt ?? Math.max(killedAt, now)), from };
  } else if (hasFailed(pod) && pod.status?.reason) {
    const from = endedAt && endedAt - KILLING_TAKES;
    yield { ...lossOf(name, `failed: ${pod.status.reason}`, endedAt ?? now), from };
  }

  // A worker that exits with 0, and stays so, is taken to have done its part.
  const ownEnd = !killedAt && state?.terminated?.exitCode ? state.terminated : undefined;
  for (const end of [lastState?.terminated, ownEnd].filter((each) => each !== undefined)) {
    const at = parseTimestamp(end.finishedAt);
    const how = `exited with code ${end.exitCode}${end.reason === 'OOMKilled' ? ' (OOMKilled)' : ''}`;
    yield { ...lossOf(name, how, at ?? now), from: at && at - (end.exitCode >= 128 ? KILLING_TAKES : 0) };
  }

  // Kubernetes keeps only a container's last two runs.
  const runs = [lastState?.terminated, state?.terminated ?? state?.running].filter(Boolean);
  const restartedAt = parseTimestamp(runs[0]?.startedAt);
  if (restartedAt && restartCount >= runs.length) yield lossOf(name, 'was restarted', restartedAt);
}
