import { join } from 'node:path';
import { CHART, helm } from '../../scripts/helm.ts';
import { until } from './cluster.ts';
import { folderWith } from './files.ts';
import { kubeconfigFor } from './identity.ts';
import { muster } from './sandbox-commands.ts';

/** Runs the built `muster` in the bed's namespace, as a user who has only one of Kubernetes' own roles there. */
export async function musterWithRole(bed, role) {
  const roles = await helm('template', 'users', CHART, '--show-only=templates/user-roles.yaml');
  await bed.kubectl('apply', '--server-side', `--filename=${join(folderWith({ roles }), 'roles')}`);
  const kubeconfig = await kubeconfigFor(bed, role);
  await bed.kubectl(
    'create',
    'rolebinding',
    role,
    `--clusterrole=${role}`,
    `--serviceaccount=${bed.namespace}:${role}`,
  );
  const account = `--as=system:serviceaccount:${bed.namespace}:${role}`;
  await until(() =>
    bed.kubectl('auth', 'can-i', role === 'edit' ? 'patch' : 'get', 'rayservices.ray.io', account),
  );
  const flags = ['--kubeconfig', kubeconfig, '-n', bed.namespace];
  return Object.assign((...words) => muster(...words, ...flags), { flags });
}
