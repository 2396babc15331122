// Serves a workload's Ray dashboard on loopback. It adds the cluster's token, so no web page may use it but its own.
import { once } from 'node:events';
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
  STATUS_CODES,
} from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { pods } from '../api/core-kinds.ts';
import type { KubeObject } from '../api/objects.ts';
import { isUnsafePath } from '../engine/probes/pod-requests.ts';
import { summaryOf } from '../inspect/live/reported-status.ts';
import type { Snapshot } from '../inspect/live/snapshot.ts';
import { MINUTE } from '../lib/time.ts';
import { messageOf, UserError } from '../lib/user-error.ts';
import type { Endpoint } from '../plan/probe.ts';
import { DASHBOARD_PORT } from '../workloads/ray/cluster/spec.ts';
import { referenceTo } from './names.ts';
import { PrivateAccess } from './private-access.ts';
import { dashboardOf, proxyPathOf, RayHeads } from './ray-head.ts';
import { explainForbidden, requireRights } from './rights.ts';
import { WorkloadWatch } from './workload-watch.ts';

export interface Dashboard {
  url: string;
  close(): Promise<void>;
}

export interface DashboardOptions {
  /** By default Ray's own, or a free one if that is taken. */
  port?: number;
  /** If given, a head that is yet to start is waited for, until this aborts. */
  signal?: AbortSignal;
  waiting?: (why: string) => void;
  /** Only a browser that has opened the returned address may use it. */
  isPrivate?: boolean;
}

const LOOPBACK = '127.0.0.1';
const LOCAL_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;
/** Logs are streamed, for as long as somebody reads them. */
const REQUEST_TIMEOUT = 24 * 60 * MINUTE;
/** Above the 500 MiB at most that Ray takes for a working_dir. */
const MAX_BODY_BYTES = 512 * 2 ** 20;
/** No other header reaches the API server, which would act on `Authorization` and `Impersonate-User`. */
const PASSED_ON =
  /^(accept(-language)?|content-type|user-agent|range|if-[a-z-]+|sec-(fetch|websocket)-[a-z]+|x-ray-authorization)$/;
const HOP_BY_HOP = /^(connection|keep-alive|transfer-encoding|audit-id|x-kubernetes-.*|access-control-.*)$/;

class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const hasDashboard = ({ apiVersion }: KubeObject): boolean => apiVersion.startsWith('ray.io/');

/** A page of another site may link to the dashboard, and no more. The host shows a name that was pointed at loopback. */
function checkOrigin({ method, url = '', headers }: IncomingMessage): void {
  const { host = '', origin, 'sec-fetch-site': site = 'none', 'sec-fetch-dest': destination } = headers;
  const isLink = method === 'GET' && destination === 'document' && url === '/';
  const isOwn =
    (origin === undefined || origin === `http://${host}`) &&
    (site === 'none' || site === 'same-origin' || isLink);
  if (!LOCAL_HOST.test(host) || !isOwn)
    throw new Refusal(403, 'only programs on this machine, and its own pages, may use the dashboard');
  if (isUnsafePath(url) || url.includes('#')) throw new Refusal(400, 'the path is not a plain one');
}

/** Where Ray checks Kubernetes' tokens there is none to add, and the user's own is passed on. */
function headersFor(headers: IncomingHttpHeaders): Record<string, string> {
  const passed = Object.entries(headers).filter(([name]) => PASSED_ON.test(name));
  const cookie = /(?:^|; )(ray-authentication-token=[^;]*)/.exec(headers.cookie ?? '')?.[1];
  return {
    ...(headers.authorization && { 'x-ray-authorization': headers.authorization }),
    ...(cookie && { cookie }),
    ...Object.fromEntries(passed.map(([name, value]) => [name, String(value)])),
  };
}

async function bodyOf(request: IncomingMessage): Promise<Buffer | undefined> {
  async function* bounded() {
    let size = 0;
    for await (const chunk of request as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > MAX_BODY_BYTES)
        throw new Refusal(413, 'the request is larger than 512 MiB');
      yield chunk;
    }
  }
  return request.method === 'GET' || request.method === 'HEAD' ? undefined : buffer(bounded());
}

const statusOf = (error: unknown) => (error instanceof Refusal ? error.status : 502);

class HeadProxy {
  readonly #heads: RayHeads;
  readonly #find: () => Endpoint | undefined;
  readonly #access: PrivateAccess | undefined;

  constructor(heads: RayHeads, access: PrivateAccess | undefined, find: () => Endpoint | undefined) {
    this.#access = access;
    this.#heads = heads;
    this.#find = find;
  }

