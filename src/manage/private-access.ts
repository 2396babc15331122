// Keeps other users of this machine out of a server on loopback whose pages are not ours, and so can send no header.
import { createHash, randomBytes } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';

const digestOf = (text: string) => createHash('sha256').update(text).digest('hex');

/** A browser that follows `path` gets a cookie, without which nothing is allowed. */
export class PrivateAccess {
  readonly #key = randomBytes(24).toString('base64url');
  /** With a name of its own, since all ports share their cookies. */
  readonly #cookie = `muster-${randomBytes(4).toString('hex')}=${this.#key}`;
  readonly path = `/?key=${this.#key}`;

  /** Returns whether the request was for `path`, which is then answered. */
  admit({ url = '' }: IncomingMessage, response: ServerResponse): boolean {
    if (digestOf(url) !== digestOf(this.path)) return false;
    const cookie = `${this.#cookie}; HttpOnly; SameSite=Lax; Path=/`;
    response.writeHead(303, { location: '/', 'set-cookie': cookie }).end();
    return true;
  }

  allows({ headers: { cookie = '' } }: IncomingMessage): boolean {
    return cookie.split('; ').map(digestOf).includes(digestOf(this.#cookie));
  }
}
