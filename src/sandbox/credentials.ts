// oxlint-disable-next-line import/no-unassigned-import -- @peculiar/x509 does not load without it
import 'reflect-metadata';
import { KeyObject, webcrypto } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { join } from 'node:path';
import * as x509 from '@peculiar/x509';
import { stringify } from 'yaml';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY = 24 * 60 * 60 * 1000;

interface KeyFiles {
  cert: string;
  key: string;
}

/** One sandbox's certificate authority. Its key is never written down, and ends with this process. */
export interface Credentials {
  caFile: string;
  /** Writes a certificate that serves `hosts` and that, as a client, is the administrator `name`. */
  certificate(name: string, hosts?: readonly string[]): Promise<KeyFiles>;
  /** Writes a self-contained kubeconfig for the administrator `user`, and returns its path. */
  kubeconfig(user: string, file?: string): Promise<string>;
}

export async function createCredentials(dir: string, server: string, context: string): Promise<Credentials> {
  const validity = { notBefore: new Date(Date.now() - DAY), notAfter: new Date(Date.now() + 365 * DAY) };
  const caKeys = await generateKeys();
  const ca = await x509.X509CertificateGenerator.createSelfSigned({
    ...validity,
    name: 'CN=muster-sandbox',
    keys: caKeys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  });

  async function issue(name: string, hosts: readonly string[] = []) {
    const keys = await generateKeys();
    const names = hosts.map((value) => ({ type: isIP(value) ? ('ip' as const) : ('dns' as const), value }));
    const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;
    const certificate = await x509.X509CertificateGenerator.create({
      ...validity,
      subject: [{ O: ['system:masters'] }, { CN: [name] }],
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
    return { cert: `${certificate.toString('pem')}\n`, key };
  }

  async function save(name: string, text: string) {
    await writeFile(join(dir, name), text, { mode: 0o600 });
    return join(dir, name);
  }

  const caPem = `${ca.toString('pem')}\n`;
  return {
    caFile: await save('ca.crt', caPem),
    async certificate(name, hosts) {
      const { cert, key } = await issue(name, hosts);
      return { cert: await save(`${name}.crt`, cert), key: await save(`${name}.key`, key) };
    },
    async kubeconfig(user, file = `${user}.kubeconfig`) {
      const { cert, key } = await issue(user);
      const config = {
        apiVersion: 'v1',
        kind: 'Config',
        'current-context': context,
        contexts: [{ name: context, context: { cluster: context, user: context } }],
        clusters: [{ name: context, cluster: { server, 'certificate-authority-data': btoa(caPem) } }],
        users: [
          { name: context, user: { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) } },
        ],
      };
      return save(file, stringify(config, { lineWidth: 0 }));
    },
  };
}

function generateKeys() {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
}
