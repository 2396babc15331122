// A workload's GPU time, as stored on it. It says what is held since when, so it changes only when that does.
import * as z from 'zod';
import type { KubeObject } from '../../api/objects.ts';
import { sameJson } from '../../lib/json.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import { GPU_TIME, restoreNameOf } from '../../plan/stored-state.ts';
import { jsonAnnotation } from '../annotations.ts';
import {
  type ByCause,
  GPU_CAUSES,
  type GpuCause,
  largestCause,
  scaled,
  sumByCause,
  totalOf,
} from './by-cause.ts';

export * from './by-cause.ts';

const MAX_PAST = 32;

const byCause = z.partialRecord(z.enum(GPU_CAUSES), z.number().min(0).max(1e15));
const time = z.number().min(0).max(1e13);
const schema = z.object({
  /** The UID of the workload that it was written for. */
  of: z.string(),
  /** Each stretch's start and GPU-seconds. It ends where the next begins, and the last at `since`. */
  past: z.array(z.tuple([time, byCause])).max(4 * MAX_PAST),
  since: time,
  /** The GPUs held from then on. */
  held: byCause,
  phase: z.enum(['starting', 'running', 'recovering', 'hung', 'idle', 'finished']),
});

export type Account = z.output<typeof schema>;
/** What the workload as a whole is doing. */
export type Phase = Account['phase'];

export const ACCOUNT = jsonAnnotation(GPU_TIME, schema);

/** A copy of a workload has none. A restored one keeps its past, but its pods did not last through the restore. */
export function accountOf(workload: KubeObject): Account | undefined {
  const [stored, { uid }] = [ACCOUNT.read(workload), workload.metadata];
  if (!stored || stored.of === uid) return stored;
  return restoreNameOf(workload) ? { ...stored, of: uid, held: {}, phase: 'starting' } : undefined;
}

interface Stretch {
  from: number;
  to: number;
  seconds: ByCause;
}

function pastOf({ past, since }: Account): Stretch[] {
  return past.map(([from, seconds], index) => ({ from, to: past[index + 1]?.[0] ?? since, seconds }));
}

function stretchesOf(account: Account, now: number): Stretch[] {
  const { since, held } = account;
  const open = { from: since, to: now, seconds: scaled(held, (now - since) / SECOND) };
  const hasBegun = account.past.length > 0 || totalOf(held) > 0;
  return [...pastOf(account), open].filter(({ from, to }) => hasBegun && from < to);
}

/** The part of each stretch that lies between two times. */
function within(stretches: readonly Stretch[], start: number, end: number): Stretch[] {
  return stretches.flatMap((whole) => {
    const [from, to] = [Math.max(whole.from, start), Math.min(whole.to, end)];
    const share = (to - from) / (whole.to - whole.from);
    return from < to ? { from, to, seconds: scaled(whole.seconds, share) } : [];
  });
}

export function secondsIn(account: Account, to: number, from = 0): ByCause {
  return sumByCause(within(stretchesOf(account, to), from, to).map(({ seconds }) => seconds));
}

/** GPU-seconds up to `to`, and by default from the start of the workload's life. */
export function gpuTimeOf(workload: KubeObject, to: number, from = 0): ByCause {
  const account = accountOf(workload);
  return account ? secondsIn(account, to, from) : {};
}

export interface Span {
  from: number;
  to: number;
  /** The one with the most GPUs. Without it, none was held. */
  cause?: GpuCause;
  /** The mean number held. */
  gpus: ByCause;
}

/** Oldest first and without gaps, from when the workload first held a GPU. */
export function timelineOf(workload: KubeObject, now: number): Span[] {
  const account = accountOf(workload);
  return (account ? stretchesOf(account, now) : []).map(({ from, to, seconds }) => ({
    from,
    to,
    cause: largestCause(seconds),
    gpus: scaled(seconds, SECOND / (to - from)),
  }));
}

/** Joins the neighbours that show least apart: short, long ago, and of one cause. The totals stay as they are. */
function shortened(stretches: readonly Stretch[], now: number): Account['past'] {
  const all = [...stretches];
  while (all.length > MAX_PAST) {
    const pairs = all.slice(1).map((second, index) => {
      const first = all[index] ?? second;
      const weight = largestCause(first.seconds) === largestCause(second.seconds) ? 1 : 20;
      return { index, first, second, loss: ((second.to - first.from) * weight) / (now - second.to + MINUTE) };
    });
    const { index, first, second } = pairs.reduce((least, pair) => (pair.loss < least.loss ? pair : least));
    all.splice(index, 2, { ...first, to: second.to, seconds: sumByCause([first.seconds, second.seconds]) });
  }
  return all.map(({ from, seconds }) => [from, seconds]);
}

/** The account with `held` from `time` on. It is the same object if nothing changes. */
export function recorded(account: Account, time: number, held: ByCause, phase: Phase): Account {
  if (sameJson(account.held, held)) return phase === account.phase ? account : { ...account, phase };
  // The last leader's clock may have been ahead of this one's.
  const since = Math.max(time, account.since);
  return { of: account.of, past: shortened(stretchesOf(account, since), since), since, held, phase };
}

/** A hang or idleness is noticed late. This gives it what was counted as running since it began. */
export function backdated(account: Account, cause: GpuCause, began: number): Account {
  const past = pastOf(account);
  const moved = within(past, began, Infinity).map(({ seconds: { running = 0, ...others }, ...times }) => ({
    ...times,
    seconds: sumByCause([others, { [cause]: running }]),
  }));
  return { ...account, past: shortened([...within(past, 0, began), ...moved], account.since) };
}
