import { setTimeout as sleep } from 'node:timers/promises';
import type { Kind } from '../api/kind.ts';
import type { KubeObject } from '../api/objects.ts';
import { backOff, SECOND } from '../lib/time.ts';
import { messageOf } from '../lib/user-error.ts';
import { type Client, pathOf, type Selection } from './client.ts';
import { servedVersion } from './discovery.ts';
import { ApiError, ConnectionError, hasStatus } from './errors.ts';
import { linesOf, readReply } from './http.ts';

export interface WatchHandlers<T extends KubeObject> {
  /** Applied to each object as it arrives, so that a long list is never held whole. */
  trim?(object: T): T;
  /** Everything that exists, replacing all earlier objects. */
  listed(objects: T[], resourceVersion: string, served: Kind<T>): void;
  changed(object: T): void;
  deleted(object: T): void;
  /** The server showed that it is there: with an answer, an event or a bookmark. */
  heard?(): void;
  /** The cluster does not serve the kind, for now. */
  unserved?(): void;
  /** For information; the watch goes on by itself. */
  failed?(error: unknown): void;
}

export interface WatchTiming {
  /** The server ends each request after this long, or up to twice that. */
  serverTimeout: number;
  /** How much longer the client waits before it takes the peer for dead. */
  slack: number;
  discoverEvery: number;
  firstRetry: number;
  maxRetry: number;
}

const TIMING: WatchTiming = {
  serverTimeout: 120 * SECOND,
  slack: 10 * SECOND,
  discoverEvery: 3 * SECOND,
  firstRetry: 200,
  maxRetry: 15 * SECOND,
};

type State<T extends KubeObject> =
  | { next: 'discover' }
  | { next: 'list'; kind: Kind<T> }
  | { next: 'stream'; kind: Kind<T>; resourceVersion: string };

interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  object: T & { code?: number };
}

const CHANGES = new Set(['ADDED', 'MODIFIED', 'DELETED']);
const isText = (value: unknown) => typeof value === 'string' && value !== '';

/** Follows a kind until `signal` aborts, through any failure: discover, list, stream, and back as far as needed. */
export async function watch<T extends KubeObject>(
  client: Client,
  wanted: Kind<T>,
  options: Selection & { signal: AbortSignal; timing?: Partial<WatchTiming> },
  handlers: WatchHandlers<T>,
): Promise<void> {
  const { signal, namespace, labelSelector, fieldSelector } = options;
  const timing = { ...TIMING, ...options.timing };
  const trim = (object: T) => handlers.trim?.(object) ?? object;
  const pause = (milliseconds: number) => sleep(milliseconds, undefined, { signal }).catch(() => {});
  let failures = 0;

  async function discover(): Promise<State<T>> {
    const kind = await servedVersion(client, wanted);
    if (kind) return { next: 'list', kind };
    handlers.unserved?.();
    await pause(timing.discoverEvery);
    return { next: 'discover' };
  }

  async function list(kind: Kind<T>): Promise<State<T>> {
    const objects: T[] = [];
    let resourceVersion = '';
    for await (const page of client.pages(kind, options, signal)) {
      objects.push(...page.items.map(trim));
      resourceVersion = page.resourceVersion;
    }
    if (!signal.aborted) handlers.listed(objects, resourceVersion, kind);
    return { next: 'stream', kind, resourceVersion };
  }

  function deliver(line: string): string {
    const { type, object } = JSON.parse(wanted.abridge?.(line) ?? line) as WatchEvent<T>;
    if (type === 'ERROR') throw new ApiError(object.code ?? 500, JSON.stringify(object));
    const { resourceVersion, name } = object.metadata;
    // Resuming from no version would skip all that happened in between.
    if (!isText(resourceVersion) || !(type === 'BOOKMARK' || (CHANGES.has(type) && isText(name))))
      throw new Error('it sent something that is not an event');
    handlers.heard?.();
    if (type === 'DELETED') handlers.deleted(trim(object));
    else if (type !== 'BOOKMARK') handlers.changed(trim(object));
    return resourceVersion;
  }

  async function stream(state: State<T> & { next: 'stream' }): Promise<State<T>> {
    const timeoutSeconds = Math.ceil((timing.serverTimeout * (1 + Math.random())) / SECOND);
    const { resourceVersion } = state;
    const began = performance.now();
    const response = await client.transport.open({
      path: pathOf(state.kind, { namespace }),
      query: {
        watch: true,
        allowWatchBookmarks: true,
        resourceVersion,
        timeoutSeconds,
        labelSelector,
        fieldSelector,
      },
      timeout: timeoutSeconds * SECOND + timing.slack,
      signal,
    });
    if (response.statusCode !== 200) {
      const { status, body } = await readReply(response);
      throw new ApiError(status, body);
    }
    try {
      for await (const lines of linesOf(response.setEncoding('utf8'))) {
        for (const line of lines) {
          state.resourceVersion = deliver(line);
          failures = 0;
        }
      }
    } catch (error) {
      throw error instanceof ApiError ? error : new ConnectionError(`the watch broke: ${messageOf(error)}`);
    }
    // A server that hangs up at once, over and over, must not make this spin.
    if (performance.now() - began < SECOND)
      await pause(backOff(++failures, timing.firstRetry, timing.maxRetry));
    else failures = 0;
    return state;
  }

  function advance(from: State<T>): Promise<State<T>> {
    if (from.next === 'discover') return discover();
    return from.next === 'list' ? list(from.kind) : stream(from);
  }

  let state: State<T> = { next: 'discover' };
  while (!signal.aborted) {
    try {
      state = await advance(state);
      handlers.heard?.();
    } catch (error) {
      if (signal.aborted) return;
      // 410: our version is too old. 504: it is too new, as after a restore from backup. 404: the CRD is gone.
      if (hasStatus(error, 404, 410, 504)) state = { next: 'discover' };
      if (!hasStatus(error, 404, 410)) handlers.failed?.(error);
      await pause(backOff(++failures, timing.firstRetry, timing.maxRetry) * (0.5 + Math.random() / 2));
    }
  }
}
