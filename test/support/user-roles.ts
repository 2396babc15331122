// Runs the built `muster` as somebody who has one role in one namespace, and nothing else.
import { join } from 'node:path';
import { CHART, helm } from '../../scripts/helm.ts';
import { musterCommand } from '../../src/sandbox/paths.ts';
import { until } from './cluster.ts';
import { folderWith, kubeconfigOf } from './files.ts';
import { adminEntries, tokenOf } from './identity.ts';
import { launch } from './sandbox-commands.ts';

let userRoles;

/** The chart's own, which add Muster's kinds to `view` and `edit`. */
async function installUserRoles(bed) {
  const roles = await helm('template', 'muster', CHART, '--show-only=templates/user-roles.yaml');
  await bed.kubectl('apply', '--server-side', `--filename=${join(folderWith({ roles }), 'roles')}`);
}

/** `start(folder, ...args)` gives what `launch` does, and `run(...args)` its result. `server` replaces the cluster's. */
export async function userWith(bed, role, server?) {
  await (userRoles ??= installUserRoles(bed));
  const token = await tokenOf(bed, role);
  const account = `${bed.namespace}:${role}`;
  await bed.kubectl('create', 'rolebinding', role, `--clusterrole=${role}`, `--serviceaccount=${account}`);
  await until(() => bed.kubectl('auth', 'can-i', 'list', 'rayjobs', `--as=system:serviceaccount:${account}`));
  const { cluster } = adminEntries();
  const config = kubeconfigOf({ ...cluster, server: server ?? cluster.server }, { token });
  Object.assign(config.contexts[0].context, { namespace: bed.namespace });
  const kubeconfig = join(folderWith({ config }), 'config');
  const env = { ...process.env, KUBECONFIG: kubeconfig };
  const start = (cwd, ...args) => launch(musterCommand(...args), { cwd, env });
  return { kubeconfig, start, run: (...args) => start(undefined, ...args).result };
}
