import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { createAuthority } from '../kube/certificates.ts';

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
  const ca = await createAuthority('muster-sandbox', validity);
  const issue = (name: string, hosts?: readonly string[]) =>
    ca.issue(name, { hosts, groups: ['system:masters'] });

  async function save(name: string, text: string) {
    await writeFile(join(dir, name), text, { mode: 0o600 });
    return join(dir, name);
  }

  return {
    caFile: await save('ca.crt', ca.cert),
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
        clusters: [{ name: context, cluster: { server, 'certificate-authority-data': btoa(ca.cert) } }],
        users: [
          { name: context, user: { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) } },
        ],
      };
      return save(file, stringify(config, { lineWidth: 0 }));
    },
  };
}
