// Keeps other sites and other local users from acting with the user's kubeconfig.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { secureHeaders } from 'hono/secure-headers';

/** With any port, which an SSH tunnel may change. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;
const [SELF, NONE] = [["'self'"], ["'none'"]];

/** The page can load only its own files, cannot be framed, and cannot turn text into markup. */
export const pageHeaders = secureHeaders({
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    requireTrustedTypesFor: ["'script'"],
  },
});

/** Another site can point its own name at 127.0.0.1, but its requests then carry that name. */
export const onlyLoopbackNames: MiddlewareHandler = async ({ req }, next) => {
  if (!LOOPBACK.test(req.header('host') ?? ''))
    throw new HTTPException(403, { message: 'use the address that muster ui printed' });
  await next();
};

const digestOf = (text: string) => createHash('sha256').update(text).digest();

/** The token comes in a header. A cookie would also be sent to whoever listens on another port of this machine. */
export function onlyOwnPage(token: string): MiddlewareHandler {
  const expected = digestOf(`Bearer ${token}`);
  return async ({ req }, next) => {
    const origin = req.header('origin');
    if (origin !== undefined && origin !== `http://${req.header('host')}`)
      throw new HTTPException(403, { message: 'requests from other sites are refused' });
    if (!timingSafeEqual(digestOf(req.header('authorization') ?? ''), expected))
      throw new HTTPException(401, { message: 'open the link that muster ui printed' });
    await next();
  };
}
