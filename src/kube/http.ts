import http from 'node:http';
import https from 'node:https';
import { messageOf } from '../lib/user-error.ts';
import type { Reply } from '../plan/probe.ts';
import { ConnectionError } from './errors.ts';

/** In characters. The API server takes no object above 3 MiB, and escaping makes one at most six times as long. */
const MAX_LINE_LENGTH = 32 * 2 ** 20;

export interface Exchange {
  options: https.RequestOptions;
  body?: string | Buffer;
  /** For the whole exchange, the reply's body included, so that a dead or dripping peer is always noticed. */
  timeout: number;
  signal?: AbortSignal;
}

/** Resolves once the reply's headers are in. Redirects are never followed. */
export function open({ options, body, timeout, signal }: Exchange): Promise<http.IncomingMessage> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw new ConnectionError('the request was cancelled');
    const request = (options.protocol === 'https:' ? https : http).request(options);
    let response: http.IncomingMessage | undefined;
    const fail = (why: string) => {
      const error = new ConnectionError(why);
      (response ?? request).destroy(error);
      reject(error);
    };
    const cancel = () => fail('the request was cancelled');
    const deadline = setTimeout(fail, timeout, `no answer within ${Math.round(timeout / 1000)} s`);
    signal?.addEventListener('abort', cancel);
    request.on('close', () => {
      clearTimeout(deadline);
      signal?.removeEventListener('abort', cancel);
    });
    request.on('error', (error: NodeJS.ErrnoException) =>
      reject(new ConnectionError(error.message || error.code)),
    );
    request.on('response', (incoming) => resolve((response = incoming)));
    // Only a request that asks for it is upgraded. The caller then owns `incoming.socket`.
    if ('upgrade' in (options.headers ?? {})) {
      request.on('upgrade', (incoming, socket, head) => {
        socket.unshift(head);
        resolve(incoming);
      });
    }
    // With a string, Node would encode the headers again, as UTF-8.
    request.end(body && Buffer.from(body));
  });
}

export function readReply(response: http.IncomingMessage, maxBytes = Infinity): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    response.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) response.destroy(new Error(`the answer is longer than ${maxBytes} bytes`));
    });
    response.on('end', () =>
      resolve({ status: response.statusCode ?? 0, body: Buffer.concat(chunks).toString() }),
    );
    response.on('error', (error) => reject(new ConnectionError(messageOf(error))));
  });
}

/** Splits a stream into lines. A last line with no newline was cut short, and is dropped. */
export async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string[]> {
  let partial = '';
  for await (const chunk of chunks) {
    const lines = chunk.split('\n');
    lines[0] = partial + (lines[0] ?? '');
    partial = lines.pop() ?? '';
    yield lines.filter((line) => line !== '');
    if (partial.length > MAX_LINE_LENGTH) throw new Error('a line is longer than 32 MiB');
  }
}
