import { KeyObject, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import type { X509Certificate } from '@peculiar/x509';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** A certificate authority whose key never leaves memory. Certificates and keys are PEM. */
export interface Authority {
  cert: string;
  /** A certificate that serves `hosts` and that, as a client, is the user `name` in `groups`. */
  issue(
    name: string,
    details?: { hosts?: readonly string[]; groups?: readonly string[] },
  ): Promise<{ cert: string; key: string }>;
}

const generateKeys = () => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
const pemOf = (certificate: X509Certificate) => `${certificate.toString('pem')}\n`;

/** The library is large, so it is loaded on demand. It needs the polyfill first, an order that the bundler keeps only so. */
async function loadLibrary() {
  await import('reflect-metadata');
  return import('@peculiar/x509');
}

/** `validity` holds for the authority and for all that it issues. */
export async function createAuthority(
  commonName: string,
  validity: { notBefore: Date; notAfter: Date },
): Promise<Authority> {
  const x509 = await loadLibrary();
  const caKeys = await generateKeys();
  const ca = await x509.X509CertificateGenerator.createSelfSigned({
    ...validity,
    name: [{ CN: [commonName] }],
    keys: caKeys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  });

  const issue: Authority['issue'] = async (name, { hosts = [], groups = [] } = {}) => {
    const keys = await generateKeys();
    const names = hosts.map((value) => ({ type: isIP(value) ? ('ip' as const) : ('dns' as const), value }));
    const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;
    const certificate = await x509.X509CertificateGenerator.create({
      ...validity,
      subject: [...groups.map((group) => ({ O: [group] })), { CN: [name] }],
      issuer: ca.subject,
      publicKey: keys.publicKey,
      signingKey: caKeys.privateKey,
      signingAlgorithm: ALGORITHM,
      extensions: [
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([serverAuth, clientAuth]),
        await x509.AuthorityKeyIdentifierExtension.create(caKeys.publicKey),
        ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
      ],
    });
    const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
    return { cert: pemOf(certificate), key };
  };
  return { cert: pemOf(ca), issue };
}
