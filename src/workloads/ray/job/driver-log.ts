// The job's own output, from Ray's log API. The Jobs API gives only the whole log, which may be gigabytes.
import { specHash } from '../../../api/hash.ts';
import { SECOND } from '../../../lib/time.ts';
import type { Endpoint, Probe, Reply } from '../../../plan/probe.ts';
import { describeError } from '../replies.ts';

const WATCHED_LINES = 200;

/** Ray insists on a node, and then reads from the driver's, whichever was named. */
const pathOf = (jobId: string, lines: number) =>
  `/api/v0/logs/file?node_id=driver&submission_id=${encodeURIComponent(jobId)}&lines=${lines}`;

function textOf(reply: Reply): string {
  if (reply.status !== 200) throw new Error(describeError(reply));
  return reply.body;
}

function markOf(reply: Reply): string {
  const text = textOf(reply);
  // The lines have no times, so a log that only repeats itself looks the same whether or not it grows.
  const isFull = text.split('\n').length >= WATCHED_LINES;
  const half = Math.floor(text.length / 2);
  if (isFull && text.indexOf(text.slice(half)) < half)
    throw new Error(
      `its last ${WATCHED_LINES} lines repeat themselves, so new ones cannot be told from old ones`,
    );
  return specHash(text);
}

/** Its answer changes with every new line. */
export function outputProbe(endpoint: Endpoint, jobId: string, timing: { every: number }): Probe<string> {
  return { endpoint, path: pathOf(jobId, WATCHED_LINES), read: markOf, ...timing };
}

export function logEndProbe(endpoint: Endpoint, jobId: string, lines: number): Probe<string> {
  const read = (reply: Reply) => textOf(reply).trimEnd();
  return { endpoint, path: pathOf(jobId, lines), every: 10 * SECOND, quoted: true, read };
}
