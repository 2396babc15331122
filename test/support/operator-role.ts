// Operators in tests have no more rights than the chart gives, so that every test also checks those.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'yaml';
import { everyAccessOf } from '../../scripts/chart-files.ts';
import { leases, roleBindings, roles } from '../../src/api/core-kinds.ts';
import { connect } from '../../src/kube/client.ts';
import { FAMILIES } from '../../src/operator/families.ts';
import { accessFor, permissionsFor, PROXY_ACCESS } from '../../src/operator/rbac.ts';
import { flockController } from './flock.ts';

const NAME = 'muster-under-test';

const clusterWide = ({ kind, plural, ...rest }) => ({
  ...rest,
  kind: `Cluster${kind}`,
  plural: `cluster${plural}`,
  clusterScoped: true,
});

/** Returns the path of a kubeconfig. */
export async function grantOperatorRole({ kubeconfig, dir }) {
  const permissions = permissionsFor([
    ...FAMILIES.flatMap(everyAccessOf),
    ...accessFor(flockController),
    PROXY_ACCESS,
    { kind: leases, verbs: ['create', 'update'] },
  ]);
  const client = connect({ kubeconfig });
  const metadata = { name: NAME };
  await client.create(clusterWide(roles), { metadata, rules: Object.values(permissions).flat() });
  await client.create(clusterWide(roleBindings), {
    metadata,
    roleRef: { kind: 'ClusterRole', name: NAME },
    subjects: [{ kind: 'User', name: NAME }],
  });
  client.close();

  const config = parse(await readFile(kubeconfig, 'utf8'));
  config.users[0].user.as = NAME;
  const path = join(dir, `${NAME}.kubeconfig`);
  await writeFile(path, JSON.stringify(config), { mode: 0o600 });
  return path;
}
