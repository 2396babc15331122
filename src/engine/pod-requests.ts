import http from 'node:http';
import { type Client, pathOf } from '../kube/client.ts';
import { parseFailure } from '../kube/errors.ts';
import { open, readReply } from '../kube/http.ts';
import { pods, secrets } from '../model/core-kinds.ts';
import type { Endpoint, Reply } from '../model/probe.ts';
import { MINUTE, SECOND } from '../model/time.ts';
import { isFinished } from '../pods/state.ts';

const MAX_REPLY_BYTES = 4 * 2 ** 20;
const MAX_PORT = 65_535;
const KEEP_TOKEN_FOR = MINUTE;

export interface PodRequest {
  endpoint: Endpoint;
  method: string;
  path: string;
  body?: unknown;
  timeout: number;
}

/** A server in between would resolve these, and so reach a path that the planner did not mean. */
function climbs(path: string): boolean {
  return !path.startsWith('/') || /(\/|%2f)(\.|%2e){1,2}(\/|%2f|\?|$)/i.test(path);
}

/** HTTP to a pod's port: straight to its address, or through the API server where pods cannot be reached. */
export class PodRequests {
  readonly #client: Client;
  readonly #throughApiServer: boolean;
  // Shorter than the 5 s after which Python's servers drop an idle connection.
  readonly #agent = new http.Agent({ keepAlive: true, timeout: 4 * SECOND });
  readonly #tokens = new Map<string, { value: string; expiry: NodeJS.Timeout }>();

  constructor(client: Client, throughApiServer: boolean) {
    this.#client = client;
    this.#throughApiServer = throughApiServer;
  }

  async send({ endpoint, method, path, body: json, timeout }: PodRequest): Promise<Reply> {
    const { pod, port, token } = endpoint;
    const { name, namespace } = pod.metadata;
    const host = pod.status?.podIP;
    if (!host) throw new Error(`pod ${name} has no address yet`);
    // It still shows its address, which by now may be another namespace's pod's.
    if (isFinished(pod)) throw new Error(`pod ${name} has ended`);
    if (!Number.isInteger(port) || port < 1 || port > MAX_PORT) throw new Error(`${port} is not a port`);
    if (climbs(path)) throw new Error(`${path} is not a plain path`);

    const body = json === undefined ? undefined : JSON.stringify(json);
    const headers: Record<string, string> = body === undefined ? {} : { 'content-type': 'application/json' };
    if (token) headers[token.header] = `Bearer ${await this.#token(namespace, token)}`;
    const proxied = pathOf(pods, { namespace, name }) + `:${port}/proxy${path}`;
    const response = this.#throughApiServer
      ? await this.#client.transport.open({ method, path: proxied, headers, body, timeout, once: true })
      : await open({ options: { host, port, method, path, headers, agent: this.#agent }, body, timeout });
    const reply = await readReply(response, MAX_REPLY_BYTES);

    // The API server's own 404 or 403 must not be taken for the pod's.
    const failure = this.#throughApiServer && reply.status >= 400 && parseFailure(reply.body);
    if (failure) throw new Error(failure.message);
    if (token && (reply.status === 401 || reply.status === 403)) this.#forget(tokenKey(namespace, token));
    const secret = token && headers[token.header]?.slice('Bearer '.length);
    // A pod that echoes the request must not get the token into a status.
    return secret && reply.status >= 300
      ? { ...reply, body: reply.body.replaceAll(secret, '[token]') }
      : reply;
  }

  close(): void {
    this.#agent.destroy();
    for (const key of this.#tokens.keys()) this.#forget(key);
  }

  async #token(namespace: string | undefined, token: NonNullable<Endpoint['token']>): Promise<string> {
    const key = tokenKey(namespace, token);
    const kept = this.#tokens.get(key);
    if (kept) return kept.value;
    const secret = await this.#client.get(secrets, { namespace, name: token.secret });
    if (!secret) throw new Error(`Secret ${token.secret} does not exist`);
    const value = Buffer.from(secret.data?.[token.key] ?? '', 'base64')
      .toString()
      .trim();
    if (!/^[\x20-\x7e]+$/.test(value))
      throw new Error(`key ${token.key} of Secret ${token.secret} does not hold a token`);
    this.#forget(key);
    this.#tokens.set(key, {
      value,
      expiry: setTimeout(() => this.#tokens.delete(key), KEEP_TOKEN_FOR).unref(),
    });
    return value;
  }

  #forget(key: string): void {
    clearTimeout(this.#tokens.get(key)?.expiry);
    this.#tokens.delete(key);
  }
}

function tokenKey(namespace: string | undefined, { secret, key }: NonNullable<Endpoint['token']>): string {
  return `${namespace}/${secret}/${key}`;
}
