import { readFileSync } from 'node:fs';
import { inject } from 'vitest';
import { parse } from 'yaml';
import { serviceAccounts } from '../../src/api/core-kinds.ts';
import { writeKubeconfig } from './files.ts';

/** The sandbox's own kubeconfig entries; its user is an administrator with a client certificate. */
export function adminEntries() {
  const { clusters, users } = parse(readFileSync(inject('kubeconfig'), 'utf8'));
  return { cluster: clusters[0].cluster, user: users[0].user };
}

/** A token of a ServiceAccount in the bed's namespace, which is made if need be. */
export async function tokenOf(bed, account) {
  if (!(await bed.get(serviceAccounts, account)))
    await bed.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: account } });
  return (await bed.kubectl('create', 'token', account)).trim();
}

export async function kubeconfigFor(bed, account) {
  return writeKubeconfig(adminEntries().cluster, { token: await tokenOf(bed, account) });
}
