// Whom a TLS connection to the API server trusts, and who it says that we are.
import { existsSync } from 'node:fs';
import { isIP } from 'node:net';
import tls from 'node:tls';
import { messageOf, UserError } from '../lib/user-error.ts';
import type { Credential } from './credentials.ts';
import { authorityOf, readNamedFile, type Target } from './kubeconfig.ts';

const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** kubectl trusts the machine's authorities, such as a company's own. Node has a list built in, and knows no other. */
function machineAuthorities(env: NodeJS.ProcessEnv): string[] {
  // Since Node 22.15. It also reads the stores of macOS and Windows.
  const { getCACertificates } = tls as { getCACertificates?: (which: string) => string[] };
  const files = [env.SSL_CERT_FILE || SYSTEM_BUNDLES.find(existsSync), env.NODE_EXTRA_CA_CERTS]
    .filter((path): path is string => !!path && existsSync(path))
    .map((path) => readNamedFile(path, 'the certificate authorities'));
  return [...(getCACertificates?.('system') ?? []), ...tls.rootCertificates, ...files];
}

export function trustFor(
  { cluster, env }: Target,
  { cert, key }: Credential,
): Pick<tls.ConnectionOptions, 'secureContext' | 'rejectUnauthorized'> {
  const rejectUnauthorized = !cluster['insecure-skip-tls-verify'];
  const ca = authorityOf(cluster) || (rejectUnauthorized ? machineAuthorities(env) : undefined);
  try {
    // An intermediate certificate may be the authority, without its root.
    const secureContext = tls.createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
    return { secureContext, rejectUnauthorized };
  } catch (error) {
    throw new UserError(`the kubeconfig's client certificate or key is not usable: ${messageOf(error)}`);
  }
}

/** Requires a certificate for this name or address. TLS lets a client announce only a name. */
export function expecting(name: string): Pick<tls.ConnectionOptions, 'servername' | 'checkServerIdentity'> {
  return {
    servername: isIP(name) ? '' : name,
    checkServerIdentity: (_, certificate) => tls.checkServerIdentity(name, certificate),
  };
}