  async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (this.#access?.admit(request, response)) return;
    const left = new AbortController();
    response.on('close', () => left.abort());
    try {
      const { answer, prefix } = await this.#send(request, {}, left.signal);
      const headers = Object.fromEntries(
        Object.entries(answer.headers).filter(([name]) => !HOP_BY_HOP.test(name)),
      );
      // The API server puts its own path before those in redirects and in HTML.
      const local = (text: string) =>
        text.replaceAll(new RegExp(`(https?://[^/"]+)?[^\\s"'=]*${prefix.replaceAll('.', '\\.')}`, 'g'), '');
      if (answer.headers.location) headers.location = local(answer.headers.location);
      if (answer.headers['content-type']?.startsWith('text/html') && !answer.headers['content-encoding']) {
        const page = Buffer.from(local((await buffer(answer)).toString()));
        response.writeHead(answer.statusCode ?? 502, { ...headers, 'content-length': page.length }).end(page);
      } else {
        await pipeline(answer, response.writeHead(answer.statusCode ?? 502, headers));
      }
    } catch (error) {
      if (response.headersSent) return void response.destroy();
      const headers = { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' };
      response.writeHead(statusOf(error), headers).end(`muster: ${messageOf(explainForbidden(error))}\n`);
    }
  }

  /** `ray job logs --follow` uses a WebSocket. */
  async upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const refuse = (status: number) =>
      socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n\r\n`);
    socket.on('error', () => {});
    try {
      const { answer } = await this.#send(request, { connection: 'Upgrade', upgrade: 'websocket' });
      if (answer.statusCode !== 101) return void refuse(answer.destroy().statusCode ?? 502);
      const lines = Object.entries(answer.headers).map(([name, value]) => `${name}: ${String(value)}\r\n`);
      socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`);
      socket.unshift(head);
      await Promise.allSettled([pipeline(socket, answer.socket), pipeline(answer.socket, socket)]);
    } catch (error) {
      refuse(statusOf(error));
    }
  }

  async #send(request: IncomingMessage, more: Record<string, string>, signal?: AbortSignal) {
    checkOrigin(request);
    if (this.#access?.allows(request) === false) throw new Refusal(403, 'open it from the page of muster ui');
    const endpoint = this.#find();
    if (!endpoint) throw new Refusal(503, 'no head of Ray is running now; this page works again once one is');
    const { method, url: path = '/' } = request;
    const headers = { ...headersFor(request.headers), ...more };
    const body = await bodyOf(request);
    const answer = await this.#heads.open(endpoint, {
      method,
      path,
      headers,
      body,
      signal,
      timeout: REQUEST_TIMEOUT,
    });
    return { answer, prefix: proxyPathOf(endpoint) };
  }
}

async function waitForHead(
  { planners }: Snapshot,
  watch: WorkloadWatch,
  { signal, waiting }: DashboardOptions,
) {
  for await (const { workload, last, graph } of watch.views(signal)) {
    const it = referenceTo(last);
    if (!workload) throw new UserError(`${it} was deleted`);
    const endpoint = dashboardOf(workload, graph);
    if (endpoint) return endpoint;
    const { state, outcome } = summaryOf(workload, planners);
    if (outcome)
      throw new UserError(`${it} has ended, and its cluster is gone; for its output: muster logs ${it}`);
    if (!signal || state === 'Scheduled') throw new UserError(`${it} has no running head: it is ${state}`);
    waiting?.(`${it} is ${state}; waiting for its head`);
  }
  throw new UserError('no head was running yet');
}

/** It follows the workload from one head to the next. */
export async function openDashboard(
  snapshot: Snapshot,
  workload: KubeObject,
  options: DashboardOptions = {},
): Promise<Dashboard> {
  const { client } = snapshot;
  if (!hasDashboard(workload))
    throw new UserError(`${referenceTo(workload)} does not run Ray, so it has no dashboard`);
  await requireRights(client, workload.metadata.namespace, [
    { verb: 'get', kind: pods, subresource: 'proxy' },
  ]);
  const watch = await WorkloadWatch.start(snapshot, workload);
  const heads = new RayHeads(client);
  const access = options.isPrivate ? new PrivateAccess() : undefined;
  const proxy = new HeadProxy(heads, access, () => {
    const view = watch.current();
    return view.workload && dashboardOf(view.workload, view.graph);
  });
  const sockets = new Set<Duplex>();
  const server = createServer((request, response) => void proxy.serve(request, response))
    .on('upgrade', (request, socket, head) => void proxy.upgrade(request, socket, head))
    .on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  const listen = (port: number) => once(server.listen(port, LOOPBACK), 'listening');
  try {
    await heads.credentials(await waitForHead(snapshot, watch, options));
    await listen(options.port ?? DASHBOARD_PORT).catch((error: unknown) => {
      if (options.port === undefined) return listen(0);
      throw new UserError(
        `cannot listen on port ${options.port}: ${messageOf(error)}; choose another --port`,
      );
    });
  } catch (error) {
    watch.close();
    throw explainForbidden(error);
  }
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}${access?.path ?? '/'}`,
    async close() {
      watch.close();
      for (const socket of sockets) socket.destroy();
      await once(server.close(), 'close');
    },
  };
}
