import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { Logger } from 'pino';
import type { Client } from '../../kube/client.ts';
import { SECOND } from '../../lib/time.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { pathOfWebhook, Registrar, type Registration } from './registration.ts';
import { parseReview, Reviewer, type Sources } from './review.ts';

const SYNC_EVERY = 30 * SECOND;
/** Twice the API server's own limit on an object. */
const MAX_BODY_BYTES = 6 * 2 ** 20;
const FINISH_WITHIN = 2 * SECOND;

export interface AdmissionOptions extends Registration {
  client: Client;
  log: Logger;
  cached: Sources['cached'];
  listen: { host?: string; port: number };
  /** Milliseconds between looks at the certificate and the registration. */
  syncEvery?: number;
}

async function bodyOf(request: AsyncIterable<Buffer>): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  return size > MAX_BODY_BYTES ? undefined : Buffer.concat(chunks).toString();
}

/** A failure is an HTTP error rather than a refusal, so that the webhook's failure policy decides. */
export function admissionHandler(options: Pick<AdmissionOptions, 'webhooks' | 'log'> & Sources) {
  const reviewers = new Map(
    options.webhooks.map((each) => [pathOfWebhook(each), new Reviewer(each, options)]),
  );

  async function reply(request: IncomingMessage, signal: AbortSignal): Promise<[number, object]> {
    const reviewer = reviewers.get(request.url?.split('?')[0] ?? '');
    if (!reviewer) return [404, { message: 'no such webhook' }];
    const body = await bodyOf(request);
    if (body === undefined) return [413, { message: 'the request is too large' }];
    const review = parseReview(body);
    if (!review) return [400, { message: 'the request is not an AdmissionReview' }];
    return [200, await reviewer.answer(review, signal)];
  }

  return (request: IncomingMessage, response: ServerResponse): void => {
    const abandoned = new AbortController();
    response.on('close', () => abandoned.abort());
    void reply(request, abandoned.signal)
      .catch((error: unknown): [number, object] => {
        options.log.error({ error: messageOf(error) }, 'could not answer an admission request');
        return [500, { message: messageOf(error) }];
      })
      .then(([status, body]) =>
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body)),
      );
  };
}

/** Resolves once the webhooks are served and registered. Returns how to stop; the registration stays, for other replicas. */
export async function serveAdmission(options: AdmissionOptions): Promise<() => Promise<void>> {
  const { client, log, listen, syncEvery = SYNC_EVERY } = options;
  const server = createServer(admissionHandler(options));
  const registrar = new Registrar(client, options);
  const sync = async () => {
    const { cert, key } = await registrar.sync(Date.now());
    server.setSecureContext({ cert, key });
  };

  try {
    await once(server.listen(listen), 'listening');
    await sync();
  } catch (error) {
    server.close().closeAllConnections();
    throw new UserError(`could not start the admission webhook: ${messageOf(error)}`, { cause: error });
  }

  let syncing: Promise<void> | undefined;
  const timer = setInterval(() => {
    syncing ??= sync()
      .catch((error: unknown) =>
        log.warn({ error: messageOf(error) }, 'could not renew the admission webhook'),
      )
      .finally(() => (syncing = undefined));
  }, syncEvery);

  return async () => {
    clearInterval(timer);
    const cutOff = setTimeout(() => server.closeAllConnections(), FINISH_WITHIN);
    await Promise.all([once(server.close(), 'close'), syncing]);
    clearTimeout(cutOff);
  };
}
