import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import type { Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import type { Client } from '../../kube/client.ts';
import { MINUTE, SECOND } from '../../lib/time.ts';
import { messageOf } from '../../lib/user-error.ts';
import type { Caller, PodAnswer, PodEndpoint } from '../../plan/pod-endpoint.ts';
import { type Cache, topics } from '../cache/cache.ts';
import { keyOf } from '../cache/store.ts';
import { Subscriber } from '../cache/subscriptions.ts';
import { newestOfEach } from '../reconcile/view.ts';
import { PodTokens } from './tokens.ts';

/** For each replica. A pod may have a process for each of its GPUs, and each asks. */
const LIMITS = { held: 4000, heldPerPod: 128, holdFor: 10 * MINUTE };
const HEADERS_WITHIN = 10 * SECOND;

export interface PodEndpointOptions {
  endpoint: PodEndpoint;
  client: Pick<Client, 'create'>;
  log: Logger;
  cache: Pick<Cache, 'subscriptions' | 'informersOf'>;
  listen: { host?: string; port: number };
  limits?: Partial<typeof LIMITS>;
}

type Answer = PodAnswer | { status: 405 | 429 | 503; error: string };

const NOT_YET = 'there is no answer yet; ask again';

function send(response: ServerResponse, answer: Answer): void {
  if ('text' in answer)
    return void response.writeHead(200, { 'content-type': 'text/plain' }).end(answer.text);
  const retry = answer.status >= 429 && { 'retry-after': '1', connection: 'close' };
  const headers = { 'content-type': 'application/json', ...retry };
  response.writeHead(answer.status, headers).end(JSON.stringify({ error: answer.error }));
}

/** Resolves once it listens. Returns how to stop, which tells the held requests to ask again. */
export async function servePodEndpoint(options: PodEndpointOptions): Promise<() => Promise<void>> {
  const { endpoint, log, cache, listen } = options;
  const limits = { ...LIMITS, ...options.limits };
  const tokens = new PodTokens(options.client);
  const held = new Set<(answer: Answer) => void>();
  const heldByPod = new Map<string, number>();
  const count = (uid: string, by: number) => {
    const now = (heldByPod.get(uid) ?? 0) + by;
    if (now > 0) heldByPod.set(uid, now);
    else heldByPod.delete(uid);
  };

  function answerOrHold(query: URLSearchParams, caller: Caller | undefined, response: ServerResponse): void {
    const timer = setTimeout(() => finish({ status: 503, error: NOT_YET }), limits.holdFor);
    const subscriber = new Subscriber(cache.subscriptions, { wake: () => void ask() });
    const release = () => {
      clearTimeout(timer);
      subscriber.dropAll();
      if (held.delete(finish) && caller) count(caller.uid, -1);
    };
    const finish = (answer: Answer) => {
      release();
      send(response, answer);
    };
    const get = <T extends KubeObject>(kind: Kind<T>, name: string, namespace: string) => {
      subscriber.read(topics.object(kind, { name, namespace }));
      const found = cache
        .informersOf(kind)
        .flatMap(({ store }) => store.get(keyOf({ name, namespace })) ?? []);
      return newestOfEach(found.map((object) => [object]))[0] as T | undefined;
    };
    const ask = () => {
      const answer = endpoint.answer({ query, caller, get });
      if (answer) finish(answer);
      return answer;
    };

    if (ask()) return;
    if (!caller) return finish({ status: 401, error: "send a pod's ServiceAccount token" });
    if ((heldByPod.get(caller.uid) ?? 0) >= limits.heldPerPod)
      return finish({ status: 429, error: `${limits.heldPerPod} requests of this pod are waiting already` });
    if (held.size >= limits.held) return finish({ status: 503, error: NOT_YET });
    held.add(finish);
    count(caller.uid, 1);
    response.on('close', release);
  }

  async function handle({ method, url = '', headers }: IncomingMessage, response: ServerResponse) {
    const [path, query] = url.split(/\?(.*)/s);
    if (path !== endpoint.path)
      return send(response, { status: 404, error: `only ${endpoint.path} is served` });
    if (method !== 'GET') return send(response, { status: 405, error: 'use GET' });
    const [, token] = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '') ?? [];
    const caller = token === undefined ? undefined : await tokens.callerOf(token);
    if (!response.destroyed) answerOrHold(new URLSearchParams(query), caller, response);
  }

  const server = createServer(
    { headersTimeout: HEADERS_WITHIN, requestTimeout: HEADERS_WITHIN },
    (request, response) => {
      handle(request, response).catch((error: unknown) => {
        log.warn({ error: messageOf(error) }, `could not answer a request for ${endpoint.path}`);
        send(response, { status: 503, error: 'the token could not be checked; ask again' });
      });
    },
  );
  server.maxConnections = 2 * limits.held;
  await once(server.listen(listen), 'listening');

  return async () => {
    const closed = once(server.close(), 'close');
    for (const finish of held) finish({ status: 503, error: NOT_YET });
    setImmediate(() => server.closeAllConnections());
    await closed;
  };
}
