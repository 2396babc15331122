import http from 'node:http';
import { stripVTControlCharacters } from 'node:util';
import { pods, secrets } from '../../api/core-kinds.ts';
import type { Pod } from '../../api/objects.ts';
import { isFinished } from '../../common/pods/state.ts';
import { type Client, pathOf } from '../../kube/client.ts';
import { hasStatus, parseFailure } from '../../kube/errors.ts';
import { open, readReply } from '../../kube/http.ts';
import { type Mask, maskOfSecrets, secretNamesOf } from '../../kube/secret-masking.ts';
import { SECOND } from '../../lib/time.ts';
import type { Endpoint, Reply } from '../../plan/probe.ts';
import { RecentReads } from './recent-reads.ts';

const MAX_REPLY_BYTES = 4 * 2 ** 20;
const MAX_PORT = 65_535;
/** In Ray's replies, this is the field that quotes logs and exceptions. */
const MESSAGE = /(?<="message"\s*:\s*)"[^"\\]*(?:\\.[^"\\]*)*"/g;
const WITHHELD = "[withheld: it might hold values of the pod's Secrets, which may not be read]";

export interface PodRequest {
  endpoint: Endpoint;
  method: string;
  path: string;
  body?: unknown;
  quoted?: boolean;
  timeout: number;
}

/** A proxy would resolve `.` and `..` segments, and so reach a path that the planner did not mean. */
export function isUnsafePath(path: string): boolean {
  return !path.startsWith('/') || /(\/|%2f)(\.|%2e){1,2}(\/|%2f|\?|$)/i.test(path);
}

/** HTTP to a pod's port: straight to its address, or through the API server where pods cannot be reached. */
export class PodRequests {
  readonly #client: Client;
  readonly #throughApiServer: boolean;
  // Shorter than the 5 s after which Python's servers drop an idle connection.
  readonly #agent = new http.Agent({ keepAlive: true, timeout: 4 * SECOND });
  readonly #tokens = new RecentReads<string>();
  readonly #masks = new RecentReads<{ names?: string[]; mask: Mask }>();

  constructor(client: Client, throughApiServer: boolean) {
    this.#client = client;
    this.#throughApiServer = throughApiServer;
  }

  async send({ endpoint, method, path, body: json, quoted, timeout }: PodRequest): Promise<Reply> {
    const { pod, port, token } = endpoint;
    const { name, namespace } = pod.metadata;
    const host = pod.status?.podIP;
    if (!host) throw new Error(`pod ${name} has no address yet`);
    // It still shows its address, which by now may be another namespace's pod's.
    if (isFinished(pod)) throw new Error(`pod ${name} has ended`);
    if (!Number.isInteger(port) || port < 1 || port > MAX_PORT) throw new Error(`${port} is not a port`);
    if (isUnsafePath(path)) throw new Error(`${path} is not a plain path`);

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
    if (token && (reply.status === 401 || reply.status === 403))
      this.#tokens.forget(tokenKey(namespace, token));
    const sent = token && headers[token.header]?.slice('Bearer '.length);
    return { ...reply, body: await this.#masked(reply, pod, sent, quoted === true || reply.status >= 300) };
  }

  close(): void {
    this.#agent.destroy();
    this.#tokens.clear();
    this.#masks.clear();
  }

  /** Planners copy error bodies and `message` fields into a status, so those lose the token and the pod's Secrets. */
  async #masked({ body }: Reply, pod: Pod, token: string | undefined, isWhole: boolean): Promise<string> {
    if (!isWhole && !/"message"\s*:\s*"[^"]/.test(body)) return body;
    const mask = await this.#maskFor(pod);
    const hide = (text: string) => mask(token ? text.replaceAll(token, '[token]') : text);
    // A colour code in the middle of a value would hide it from the mask.
    if (isWhole) return hide(stripVTControlCharacters(body));
    return body.replace(MESSAGE, (quoted) => JSON.stringify(hide(JSON.parse(quoted) as string)));
  }

  async #maskFor({ metadata }: Pod): Promise<Mask> {
    const { mask } = await this.#masks.get(metadata.uid, async (last) => {
      try {
        // The cached pod has no env. The Secrets that a pod names never change, so it is read once.
        const names = last?.names ?? secretNamesOf(await this.#wholePod(metadata));
        return { names, mask: await maskOfSecrets(this.#client, metadata.namespace, names) };
      } catch (error) {
        if (hasStatus(error, 403)) return { mask: (text) => text && WITHHELD };
        throw error;
      }
    });
    return mask;
  }

  async #wholePod(metadata: Pod['metadata']): Promise<Pod> {
    const pod = await this.#client.get(pods, metadata);
    if (pod?.metadata.uid !== metadata.uid) throw new Error(`pod ${metadata.name} is gone`);
    return pod;
  }

  #token(namespace: string | undefined, token: NonNullable<Endpoint['token']>): Promise<string> {
    return this.#tokens.get(tokenKey(namespace, token), async () => {
      const secret = await this.#client.get(secrets, { namespace, name: token.secret });
      if (!secret) throw new Error(`Secret ${token.secret} does not exist`);
      const value = Buffer.from(secret.data?.[token.key] ?? '', 'base64')
        .toString()
        .trim();
      if (!/^[\x20-\x7e]+$/.test(value))
        throw new Error(`key ${token.key} of Secret ${token.secret} does not hold a token`);
      return value;
    });
  }
}

function tokenKey(namespace: string | undefined, { secret, key }: NonNullable<Endpoint['token']>): string {
  return `${namespace}/${secret}/${key}`;
}
