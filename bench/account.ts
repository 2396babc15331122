// The operator's identity. A ServiceAccount is subject to the server's fairness rules, as an administrator is not.
import { readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'yaml';
import { serviceAccounts } from '../src/api/core-kinds.ts';
import { type Client, pathOf } from '../src/kube/client.ts';
import { HOME } from './contenders.ts';

const ACCOUNT = { name: 'operator', namespace: HOME };

export const OPERATOR_USER = `system:serviceaccount:${HOME}:${ACCOUNT.name}`;

interface Kubeconfig {
  clusters: [{ cluster: { server: string } }];
  users: [{ user: object }];
}

/** Returns a token. */
export async function createAccount(client: Client): Promise<string> {
  const post = <T>(path: string, body: object) =>
    client.json<T>({ method: 'POST', path, body: JSON.stringify(body) });
  await client.create(serviceAccounts, { metadata: ACCOUNT });
  await post('/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', {
    metadata: { name: ACCOUNT.name },
    roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', ...ACCOUNT }],
  });
  const path = pathOf(serviceAccounts, ACCOUNT, 'token');
  return (await post<{ status: { token: string } }>(path, { spec: {} })).status.token;
}

export function writeKubeconfig(file: string, from: { admin: string; token: string; port: number }): void {
  const config = parse(readFileSync(from.admin, 'utf8')) as Kubeconfig;
  config.clusters[0].cluster.server = `https://127.0.0.1:${from.port}`;
  config.users[0].user = { token: from.token };
  writeFileSync(file, JSON.stringify(config), { mode: 0o600 });
}
