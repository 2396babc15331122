// The commands of docs/install.md, on a cluster that already has another operator's CRD.
import { expect, inject, onTestFinished, test } from 'vitest';
import { CHART, helmOf } from '../../../scripts/helm.ts';
import { customResourceDefinitions } from '../../../src/api/core-kinds.ts';
import { testBed } from '../../support/cluster.ts';
import { schemalessCrd, useCrds } from '../../support/crds.ts';

const name = 'mpijobs.kubeflow.org';
/** A stand-in for mpi-operator's. */
const theirs = schemalessCrd(
  'kubeflow.org',
  { kind: 'MPIJob', plural: 'mpijobs' },
  { versions: ['v2beta1'] },
);

test("Helm 3, and Helm 4 with --server-side=false, install the chart and leave another operator's CRD as it is", async () => {
  await useCrds(theirs);
  const { client, namespace } = await testBed({ operator: false });
  const { spec } = await client.get(customResourceDefinitions, { name });
  const where = [`--kubeconfig=${inject('kubeconfig')}`, `--namespace=${namespace}`];
  const values = '--set=replicas=0,controllers.ray=false,controllers.modelserving=false';
  const install = (major, release, ...flags) =>
    helmOf(major, 'install', release, CHART, values, ...where, ...flags);

  await expect(install(4, 'default')).rejects.toThrow(/conflict/);
  for (const [major, ...flags] of [[3], [4, '--server-side=false']]) {
    expect(await install(major, `helm-${major}`, ...flags)).toContain('STATUS: deployed');
    onTestFinished(() => helmOf(major, 'uninstall', `helm-${major}`, '--ignore-not-found', ...where));
    expect((await client.get(customResourceDefinitions, { name })).spec).toEqual(spec);
  }
});
