import pLimit, { type LimitFunction } from 'p-limit';
import type { Pod } from '../../api/objects.ts';
import { sameJson } from '../../lib/json.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import { oneLine } from '../../plan/cause.ts';
import type { Answer, LogProbe, Probe, Reply } from '../../plan/probe.ts';
import type { Subscriptions } from '../cache/subscriptions.ts';
import type { PodRequest } from './pod-requests.ts';

const TIMEOUT = 10 * SECOND;
const AT_ONCE_PER_POD = 4;
const AT_ONCE = 64;
const EAGER = { for: 2 * MINUTE, times: 4 };
const JITTER = 0.2;
const BATCHES_PER_PAUSE = 4;
/** Probes are spaced out to ask about this many pods a second, which takes a tenth of a core, but no further than `SLOWEST`. */
const PODS_A_SECOND = 100;
const SLOWEST = 3 * SECOND;

/** What the prober repeats: a request to a pod, or anything else that reads from one. */
export type Question<T> = Probe<T> | (LogProbe & { ask(): Promise<T> });

interface Entry {
  probe: Question<unknown>;
  answer?: Answer<unknown>;
  /** Kept when the answer is discarded, so that a call does not reset it. */
  failingSince?: number;
  /** Grows when answers are discarded, so that one in flight is dropped too. */
  round: number;
  /** By `performance.now()`. */
  eagerEndsAt: number;
  timer?: NodeJS.Timeout;
}

interface PodProbes {
  limiter: LimitFunction;
  entries: Map<string, Entry>;
}

export function pause(every: number, pods: number): number {
  return Math.max(every, Math.min((pods * SECOND) / PODS_A_SECOND, SLOWEST));
}

/** With jitter, and then on one of a few shared moments: the process then wakes once for many requests. */
function batched(delay: number): number {
  const [now, grid] = [performance.now(), delay / BATCHES_PER_PAUSE];
  const due = now + delay * (1 + JITTER * (Math.random() - 0.5));
  return Math.round(due / grid) * grid - now;
}

/** Repeats probes beside the queue, so that a pod that is slow to answer delays no plan and no other pod. */
export class Prober {
  readonly #pods = new Map<string, PodProbes>();
  // Probes that failed last time have their own limit, so that hung pods cannot delay healthy ones.
  readonly #healthy = pLimit(AT_ONCE);
  readonly #failing = pLimit(AT_ONCE);
  readonly #subscriptions: Subscriptions;
  readonly #send: (request: PodRequest) => Promise<Reply>;

  constructor(subscriptions: Subscriptions, send: (request: PodRequest) => Promise<Reply>) {
    this.#subscriptions = subscriptions;
    this.#send = send;
  }

  /** The topic of one reader's probe. Readers do not share, as each has its own way to read the reply. */
  static topicOf({ endpoint: { pod, port }, path }: Probe<unknown>, reader: string): string {
    return `probe ${reader} ${pod.metadata.uid}:${port}${path}`;
  }

  /** The latest answer. The probe is repeated for as long as somebody reads `topic`. */
  answer<T>(topic: string, probe: Question<T>): Answer<T> | undefined {
    const { uid } = probe.endpoint.pod.metadata;
    const probes = this.#pods.get(uid) ?? {
      limiter: pLimit(AT_ONCE_PER_POD),
      entries: new Map<string, Entry>(),
    };
    this.#pods.set(uid, probes);
    const known = probes.entries.get(topic);
    const entry = known ?? { probe, round: 0, eagerEndsAt: 0 };
    const { epoch } = entry.probe;
    entry.probe = probe;
    probes.entries.set(topic, entry);
    if (!known || epoch !== probe.epoch) this.#startOver(probes, topic, entry);
    return entry.answer as Answer<T> | undefined;
  }

  /** Drops every answer from a pod, and those on their way, and asks again. */
  discardAnswers(pod: Pod): void {
    const probes = this.#pods.get(pod.metadata.uid);
    for (const [topic, entry] of probes?.entries ?? []) if (probes) this.#startOver(probes, topic, entry);
  }

  stop(): void {
    for (const { entries } of this.#pods.values()) {
      for (const entry of entries.values()) {
        entry.round++;
        clearTimeout(entry.timer);
      }
    }
    this.#pods.clear();
  }

  #startOver(probes: PodProbes, topic: string, entry: Entry): void {
    entry.round++;
    entry.answer = undefined;
    entry.eagerEndsAt = performance.now() + EAGER.for;
    this.#askIn(0, probes, topic, entry);
  }

  #askIn(delay: number, probes: PodProbes, topic: string, entry: Entry): void {
    clearTimeout(entry.timer);
    entry.timer = setTimeout(() => {
      if (this.#subscriptions.isRead(topic)) return void this.#ask(probes, topic, entry);
      probes.entries.delete(topic);
      if (probes.entries.size === 0) this.#pods.delete(entry.probe.endpoint.pod.metadata.uid);
    }, delay);
  }

  async #valueOf(entry: Entry): Promise<unknown> {
    const { probe } = entry;
    if ('ask' in probe) return probe.ask();
    const { endpoint, path, quoted } = probe;
    const reply = await this.#send({ endpoint, method: 'GET', path, quoted, timeout: TIMEOUT });
    // A plan may have given a new way to read it meanwhile.
    return (entry.probe as typeof probe).read(reply);
  }

  async #ask(probes: PodProbes, topic: string, entry: Entry): Promise<void> {
    const { round } = entry;
    const limit = entry.failingSince === undefined ? this.#healthy : this.#failing;
    let changed = true;
    const request = async (): Promise<Answer<unknown> | undefined> => {
      if (entry.round !== round) return undefined;
      try {
        const answer = { ok: true as const, value: await this.#valueOf(entry) };
        // Comparing can fail too, on a reply that is nested deeper than the stack.
        changed = !sameJson(entry.answer, answer);
        return answer;
      } catch (error) {
        return { ok: false, error: oneLine(messageOf(error)), since: entry.failingSince ?? Date.now() };
      }
    };
    const answer = await probes.limiter(() => limit(request));
    if (!answer || entry.round !== round) return;
    entry.answer = answer;
    entry.failingSince = answer.ok ? undefined : answer.since;
    const { probe } = entry;
    if ('ask' in probe || !probe.eagerUntil || (answer.ok && probe.eagerUntil(answer.value)))
      entry.eagerEndsAt = 0;
    const every = probe.every / (performance.now() < entry.eagerEndsAt ? EAGER.times : 1);
    this.#askIn(batched(pause(every, this.#pods.size)), probes, topic, entry);
    if (changed) this.#subscriptions.notify(topic);
  }
}
