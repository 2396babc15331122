import { styleText } from 'node:util';
import { destination, type Logger, multistream, pino, stdTimeFunctions } from 'pino';
import { isObject } from '../lib/json.ts';
import { messageOf, UserError } from '../lib/user-error.ts';

type LogFormat = 'json' | 'console';

const COLOURS: Record<string, Parameters<typeof styleText>[0]> = {
  debug: 'gray',
  info: 'green',
  warn: 'yellow',
  error: 'red',
};

/** One JSON record as a line for people: `12:00:01 info  RayJob default/pi Created RayCluster pi-x2k9b`. */
export function readable(record: string, colour: boolean): string {
  const { time, level, msg, kind, namespace, name, err, ...rest } = JSON.parse(record) as Record<
    string,
    string | undefined
  >;
  const paint = (style: Parameters<typeof styleText>[0], text: string) =>
    colour ? styleText(style, text, { validateStream: false }) : text;
  const subject = [kind, [namespace, name].filter(Boolean).join('/')].filter(Boolean).join(' ');
  const details = Object.entries(rest).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  const parts = [
    paint('gray', time?.slice(11, 19) ?? ''),
    paint(COLOURS[level ?? ''] ?? 'red', (level ?? '').padEnd(5)),
    subject && paint('bold', subject),
    msg,
    details.length > 0 && paint('gray', details.join(' ')),
  ];
  const stack: unknown = isObject(err) ? err.stack : undefined;
  return `${parts.filter(Boolean).join(' ')}${typeof stack === 'string' ? `\n${stack}` : ''}\n`;
}

function output(
  target: string | number,
  format: LogFormat,
  colour: boolean,
): { write(record: string): void } {
  try {
    const stream = destination({ dest: target, sync: true, mkdir: true });
    return format === 'json' ? stream : { write: (record) => void stream.write(readable(record, colour)) };
  } catch (error) {
    throw new UserError(`--log-file-path: ${messageOf(error)}`);
  }
}

/** zap's levels above `error` have no twin here, and its numbers are shades of `debug`. */
function levelOf(flag: unknown = 'info'): string {
  const level = String(flag)
    .replace(/^\d+$/, 'debug')
    .replace(/^panic$/, 'error');
  if (level in COLOURS) return level;
  throw new UserError(
    `--zap-log-level: there is no level "${level}"; choose from ${Object.keys(COLOURS).join(', ')}`,
  );
}

const formatOf = (flag: unknown) => (flag === 'json' || flag === 'console' ? flag : undefined);

/** JSON, or lines for people when standard output is a terminal. Flags go by their camel-cased names. */
export function createLogger(flags: Readonly<Record<string, unknown>>): Logger {
  const { isTTY } = process.stdout;
  const format = formatOf(flags.logStdoutEncoder ?? flags.zapEncoder) ?? (isTTY ? 'console' : 'json');
  const streams = [output(1, format, isTTY && !process.env.NO_COLOR)];
  if (typeof flags.logFilePath === 'string' && flags.logFilePath) {
    streams.push(output(flags.logFilePath, formatOf(flags.logFileEncoder) ?? 'json', false));
  }
  const options = {
    level: levelOf(flags.zapLogLevel),
    base: null,
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  return pino(options, multistream(streams.map((stream) => ({ stream, level: 'trace' }))));
}
