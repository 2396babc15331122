// The webhook's certificates, which all replicas share through one Secret. Renewal overlaps: a new certificate is
// trusted for a while before any replica serves it, and the old one stays trusted until it expires.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import * as z from 'zod';
import { createAuthority } from '../../kube/certificates.ts';
import { MINUTE } from '../../lib/time.ts';

const DAY = 24 * 60 * MINUTE;
const LIFETIME = 365 * DAY;
const RENEW_BEFORE_EXPIRY = LIFETIME / 3;
/** For clocks that disagree. */
const BACKDATE = DAY;
/** Time for every API server to learn of a new authority. */
const TRUSTED_AFTER = 10 * MINUTE;

const keyPair = z.object({ ca: z.string(), cert: z.string(), key: z.string() });
export type KeyPair = z.output<typeof keyPair>;

/** Oldest first. */
export type Keyring = readonly KeyPair[];

function datesOf({ cert }: KeyPair): { made: number; expires: number } {
  const { validFrom, validTo } = new X509Certificate(cert);
  return { made: Date.parse(validFrom) + BACKDATE, expires: Date.parse(validTo) };
}

function serves({ cert }: KeyPair, host: string): boolean {
  const certificate = new X509Certificate(cert);
  return (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host)) !== undefined;
}

function isIntact({ ca, cert, key }: KeyPair): boolean {
  const certificate = new X509Certificate(cert);
  return (
    certificate.verify(new X509Certificate(ca).publicKey) &&
    certificate.checkPrivateKey(createPrivateKey(key))
  );
}

/** Undefined if the text is missing or damaged. */
export function parseKeyring(text: string): Keyring | undefined {
  try {
    const keyring = z.array(keyPair).parse(JSON.parse(text));
    return keyring.every(isIntact) ? keyring : undefined;
  } catch {
    return undefined;
  }
}

/** Without what has expired, and with a new certificate if none for `host` has long to go. */
export async function renewed(keyring: Keyring, host: string, now: number): Promise<Keyring> {
  const valid = keyring.filter((pair) => datesOf(pair).expires > now);
  if (valid.some((pair) => serves(pair, host) && datesOf(pair).expires - now > RENEW_BEFORE_EXPIRY))
    return valid;
  const validity = { notBefore: new Date(now - BACKDATE), notAfter: new Date(now + LIFETIME) };
  const authority = await createAuthority(`muster-webhook-${now}`, validity);
  return [...valid, { ca: authority.cert, ...(await authority.issue('muster-webhook', { hosts: [host] })) }];
}

/** The newest certificate that has had time to become trusted, or else the one that has had the most. */
export function pairToServe(keyring: Keyring, host: string, now: number): KeyPair | undefined {
  const suitable = keyring.filter((pair) => serves(pair, host));
  return suitable.findLast((pair) => now - datesOf(pair).made >= TRUSTED_AFTER) ?? suitable[0];
}
