// The end of a container's log, masked and short enough to quote.
import { stripVTControlCharacters } from 'node:util';
import { pods } from '../api/core-kinds.ts';
import type { Pod } from '../api/objects.ts';
import { UserError } from '../lib/user-error.ts';
import { type Client, pathOf } from './client.ts';
import type { Mask } from './secret-masking.ts';

const MAX_BYTES = 8 * 2 ** 20;
const MAX_LINE_LENGTH = 300;
/** The kubelet's answer, with status 200, once a container's files are gone. */
const GONE = 'unable to retrieve container logs';

/** What `ray start` prints when all goes well. It may come after the error, whose stream is not buffered. */
const BANNER = /^\S+ \S+\t(V?INFO|SUCC) (scripts|usage_lib)\.py:\d+ --/;
/** When one of its processes dies, `ray start` says which, and then prints 200 lines of each of its log files. */
const PROCESS_LOG = /^.{0,80}----- BEGIN \S+ tail .*\n([^]*?)^.{0,80}----- END \S+ tail .*$/gm;
const ERROR_LINE = /\[\S+ \S+ [ECF] \d+ \d+\]|\b(ERROR|CRITICAL)\b|\w(Error|Exception):/;
const ERRORS_PER_PROCESS_LOG = 3;
const RAY_LINES = 1000;

const linesOf = (text: string) =>
  text
    .split(/[\n\r]/)
    .map((line) => line.trimEnd())
    .filter(Boolean);

/** Leaves out Ray's banner, and all but the errors of the process logs that it quotes. */
function withoutRayNoise(log: string): string[] {
  const errorsIn = (quoted: string) => linesOf(quoted).filter((line) => ERROR_LINE.test(line));
  const short = log.replaceAll(PROCESS_LOG, (_, quoted: string) =>
    errorsIn(quoted).slice(-ERRORS_PER_PROCESS_LOG).join('\n'),
  );
  return linesOf(short).filter((line) => !BANNER.test(line));
}

/** The last lines that are not blank. After a failure, Ray's routine output is left out, unless there is nothing else. */
export function excerpt(log: string, mask: Mask, count: number, hasFailed: boolean): string[] {
  // A colour code in the middle of a value would hide it from the mask.
  const text = mask(stripVTControlCharacters(log));
  const relevant = hasFailed ? withoutRayNoise(text) : [];
  return (relevant.length > 0 ? relevant : linesOf(text))
    .slice(-count)
    .map((line) => (line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line));
}

export interface LogEnd {
  container: string;
  /** Of the run before the container's last restart. */
  previous: boolean;
  hasFailed: boolean;
  lines: number;
  timeout: number;
  /** Without a retry. */
  once?: boolean;
}

/** Throws a `UserError` that says why there is none to show. */
export async function readLogEnd(client: Client, pod: Pod, mask: Mask, wanted: LogEnd): Promise<string[]> {
  const { container, hasFailed, lines, timeout, once } = wanted;
  const tailLines = lines + (hasFailed ? RAY_LINES : 0);
  const path = pathOf(pods, pod.metadata, 'log');
  const read = (previous: boolean) =>
    client.text({ path, query: { container, previous, tailLines, limitBytes: MAX_BYTES }, timeout, once });
  let text = await read(wanted.previous);
  // The kubelet may have restarted the container since its status was read.
  if (text.startsWith(GONE)) text = await read(!wanted.previous).catch(() => text);
  if (text.startsWith(GONE)) throw new UserError('the node no longer has it');
  // The limit cuts off the end, and may cut a Secret's value in two.
  if (Buffer.byteLength(text) >= MAX_BYTES) throw new UserError('its last lines are longer than 8 MiB');
  return excerpt(text, mask, lines, hasFailed);
}
