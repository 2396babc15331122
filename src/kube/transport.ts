import { setMaxListeners } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { urlToHttpOptions } from 'node:url';
import { SECOND } from '../lib/time.ts';
import { messageOf, UserError } from '../lib/user-error.ts';
import { type Credential, Credentials, impersonationHeaders } from './credentials.ts';
import { ConnectionError } from './errors.ts';
import { open } from './http.ts';
import type { Target } from './kubeconfig.ts';
import { hostOf, proxyFor } from './proxy.ts';
import { expecting, trustFor } from './trust.ts';

export interface Request {
  method?: string;
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  body?: string | Buffer;
  timeout?: number;
  signal?: AbortSignal;
  /** The answer may be a pod's own, so a 401 or 429 says nothing about the API server. Also for evictions. */
  once?: boolean;
  /** Exempt from `qps`, for the Lease. */
  urgent?: boolean;
}

export interface TransportOptions {
  /** Requests a second, and how many may go at once after a lull. Unlimited by default. */
  qps?: number;
  burst?: number;
  onResponse?(method: string, code: string): void;
  /** A write that had to wait is not sent if this has fallen meanwhile: another leader may have done the work. */
  leasesHeld?(): number;
}

const DEFAULT_TIMEOUT = 30 * SECOND;
const MAX_RETRY_AFTER = 30 * SECOND;
const MAX_THROTTLED_ATTEMPTS = 8;
// Idle connections close before any usual load balancer drops them unannounced.
const POOL = { keepAlive: true, keepAliveMsecs: 15 * SECOND, maxFreeSockets: 64, timeout: 45 * SECOND };

function parseServer(text: string): URL {
  const url = URL.parse(text.includes('://') ? text : `https://${text}`);
  if (!url) throw new UserError("the kubeconfig's server is not a URL");
  return url;
}

/** Authenticated HTTP/1.1 to one API server, over reused connections. */
export class Transport {
  readonly server: URL;
  readonly #proxy: URL | undefined;
  readonly #impersonation: http.OutgoingHttpHeaders;
  readonly #target: Target;
  readonly #options: TransportOptions;
  readonly #credentials: Credentials;
  readonly #closing = new AbortController();
  #pool: { cert: string | undefined; options: Promise<https.RequestOptions> } | undefined;
  readonly #agents: http.Agent[] = [];
  #nextSlotAt = 0;

  constructor(target: Target, options: TransportOptions = {}) {
    this.server = parseServer(target.cluster.server);
    this.#proxy = proxyFor(this.server, target);
    this.#impersonation = impersonationHeaders(target.user);
    this.#target = target;
    this.#options = options;
    this.#credentials = new Credentials(target);
    setMaxListeners(0, this.#closing.signal);
  }

  /** Sends again after a 401 with fresh credentials, and after a 429 as late as `Retry-After` asks. */
  async open(request: Request): Promise<http.IncomingMessage> {
    const isFenced = (request.method ?? 'GET') !== 'GET' && !request.urgent;
    const leases = isFenced ? this.#leasesHeld() : 0;
    for (let attempt = 1; ; attempt++) {
      if (!request.urgent) await this.#pause(this.#throttle());
      const credential = await this.#credentials.get();
      if (leases > 0 && this.#leasesHeld() < leases) throw new ConnectionError('the Lease was lost');
      const response = await this.#send(request, credential);
      const refused = response.statusCode === 401 && attempt === 1;
      const throttled = response.statusCode === 429 && attempt < MAX_THROTTLED_ATTEMPTS && !request.urgent;
      if (request.once || !(refused || throttled)) return response;
      response.on('error', () => {}).resume();
      if (refused) this.#credentials.refused(credential);
      else
        await this.#pause(Math.min((Number(response.headers['retry-after']) || 1) * SECOND, MAX_RETRY_AFTER));
    }
  }

  /** Ends every request in flight, and refuses later ones. */
  close(): void {
    this.#closing.abort();
    for (const agent of this.#agents) agent.destroy();
  }

  #leasesHeld(): number {
    return this.#options.leasesHeld?.() ?? 0;
  }

  async #pause(milliseconds: number): Promise<void> {
    if (milliseconds > 0)
      await sleep(milliseconds, undefined, { signal: this.#closing.signal }).catch(() => {});
  }

  /** Takes the next slot of a token bucket, and says how long to wait for it. */
  #throttle(): number {
    const { qps, burst = qps ?? 1 } = this.#options;
    if (!qps) return 0;
    const interval = SECOND / qps;
    const now = performance.now();
    this.#nextSlotAt = Math.max(this.#nextSlotAt, now) + interval;
    return this.#nextSlotAt - now - burst * interval;
  }

  async #send(request: Request, credential: Credential): Promise<http.IncomingMessage> {
    const { method = 'GET', body, timeout = DEFAULT_TIMEOUT, signal } = request;
    const query = Object.entries(request.query ?? {}).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(
      query.map(([key, value]): [string, string] => [key, String(value)]),
    ).toString();
    const options = {
      ...(await this.#connection(credential)),
      method,
      path: this.server.pathname.replace(/\/$/, '') + request.path + (search && `?${search}`),
      headers: {
        accept: 'application/json, */*',
        'user-agent': 'muster',
        ...(credential.authorization && { authorization: credential.authorization }),
        ...this.#impersonation,
        ...(body !== undefined && {
          'content-type': 'application/json',
          'content-length': Buffer.byteLength(body),
        }),
        ...request.headers,
      },
    };
    try {
      if (this.#closing.signal.aborted) throw new ConnectionError('the client is closed');
      const response = await open({ options, body, timeout, signal });
      this.#options.onResponse?.(method, String(response.statusCode));
      return response;
    } catch (error) {
      this.#options.onResponse?.(method, '<error>');
      const through = this.#proxy ? ` through the proxy ${this.#proxy.host}` : '';
      throw new ConnectionError(
        `cannot reach the API server at ${this.server.origin}${through}: ${messageOf(error)}`,
      );
    }
  }

  /** A connection is bound to its client certificate, so a new certificate gets a new pool. */
  #connection(credential: Credential): Promise<https.RequestOptions> {
    const { cert } = credential;
    if (!this.#pool || this.#pool.cert !== cert) this.#pool = { cert, options: this.#newPool(credential) };
    return this.#pool.options;
  }

  async #newPool(credential: Credential): Promise<https.RequestOptions> {
    const { server } = this;
    const proxy = this.#proxy;
    const { protocol, hostname, port } = urlToHttpOptions(server);
    const usesTls = protocol === 'https:' || proxy?.protocol === 'https:';
    const trust = usesTls ? trustFor(this.#target, credential) : {};
    const name = this.#target.cluster['tls-server-name'] ?? hostOf(server);
    const agent =
      protocol === 'https:'
        ? new https.Agent({ ...POOL, ...trust, ...expecting(name) })
        : new http.Agent(POOL);
    this.#agents.push(agent);
    if (proxy)
      (await import('./tunnel.ts')).tunnel(agent, { proxy, server, trust, closing: this.#closing.signal });
    return { protocol, hostname, port, agent };
  }
}
