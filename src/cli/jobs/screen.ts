// A workload's output goes to stdout, and all else to stderr. On a terminal, one line of progress is rewritten in place.
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { escapeControls } from '../../inspect/terminal/escape.ts';
import { fitted, type Paint, paintFor, type Style } from '../../inspect/terminal/text.ts';
import { SECOND } from '../../lib/time.ts';
import type { LogEntry } from '../../manage/logs/read.ts';
import type { Progress } from '../../manage/wait.ts';

type Stream = NodeJS.WritableStream & { isTTY?: boolean; columns?: number };

const CLEAR_LINE = '\r\u001b[K';
// oxlint-disable-next-line no-control-regex
const COLOUR_OR_RETURN = /(\u001b\[[\d;]*m|\r)/;
/** In a log, a line that differs only in its counts is not worth more. */
const COUNTS_EVERY = 10 * SECOND;

/** Keeps colours, and the carriage returns of a progress bar. Nothing else may control the terminal. */
export function forTerminal(text: string, prefix = ''): string {
  const safe = (part: string) => (part === '\r' ? part + prefix : part);
  const parts = text.replace(/\r$/, '').split(COLOUR_OR_RETURN);
  const line = parts
    .map((part, index) => (index % 2 === 1 ? safe(part) : escapeControls(stripVTControlCharacters(part))))
    .join('');
  return prefix + line + (line.includes('\u001b') ? '\u001b[0m' : '');
}

/** `42 s`, `3 min 5 s`, `2 h 10 min` */
export function lasting(milliseconds: number): string {
  const seconds = Math.round(milliseconds / SECOND);
  if (seconds < 120) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${seconds % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export class Screen {
  readonly #out: Stream;
  readonly #err: Stream;
  readonly #paint: Paint;
  readonly #paintOut: Paint;
  readonly #isLive: boolean;
  readonly #began = performance.now();
  #hasStatus = false;
  #last = { gist: '', text: '', at: 0 };
  #hasHinted = false;

  constructor(out: Stream = process.stdout, err: Stream = process.stderr, env = process.env) {
    [this.#out, this.#err] = [out, err];
    [this.#paintOut, this.#paint] = [paintFor(out, env), paintFor(err, env)];
    this.#isLive = err.isTTY === true && env.TERM !== 'dumb';
  }

  say(text: string, style?: Style): void {
    this.clear();
    this.#err.write(`${this.#paint(style, text)}\n`);
  }

  warn(text: string): void {
    this.say(`Warning: ${text}`, 'yellow');
  }

  /** Shown only on a terminal, until anything else is. */
  status(text: string): void {
    if (!this.#isLive) return;
    this.#err.write(CLEAR_LINE + fitted(this.#paint('dim', text), this.#err.columns || 80));
    this.#hasStatus = true;
  }

  clear(): void {
    if (this.#hasStatus) this.#err.write(CLEAR_LINE);
    this.#hasStatus = false;
  }

  /** A new state, and a cause that may need the user, each get a line that stays. `hint` follows the first such cause. */
  progress({ state, readyPods, pods, cause }: Progress, hint: string): void {
    const now = performance.now();
    const isQuiet = state === 'Running' && !cause;
    const counts = pods > 0 && !isQuiet ? `, ${readyPods} of ${pods} pods ready` : '';
    const text = `${state}${counts}${cause ? `: ${cause.message}` : ''}`;
    const line = `[${lasting(now - this.#began)}] ${text}`;
    const gist = `${state} ${cause?.stuck || !this.#isLive ? cause?.reason : ''}`;
    const isDue =
      (cause?.stuck || !this.#isLive) && text !== this.#last.text && now - this.#last.at > COUNTS_EVERY;
    if (state !== 'New' || cause) {
      if (gist !== this.#last.gist || isDue) {
        this.say(line, cause?.stuck ? 'yellow' : 'dim');
        this.#last = { gist, text, at: now };
        if (cause?.stuck && !this.#hasHinted) this.say(`  ${cause.next ? `${cause.next} ` : ''}${hint}`);
        this.#hasHinted ||= cause?.stuck === true;
        return;
      }
    }
    if (isQuiet) this.clear();
    else this.status(line);
  }

  /** Waits while the reader is behind. A pipe gets the lines as they were written. */
  async print(entries: readonly LogEntry[], timestamps = false): Promise<void> {
    let text = '';
    const flush = () => {
      if (text) this.clear();
      const hasRoom = !text || this.#out.write(text);
      text = '';
      return hasRoom;
    };
    for (const entry of entries) {
      if (entry.type === 'notice') {
        flush();
        this.say(entry.text, 'yellow');
        continue;
      }
      const labels = [entry.isOneOfMany && `[${entry.pod}] `, timestamps && entry.time && `${entry.time} `];
      const prefix = this.#paintOut('dim', labels.filter(Boolean).join(''));
      text += `${this.#out.isTTY ? forTerminal(entry.text, prefix) : prefix + entry.text}\n`;
    }
    if (!flush()) await once(this.#out.setMaxListeners(0), 'drain').catch(() => {});
  }
}
