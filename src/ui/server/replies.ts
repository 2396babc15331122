// All that the server sends goes through here.
import type { Context } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { stream } from 'hono/streaming';
import { printableLines } from '../../inspect/terminal/escape.ts';
import { ApiError, ConnectionError } from '../../kube/errors.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';

/** As in a terminal, no text from the cluster may reorder what is shown around it. */
const encode = (value: unknown) =>
  JSON.stringify(value, (_, each: unknown) => (typeof each === 'string' ? printableLines(each) : each));

export function reply(value: unknown, status = 200): Response {
  return new Response(encode(value), { status, headers: { 'content-type': 'application/json' } });
}

function failureOf(error: unknown): { error: string; status: number } {
  const failure = (status: number) => ({ error: messageOf(error), status });
  if (error instanceof HTTPException) return failure(error.status);
  // The page takes a 401 to be about its own token, so the API server's is not passed on.
  if (error instanceof ApiError) return failure([403, 404, 409].includes(error.status) ? error.status : 502);
  if (error instanceof ConnectionError) return failure(502);
  if (error instanceof UserError) return failure(422);
  console.error(error);
  return { error: 'muster ui failed; its terminal says how', status: 500 };
}

export function replyWithFailure(error: unknown): Response {
  const failure = failureOf(error);
  return reply(failure, failure.status);
}

/** One JSON value a line, until `produce` returns or the page goes away. A failure is the last line. */
export function replyWithLines(
  context: Context,
  produce: (send: (value: object) => Promise<void>, signal: AbortSignal) => Promise<void>,
): Response {
  context.header('content-type', 'application/x-ndjson');
  return stream(context, async (output) => {
    const gone = new AbortController();
    output.onAbort(() => gone.abort());
    const send = async (value: object) => {
      await output.writeln(encode(value));
    };
    await produce(send, gone.signal).catch(async (error: unknown) => {
      if (!gone.signal.aborted) await send(failureOf(error));
    });
  });
}
