// Reads one run of one container, each line once, however often the connection breaks.
import { setTimeout as sleep } from 'node:timers/promises';
import { pods } from '../../api/core-kinds.ts';
import { containerStatuses } from '../../common/pods/state.ts';
import { type Client, pathOf } from '../../kube/client.ts';
import { ApiError, ConnectionError, hasStatus } from '../../kube/errors.ts';
import { readReply } from '../../kube/http.ts';
import { backOff, MINUTE, SECOND, timestamp } from '../../lib/time.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import type { Source } from './sources.ts';

export interface Line {
  text: string;
  time?: string;
}

export interface Reading {
  tail?: number;
  /** Ends the reading at once. */
  signal: AbortSignal;
  /** Until this aborts, the log is followed. Then what it holds is read to the end. */
  following: AbortSignal;
  lines: (lines: Line[]) => void | Promise<void>;
  /** Called once for each run of failures. */
  interrupted: (why: string) => void | Promise<void>;
}

/** A connection that died without a word is noticed after this long. */
const RENEW_AFTER = 5 * MINUTE;
/** Failures in a row that end a reading that no longer follows. */
const TRIES = 3;
/** A longer line is given in pieces. */
const MAX_LINE_LENGTH = 2 ** 20;
const STAMP = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d:\d\d) /;
/** The kubelet's answer, with status 200, once a container's files are gone. */
const GONE =
  /^(unable to retrieve container logs|failed to try resolving symlinks|failed to create fsnotify)/;

/**
 * How far a log has been read. The kubelet resumes only at a whole second, and stdout and stderr may be out of order by
 * a little, so this counts the lines of each recent second, and skips as many when they come again.
 */
export class Position {
  readonly #given = new Map<number, number>();
  #toSkip = new Map<number, number>();
  #latest: number | undefined;
  /** With a tail, the time of the first line. The lines before it were not asked for. */
  #floor: string | undefined;
  readonly #tail: number | undefined;

  constructor(tail?: number) {
    this.#tail = tail;
  }

  /** The query for the next request. */
  resume(): { tailLines?: number; sinceTime?: string } {
    this.#toSkip = new Map(this.#given);
    return this.#latest === undefined
      ? { tailLines: this.#tail }
      : { sinceTime: timestamp(this.#latest - SECOND) };
  }

  /** Undefined for a line that was given before. */
  take(raw: string): Line | undefined {
    const [stamp, whole, , zone] = STAMP.exec(raw) ?? [];
    if (!stamp) return GONE.test(raw) ? undefined : { text: raw };
    const [time, second] = [stamp.trimEnd(), Date.parse(`${whole}${zone}`)];
    if (this.#tail !== undefined && time < (this.#floor ??= time)) return undefined;
    const left = this.#toSkip.get(second) ?? 0;
    if (left > 0) return void this.#toSkip.set(second, left - 1);
    this.#given.set(second, (this.#given.get(second) ?? 0) + 1);
    if (second > (this.#latest ?? 0)) {
      this.#latest = second;
      for (const old of this.#given.keys()) if (old < second - SECOND) this.#given.delete(old);
    }
    return { time, text: raw.slice(stamp.length) };
  }
}

class ContainerLog {
  readonly #client: Client;
  readonly #source: Source;
  readonly #reading: Reading;
  readonly #position: Position;
  /** The last line, while it has no newline: the connection may have broken in the middle of it. */
  #partial = '';
  #failures = 0;

  constructor(client: Client, source: Source, reading: Reading) {
    [this.#client, this.#source, this.#reading] = [client, source, reading];
    this.#position = new Position(reading.tail);
  }

  async read(): Promise<void> {
    const { signal, following, interrupted } = this.#reading;
    for (let rounds = 0; !signal.aborted; rounds++) {
      const [began, follows] = [performance.now(), !following.aborted];
      try {
        if (await this.#round(follows)) break;
        this.#failures = 0;
      } catch (error) {
        // After an outage, the API server may refuse everybody for a moment.
        const isRefused = hasStatus(error, 401, 403) && this.#failures === 0;
        if (!(error instanceof UserError) || isRefused) throw error;
        if (signal.aborted || (follows && following.aborted)) continue;
        if (performance.now() - began >= RENEW_AFTER - SECOND) continue;
        if (++this.#failures >= TRIES && !follows) throw error;
        if (this.#failures === TRIES) await interrupted(error.message);
      }
      if (performance.now() - began > 10 * SECOND) rounds = 0;
      const pause = backOff(rounds + 1, 100, follows ? 3 * SECOND : 400);
      await sleep(pause, undefined, { signal: follows ? following : signal }).catch(() => {});
    }
    if (this.#partial && !signal.aborted) await this.#give([this.#partial]);
  }

  /** One request. True if there is no more to read: a stream may also end while its container runs. */
  async #round(follows: boolean): Promise<boolean> {
    const {
      pod: { metadata },
      container,
      run,
    } = this.#source;
    const { following, signal: ended } = this.#reading;
    const signal = follows ? following : ended;
    const pod = await this.#client.find<Source['pod']>({ path: pathOf(pods, metadata), signal });
    const status =
      pod?.metadata.uid === metadata.uid && containerStatuses(pod).find(({ name }) => name === container);
    if (!status || status.restartCount > run + 1) return true;
    const previous = status.restartCount > run;
    const follow = follows && !previous && status.state?.running !== undefined;
    const response = await this.#client.transport.open({
      path: pathOf(pods, metadata, 'log'),
      query: { container, follow, previous, timestamps: true, ...this.#position.resume() },
      timeout: RENEW_AFTER,
      signal,
    });
    if (response.statusCode !== 200) {
      const { status: code, body } = await readReply(response);
      // The node has removed the container, as it does after an eviction.
      if (code === 404 || (code === 400 && !follow)) return true;
      throw new ApiError(code, body);
    }
    await this.#consume(response.setEncoding('utf8'));
    return !follow;
  }

  async #consume(chunks: AsyncIterable<string>): Promise<void> {
    // Whether the start of the present line was new, if it was too long to wait for its end.
    let inLongLine: boolean | undefined;
    let rest = '';
    for await (const chunk of breaking(chunks)) {
      const raws = (rest + chunk).split('\n');
      rest = raws.pop() ?? '';
      if (raws.length > 0 && inLongLine !== undefined) {
        const text = raws.shift() ?? '';
        if (inLongLine) await this.#reading.lines([{ text }]);
        inLongLine = undefined;
      }
      if ((await this.#give(raws)) > 0) this.#failures = 0;
      if (rest.length > MAX_LINE_LENGTH) {
        if (inLongLine) await this.#reading.lines([{ text: rest }]);
        inLongLine ??= (await this.#give([rest])) > 0;
        rest = '';
      }
      this.#partial = inLongLine === false ? '' : rest;
    }
  }

  async #give(raws: readonly string[]): Promise<number> {
    const lines = raws.flatMap((raw) => this.#position.take(raw) ?? []);
    if (lines.length > 0) await this.#reading.lines(lines);
    return lines.length;
  }
}

/** Tells a failure of the stream from one of its reader. */
async function* breaking(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  try {
    yield* chunks;
  } catch (error) {
    throw new ConnectionError(`the connection broke: ${messageOf(error)}`);
  }
}

/** Ends when the run has, and all of it is read, or when its pod is gone. */
export function readContainerLog(client: Client, source: Source, reading: Reading): Promise<void> {
  return new ContainerLog(client, source, reading).read();
}
