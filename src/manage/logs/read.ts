// A workload's logs: from its pods, across retries, and from its history once the pods are gone.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type KubeObject, oldestFirst } from '../../api/objects.ts';
import { attemptsOf } from '../../common/recovery/history.ts';
import { summaryOf } from '../../inspect/live/reported-status.ts';
import type { Snapshot } from '../../inspect/live/snapshot.ts';
import { withoutColour } from '../../inspect/terminal/escape.ts';
import { hasStatus } from '../../kube/errors.ts';
import { SECOND } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import { referenceTo } from '../names.ts';
import { explainForbidden } from '../rights.ts';
import { readView, type View, WorkloadWatch } from '../workload-watch.ts';
import { type Line, readContainerLog } from './container-log.ts';
import { keptOf, keptOfAttempt, type LogEntry } from './entries.ts';
import { hasNoSubmitter, RayOutput } from './ray-output.ts';
import {
  checkChoice,
  type Choice,
  chosenContainers,
  isJob,
  type Source,
  sourcesOf,
  wantsOwnOutput,
} from './sources.ts';
import { ownLineFilter } from './submitter-lines.ts';

export interface LogOptions extends Choice {
  follow?: boolean;
  /** Only so many of the lines that each log has at the start. */
  tail?: number;
  /** What history kept of this attempt. */
  attempt?: number;
  signal?: AbortSignal;
  /** Of a caller that follows the workload anyway. */
  watch?: WorkloadWatch;
}

export type { LogEntry };
export type Emit = (entries: LogEntry[]) => void | Promise<void>;

/** Each is a connection to the API server and one to a kubelet. */
const MAX_FOLLOWED = 200;
const ASK_RAY_EVERY = 2 * SECOND;
/** How long a job's own container may go on printing after the job has ended. */
const LAST_WORDS = 2 * SECOND;

const keyOf = ({ pod, container, run }: Source) => `${pod.metadata.uid}/${container}/${run}`;
const hasEnded = ({ pod, container }: Source) =>
  !pod.status?.containerStatuses?.find(({ name }) => name === container)?.state?.running;

class Logs {
  readonly #snapshot: Snapshot;
  readonly #workload: KubeObject;
  readonly #options: LogOptions;
  readonly #emit: Emit;
  readonly #ray: RayOutput;
  readonly #failed = new AbortController();
  readonly #caughtUp = new AbortController();
  readonly #signal: AbortSignal;
  readonly #following: AbortSignal;
  readonly #started = new Set<string>();
  readonly #open = new Set<Promise<void>>();
  readonly #podsShown = new Set<string>();
  /** A second submitter prints the job's output from the top. */
  readonly #linesOfJob = new Map<string, number>();
  /** The UIDs of a schedule's jobs before its latest. */
  #earlier = new Set<string>();
  #rayAskedAt = -Infinity;

