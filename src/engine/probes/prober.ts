import type { Pod } from '../../api/objects.ts';
import { sameJson } from '../../lib/json.ts';
import { SECOND } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import { oneLine } from '../../plan/cause.ts';
import type { Answer, Probe, Reply } from '../../plan/probe.ts';
import type { Subscriptions } from '../cache/subscriptions.ts';
import { Limiter } from '../limiter.ts';
import type { PodRequest } from './pod-requests.ts';

const TIMEOUT = 10 * SECOND;
const AT_ONCE_PER_POD = 4;
const AT_ONCE = 64;
const JITTER = 0.2;
/** Probes are spaced out to ask about this many pods a second, which takes a tenth of a core, but no further than `SLOWEST`. */
const PODS_A_SECOND = 100;
const SLOWEST = 3 * SECOND;

interface Question {
  probe: Probe<unknown>;
  answer?: Answer<unknown>;
  /** Outlasts a void answer, so that a call does not reset the count. */
  failingSince?: number;
  /** Grows when answers are voided, so that one already on its way is dropped. */
  round: number;
  timer?: NodeJS.Timeout;
}

interface Peer {
  limiter: Limiter;
  questions: Map<string, Question>;
}

export function pause(every: number, pods: number): number {
  return Math.max(every, Math.min((pods * SECOND) / PODS_A_SECOND, SLOWEST));
}

/** Repeats probes beside the queue, so that a pod that is slow to answer delays no plan and no other pod. */
export class Prober {
  readonly #peers = new Map<string, Peer>();
  // Probes that failed last time wait in a line of their own, which hung pods can fill without harm.
  readonly #healthy = new Limiter(AT_ONCE);
  readonly #failing = new Limiter(AT_ONCE);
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
  answer<T>(topic: string, probe: Probe<T>): Answer<T> | undefined {
    const { uid } = probe.endpoint.pod.metadata;
    const peer = this.#peers.get(uid) ?? {
      limiter: new Limiter(AT_ONCE_PER_POD),
      questions: new Map<string, Question>(),
    };
    this.#peers.set(uid, peer);
    const known = peer.questions.get(topic);
    const question = known ?? { probe, round: 0 };
    const { epoch } = question.probe;
    question.probe = probe;
    peer.questions.set(topic, question);
    if (!known || epoch !== probe.epoch) this.#startOver(peer, topic, question);
    return question.answer as Answer<T> | undefined;
  }

  /** Drops every answer from a pod, and those on their way, and asks again. */
  voidAnswers(pod: Pod): void {
    const peer = this.#peers.get(pod.metadata.uid);
    for (const [topic, question] of peer?.questions ?? []) if (peer) this.#startOver(peer, topic, question);
  }

  stop(): void {
    for (const { questions } of this.#peers.values()) {
      for (const question of questions.values()) {
        question.round++;
        clearTimeout(question.timer);
      }
    }
    this.#peers.clear();
  }

  #startOver(peer: Peer, topic: string, question: Question): void {
    question.round++;
    question.answer = undefined;
    this.#askIn(0, peer, topic, question);
  }

  #askIn(delay: number, peer: Peer, topic: string, question: Question): void {
    clearTimeout(question.timer);
    question.timer = setTimeout(() => {
      if (this.#subscriptions.isRead(topic)) return void this.#ask(peer, topic, question);
      peer.questions.delete(topic);
      if (peer.questions.size === 0) this.#peers.delete(question.probe.endpoint.pod.metadata.uid);
    }, delay);
  }

  async #ask(peer: Peer, topic: string, question: Question): Promise<void> {
    const { round } = question;
    const line = question.failingSince === undefined ? this.#healthy : this.#failing;
    let changed = true;
    const request = async (): Promise<Answer<unknown> | undefined> => {
      if (question.round !== round) return undefined;
      const { probe } = question;
      try {
        const reply = await this.#send({
          endpoint: probe.endpoint,
          method: 'GET',
          path: probe.path,
          timeout: TIMEOUT,
        });
        const answer = { ok: true as const, value: question.probe.read(reply) };
        // Comparing can fail too, on a reply that is nested deeper than the stack.
        changed = !sameJson(question.answer, answer);
        return answer;
      } catch (error) {
        return { ok: false, error: oneLine(messageOf(error)), since: question.failingSince ?? Date.now() };
      }
    };
    const answer = await peer.limiter.run(() => line.run(request));
    if (!answer || question.round !== round) return;
    question.answer = answer;
    question.failingSince = answer.ok ? undefined : answer.since;
    this.#askIn(
      pause(question.probe.every, this.#peers.size) * (1 + JITTER * (Math.random() - 0.5)),
      peer,
      topic,
      question,
    );
    if (changed) this.#subscriptions.notify(topic);
  }
}
