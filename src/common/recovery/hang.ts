// A job whose output has not changed for its hang timeout. Only the operator's clock is used, since a node's may differ.
import type { Pod } from '../../api/objects.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import { type Event, warningEvent } from '../../plan/controller.ts';
import type { Answer } from '../../plan/probe.ts';
import { failure } from './failures.ts';
import type { Failure } from './history.ts';
import { HANG_TIMEOUT } from './settings.ts';

/** For a plan's notes. Losing it only starts the timeout again. */
export interface Silence {
  /** Differs whenever there is new output. */
  mark: string;
  since: number;
}

export interface HangCheck {
  silence?: Silence;
  hang?: Failure;
  wakeAt?: number;
  events?: Event[];
}

interface Output {
  /** Where the output comes from. Another run starts the timeout again. */
  pod: Pod;
  run: string;
  read(probe: { every: number; epoch: string }): Answer<string> | undefined;
}

/** Output that cannot be read is never taken for silence. */
export function checkForHang(
  output: Output,
  timeout: number,
  noted: Silence | undefined,
  now: number,
): HangCheck {
  const before = noted?.mark.startsWith(`${output.run} `) ? noted : undefined;
  const isDue = before !== undefined && before.since + timeout <= now;
  const every = Math.min(Math.max(timeout / 10, SECOND), MINUTE);
  // The new epoch discards the last answer, so only one from after the timeout can show a hang.
  const answer = output.read({ every, epoch: isDue ? `after ${before.since}` : 'before' });
  if (!answer) return { silence: before };
  if (!answer.ok) {
    const message = `${HANG_TIMEOUT} has no effect while the job's output cannot be read: ${answer.error}`;
    return { events: [warningEvent('HangCheckFailed', message)] };
  }
  const mark = `${output.run} ${answer.value}`;
  const silence = before?.mark === mark ? before : { mark, since: now };
  if (!isDue || silence !== before) return { silence, wakeAt: silence.since + timeout };
  const hang = failure(undefined, {
    blame: 'unclear',
    reason: 'Hung',
    message: `the job wrote no output for ${timeout / SECOND} s, which is its ${HANG_TIMEOUT}`,
    evidence: [`the output was read from pod ${output.pod.metadata.name}`],
    from: silence.since,
    at: silence.since + timeout,
  });
  return { silence, hang };
}