  constructor(snapshot: Snapshot, workload: KubeObject, options: LogOptions, emit: Emit) {
    [this.#snapshot, this.#workload, this.#options, this.#emit] = [snapshot, workload, options, emit];
    this.#ray = new RayOutput(snapshot.client);
    this.#signal = AbortSignal.any([this.#failed.signal, ...(options.signal ? [options.signal] : [])]);
    this.#following = AbortSignal.any([this.#signal, this.#caughtUp.signal]);
    setMaxListeners(0, this.#signal, this.#following);
  }

  async readOnce(view: View): Promise<void> {
    this.#caughtUp.abort();
    this.#begin(view);
    const { workload = this.#workload, graph } = view;
    const sources = this.#newSources(view);
    for (const source of sources) await this.#read(source, view, this.#options.tail);
    if ((await this.#askRay(view, true)) || sources.length > 0) return;
    const kept = this.#subjects(view)
      .flatMap((job) => attemptsOf(job).map((attempt) => ({ job, attempt })))
      .findLast(({ attempt }) => attempt.logs?.length);
    const { state, outcome } = summaryOf(workload, this.#snapshot.planners);
    const isStarting = chosenContainers(workload, graph, this.#options).length > 0 && !outcome;
    const entries = kept && !isStarting ? keptOf(kept.job, kept.attempt, this.#options) : [];
    if (entries.length > 0) return this.#emit(entries);
    const why = outcome
      ? 'its pods are gone, and its history kept no such log'
      : `it is ${state}; add -f to wait for some`;
    await this.#say(`${referenceTo(workload)} has no output: ${why}.`);
  }

  async follow(watch: WorkloadWatch): Promise<void> {
    const first = watch.current();
    const isOver = ({ workload }: View) =>
      !workload || (isJob(workload) && summaryOf(workload, this.#snapshot.planners).outcome !== undefined);
    if (isOver(first)) return this.readOnce(first);
    this.#begin(first);
    let [last, attempts] = [first, attemptsOf(this.#workload).at(-1)?.number ?? 0];
    try {
      for (const source of this.#newSources(first)) {
        if (hasEnded(source)) await this.#read(source, first, this.#options.tail);
        else this.#start(source, first, this.#options.tail);
      }
      for await (last of watch.views(this.#signal)) {
        if (isOver(last)) break;
        attempts = await this.#noteAttempts(last, attempts);
        for (const source of this.#newSources(last)) this.#start(source, last);
        if (performance.now() - this.#rayAskedAt > ASK_RAY_EVERY) await this.#askRay(last, false);
      }
      if (!this.#signal.aborted) await this.#finish(last, attempts);
      this.#failed.signal.throwIfAborted();
    } finally {
      this.#failed.abort();
    }
  }

  /** Of a schedule, only the latest job and those to come are meant. */
  #begin(view: View): void {
    checkChoice(this.#workload, view.graph, this.#options);
    if (this.#workload.kind !== 'RayCronJob') return;
    const jobs = view.graph.childrenOf(this.#workload).toSorted(oldestFirst);
    this.#earlier = new Set(jobs.slice(0, -1).map(({ metadata }) => metadata.uid));
  }

  #subjects({ workload, graph }: View): KubeObject[] {
    if (workload?.kind !== 'RayCronJob') return workload ? [workload] : [];
    return graph.childrenOf(workload).filter(({ metadata }) => !this.#earlier.has(metadata.uid));
  }

  #newSources(view: View): Source[] {
    const all = this.#subjects(view).flatMap((subject) => sourcesOf(subject, view.graph, this.#options));
    const fresh = all.filter((source) => !this.#started.has(keyOf(source)));
    const followed = this.#open.size + fresh.filter((source) => !hasEnded(source)).length;
    if (!this.#following.aborted && followed > MAX_FOLLOWED)
      throw new UserError(
        `that is ${followed} pods, and -f follows at most ${MAX_FOLLOWED}; choose some with --role or --pod`,
      );
    for (const source of fresh) this.#started.add(keyOf(source));
    return fresh;
  }

  #start(source: Source, view: View, tail?: number): void {
    const reading = this.#read(source, view, tail)
      .catch((error: unknown) => this.#failed.abort(error))
      .finally(() => this.#open.delete(reading));
    this.#open.add(reading);
  }

  async #read(source: Source, { graph }: View, tail?: number): Promise<void> {
    const { container, submitter, run } = source;
    const pod = source.pod.metadata.name;
    const isOne = isJob(this.#workload) || /^Ray(Cluster|CronJob)$/.test(this.#workload.kind);
    const isOneOfMany = wantsOwnOutput(this.#options)
      ? !isOne && chosenContainers(this.#workload, graph, this.#options).length > 1
      : !this.#options.pod;
    if (run > 0 && this.#podsShown.has(pod))
      await this.#say(`Container ${container} of pod ${pod} has restarted.`);
    const isNew = submitter ? this.#newLineFilter(submitter, tail) : () => true;
    try {
      await readContainerLog(this.#snapshot.client, source, {
        // The submitter's closing line is not one of those that are asked for.
        tail: tail !== undefined && submitter && hasEnded(source) ? tail + 1 : tail,
        signal: this.#signal,
        following: this.#following,
        lines: (lines) => {
          this.#podsShown.add(pod);
          return this.#emit(
            lines.filter(isNew).map((line) => ({ type: 'line', ...line, pod, container, isOneOfMany })),
          );
        },
        interrupted: (why) => this.#say(`The log of pod ${pod} is interrupted: ${why}. Trying again.`),
      });
    } catch (error) {
      if (
        !(error instanceof UserError) ||
        hasStatus(error, 401, 403) ||
        !(isOneOfMany || this.#options.follow)
      )
        throw error;
      await this.#say(`Some of the log of pod ${pod} could not be read: ${error.message}.`);
    }
  }

  #newLineFilter({ job, owner }: NonNullable<Source['submitter']>, tail?: number): (line: Line) => boolean {
    const isOwn = ownLineFilter(job);
    let count = 0;
    return ({ text }) => {
      if (!isOwn(withoutColour(text))) return false;
      if (tail === undefined && ++count <= (this.#linesOfJob.get(owner) ?? 0)) return false;
      this.#linesOfJob.set(owner, count);
      return true;
    };
  }

  /** True if Ray had a log. */
  async #askRay(view: View, isLast: boolean): Promise<boolean> {
    const job = wantsOwnOutput(this.#options) && this.#subjects(view).findLast(hasNoSubmitter);
    if (!job) return false;
    this.#rayAskedAt = performance.now();
    const how = { tail: this.#options.tail, isLast, signal: this.#signal };
    const found = await this.#ray.next(job, view.graph, how).catch((error: unknown) => {
      if (error instanceof UserError && this.#options.follow && !hasStatus(error, 403)) return undefined;
      throw error;
    });
    if (!found) return false;
    const [pod, container] = [found.pod.metadata.name, found.pod.spec.containers[0]?.name ?? ''];
    this.#podsShown.add(pod);
    await this.#emit(found.lines.map((text) => ({ type: 'line', text, pod, container, isOneOfMany: false })));
    return true;
  }

  /** Says how each attempt that is retried ended, and returns the number of the last. */
  async #noteAttempts({ workload }: View, known: number): Promise<number> {
    const ended = workload ? attemptsOf(workload).filter(({ number }) => number > known) : [];
    for (const { number, outcome, verdict } of ended.filter((each) => each.outcome !== 'succeeded')) {
      const how = outcome === 'disrupted' ? 'was disrupted' : 'failed';
      await this.#say(`Attempt ${number} ${how}${verdict ? `: ${verdict.message}` : '.'}`);
    }
    return ended.at(-1)?.number ?? known;
  }

  async #finish(last: View, attempts: number): Promise<void> {
    if (!last.workload) this.#caughtUp.abort();
    // The watch of the pods may be behind that of the job.
    const view = last.workload ? await readView(this.#snapshot, this.#workload).catch(() => last) : last;
    const late = this.#newSources(view);
    for (const source of late) this.#start(source, view);
    const patience = wantsOwnOutput(this.#options) ? LAST_WORDS : 0;
    await Promise.race([Promise.all(this.#open), sleep(patience, undefined, { ref: false })]);
    this.#caughtUp.abort();
    await Promise.all(this.#open);
    await this.#askRay(view, true);
    const final = view.workload && attemptsOf(view.workload).findLast(({ number }) => number > attempts);
    if (final && this.#podsShown.size === 0) await this.#emit(keptOf(this.#workload, final, this.#options));
    if (!view.workload) await this.#say(`${referenceTo(this.#workload)} was deleted.`);
  }

  #say(text: string): void | Promise<void> {
    return this.#emit([{ type: 'notice', text }]);
  }
}

/** With `follow`, it ends when a job has ended and its output is read, when the workload is deleted, or on `signal`. */
export async function readLogs(snapshot: Snapshot, workload: KubeObject, options: LogOptions, emit: Emit) {
  const logs = new Logs(snapshot, workload, options, emit);
  let watch = options.watch;
  try {
    if (options.attempt !== undefined) await emit(keptOfAttempt(workload, options.attempt, options));
    else if (!options.follow) await logs.readOnce(await readView(snapshot, workload));
    else await logs.follow((watch ??= await WorkloadWatch.start(snapshot, workload)));
  } catch (error) {
    if (!options.signal?.aborted) throw explainForbidden(error);
  } finally {
    if (!options.watch) watch?.close();
  }
}
