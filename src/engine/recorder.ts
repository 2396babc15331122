import pLimit, { type LimitFunction } from 'p-limit';
import type { Logger } from 'pino';
import { events } from '../api/core-kinds.ts';
import type { KubeObject } from '../api/objects.ts';
import type { Client } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { MINUTE, SECOND, timestamp } from '../lib/time.ts';
import { messageOf } from '../lib/user-error.ts';
import { oneLine } from '../plan/cause.ts';
import type { Event } from '../plan/controller.ts';

const GATHER_FOR = SECOND;
const UPDATE_AT_MOST_EVERY = 10 * SECOND;
const MERGE_FOR = 10 * MINUTE;
const MAX_SERIES_PER_RESOURCE = 32;
const NAMES_SHOWN = 3;
export const MAX_BACKLOG = 1000;

interface Series {
  about: { apiVersion: string; kind: string; name: string; namespace?: string; uid: string };
  event: Event;
  /** Of the objects acted on since the last write. */
  names: string[];
  count: number;
  unsent: number;
  /** When it first and last happened, which under load is well before it is written. */
  firstAt: number;
  lastAt: number;
  stored?: { name: string; namespace: string; at: number };
}

function messageFor({ event, names, unsent }: Series): string {
  if (names.length === 0) return event.message;
  const more = unsent > names.length ? ` and ${unsent - names.length} more` : '';
  return `${event.message} ${names.join(', ')}${more}`;
}

/** Writes Events in the background. Repeats become one Event with a count, and a failure loses only the Event. */
export class Recorder {
  /** By the UID of what they are about, the latest last. */
  readonly #series = new Map<string, Series[]>();
  readonly #due = new Map<Series, NodeJS.Timeout>();
  /** Normal Events are written one at a time, so that a busy server creates pods first. Warnings do not wait for them. */
  readonly #limits = { Normal: pLimit(1), Warning: pLimit(4) };
  readonly #writes: LimitFunction;
  readonly #client: Client;
  readonly #log: Logger;
  readonly #mayWrite: () => boolean;
  #lastStamp = 0;

  constructor(client: Client, log: Logger, mayWrite: () => boolean, writes: LimitFunction) {
    this.#writes = writes;
    this.#client = client;
    this.#log = log;
    this.#mayWrite = mayWrite;
  }

  /** With `object`, the message is a beginning such as `Created Pod`, to which the names of merged events are added. */
  record(
    { apiVersion, kind, metadata: { name, namespace, uid } }: KubeObject,
    event: Event,
    object?: string,
  ): void {
    const series = this.#seriesOf({ apiVersion, kind, name, namespace, uid }, event);
    series.count++;
    series.lastAt = Date.now();
    if (object && series.names.length < NAMES_SHOWN) series.names.push(object);
    if (series.unsent++ > 0) return;
    const delay = Math.max(GATHER_FOR, (series.stored?.at ?? 0) + UPDATE_AT_MOST_EVERY - Date.now());
    const flush = () => void this.#flush(series, this.#limitFor(event));
    this.#due.set(series, setTimeout(flush, delay).unref());
  }

  /** For a resource that is gone. What is gathered is still written. */
  forget(uid: string): void {
    this.#series.delete(uid);
  }

  /** Writes what is still gathered. */
  async close(): Promise<void> {
    const { Normal, Warning } = this.#limits;
    await Promise.all([...this.#due.keys()].map((series) => this.#flush(series, Warning)));
    await Normal(async () => {});
    this.#series.clear();
  }

  #seriesOf(about: Series['about'], event: Event): Series {
    const recent = (this.#series.get(about.uid) ?? []).filter(
      ({ unsent, stored }) => unsent > 0 || !stored || Date.now() < stored.at + MERGE_FOR,
    );
    const series = recent.find(
      (each) => each.event.reason === event.reason && each.event.message === event.message,
    ) ?? { about, event, names: [], count: 0, unsent: 0, firstAt: Date.now(), lastAt: 0 };
    const others = recent.filter((each) => each !== series);
    this.#series.set(about.uid, [...others, series].slice(-MAX_SERIES_PER_RESOURCE));
    return series;
  }

  /** Above `MAX_BACKLOG` pending, Normal Events share the limit of the writes that cause them, which bounds the backlog. */
  #limitFor({ type }: Event): LimitFunction {
    return type === 'Normal' && this.#due.size > MAX_BACKLOG ? this.#writes : this.#limits[type];
  }

  #flush(series: Series, limit: LimitFunction): Promise<void> {
    return limit(async () => {
      if (series.unsent === 0) return;
      const message = oneLine(messageFor(series));
      series.unsent = 0;
      series.names = [];
      clearTimeout(this.#due.get(series));
      this.#due.delete(series);
      const { about, event } = series;
      const level = event.type === 'Warning' ? 'warn' : 'info';
      this.#log[level](
        { kind: about.kind, namespace: about.namespace, name: about.name, reason: event.reason },
        message,
      );
      try {
        if (this.#mayWrite()) await this.#write(series, message);
      } catch (error) {
        // A namespace that is being deleted refuses new Events, which is expected.
        this.#log[hasStatus(error, 403, 404) ? 'debug' : 'warn'](
          { error: messageOf(error) },
          'could not write an Event',
        );
        series.stored = undefined;
      }
    });
  }

  async #write(series: Series, message: string): Promise<void> {
    const { about, event, count, stored, firstAt, lastAt } = series;
    const at = Date.now();
    const latest = { message, count, lastTimestamp: timestamp(lastAt) };
    if (stored) {
      stored.at = at;
      await this.#client.patch(events, stored, latest);
      return;
    }
    this.#lastStamp = Math.max(this.#lastStamp + 1, at * 1000);
    const metadata = {
      name: `${about.name.slice(0, 200)}.${this.#lastStamp.toString(16)}`,
      namespace: about.namespace ?? 'default',
    };
    series.stored = { ...metadata, at };
    await this.#client.create(events, {
      ...latest,
      metadata,
      involvedObject: about,
      type: event.type,
      reason: event.reason,
      firstTimestamp: timestamp(firstAt),
      source: { component: 'muster' },
      reportingComponent: 'muster',
    });
  }
}
