import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { pods } from '../../api/core-kinds.ts';
import type { Pod } from '../../api/objects.ts';
import { pathOf } from '../../kube/client.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import type { Job, SubmittedJob } from './job-kinds.ts';

const LOG_TIMEOUT = 7 * 24 * 60 * MINUTE;
const LAST_LINES_WAIT = 5 * SECOND;

/** Prints a job's output as it comes, each part of it once. */
export class JobOutput {
  readonly #submitted: SubmittedJob;
  /** One for each run of each container that logs it. */
  readonly #streams = new Map<string, Promise<void>>();
  readonly #closed = new AbortController();
  #lines = 0;
  #fetched = '';
  #failure: string | undefined;

  constructor(submitted: SubmittedJob) {
    this.#submitted = submitted;
  }

  async poll(job: Job, all: readonly Pod[]): Promise<void> {
    const { client, kind } = this.#submitted;
    for (const pod of all) {
      const container = kind.outputIn(pod, job);
      const status = pod.status?.containerStatuses?.find(({ name }) => name === container);
      const run = `${pod.metadata.uid}/${status?.restartCount}`;
      if (status?.containerID && !this.#streams.has(run)) {
        this.#streams.set(run, this.#stream(run, job, pod, status.name));
      }
    }
    try {
      const whole = await kind.fetchOutput?.(client, job);
      if (!whole) return;
      // A job that is tried again starts a new log.
      process.stdout.write(whole.startsWith(this.#fetched) ? whole.slice(this.#fetched.length) : whole);
      [this.#fetched, this.#failure] = [whole, undefined];
    } catch (error) {
      this.#failure = messageOf(error);
    }
  }

  /** Waits for as long as lines keep coming, since a container may run on after its job has ended. */
  async drain(): Promise<void> {
    const { signal, say } = this.#submitted;
    const ended = Promise.all(this.#streams.values()).then(() => true);
    for (let before = -1; before < this.#lines && !signal.aborted;) {
      before = this.#lines;
      if (await Promise.race([ended, sleep(LAST_LINES_WAIT, false, { ref: false })])) break;
    }
    if (this.#failure) say(`Some of the job's output could not be read: ${this.#failure}`);
  }

  close(): void {
    this.#closed.abort();
  }

  async #stream(run: string, job: Job, pod: Pod, container: string): Promise<void> {
    const { client, kind, say } = this.#submitted;
    const isOwn = kind.ownLineFilter?.(job) ?? (() => true);
    try {
      const log = await client.transport.open({
        path: pathOf(pods, pod.metadata, 'log'),
        query: { container, follow: true },
        timeout: LOG_TIMEOUT,
        signal: this.#closed.signal,
      });
      if (log.statusCode !== 200) {
        log.on('error', () => {}).resume();
        // The next poll asks again.
        this.#streams.delete(run);
        throw new Error(`the API server answered ${log.statusCode} for the log of pod ${pod.metadata.name}`);
      }
      this.#failure = undefined;
      for await (const line of createInterface({ input: log })) {
        this.#lines++;
        if (isOwn(stripVTControlCharacters(line))) console.log(line);
        else say(line);
      }
    } catch (error) {
      this.#failure = messageOf(error);
    }
  }
}
