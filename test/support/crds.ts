import { inject, onTestFinished, vi } from 'vitest';
import { customResourceDefinitions as crdKind } from '../../src/api/core-kinds.ts';
import { connect, groupPath } from '../../src/kube/client.ts';
import { servedVersion } from '../../src/kube/discovery.ts';
import { hasStatus } from '../../src/kube/errors.ts';
import { customResourceDefinitions, FAMILIES } from '../../src/operator/families.ts';

const waitUntil = (check) => vi.waitUntil(check, { timeout: 40_000, interval: 50 });

export async function kindOf(client, { apiVersion, kind }) {
  const [version, group = ''] = apiVersion.split('/').toReversed();
  const { resources } = await client.json({ path: groupPath({ group, version }) });
  const { name, namespaced } = resources.find(
    (resource) => resource.kind === kind && !resource.name.includes('/'),
  );
  return { group, version, kind, plural: name, clusterScoped: !namespaced };
}

function kindOfCrd({ spec }) {
  const { name: version } = spec.versions.find(({ storage }) => storage);
  return { group: spec.group, version, ...spec.names, clusterScoped: spec.scope === 'Cluster' };
}

function ignoreAbsence(error) {
  if (!hasStatus(error, 404)) throw error;
  return [];
}

/** With no operator left to release them, finalizers would hold these for good. */
async function deleteAll(client, kind, namespace?) {
  for (const { metadata } of await client.list(kind, { namespace }).catch(ignoreAbsence)) {
    if (metadata.finalizers)
      await client.patch(kind, metadata, { metadata: { finalizers: null } }).catch(ignoreAbsence);
    await client.delete(kind, metadata);
  }
}

export async function deleteCustomResources(client, namespace) {
  const kinds = FAMILIES.flatMap(({ definitions }) => definitions.map(({ kind }) => kind));
  await Promise.all(
    kinds.filter((kind) => !kind.clusterScoped).map((kind) => deleteAll(client, kind, namespace)),
  );
}

/** For another project's kind whose real CRD is not at hand. The first version is stored. */
export function schemalessCrd(group, names, { scope = 'Namespaced', versions = ['v1'] } = {}) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const version = (name, index) => ({
    name,
    served: true,
    storage: index === 0,
    schema,
    subresources: { status: {} },
  });
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${names.plural}.${group}`,
      annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' },
    },
    spec: { group, scope, names, versions: versions.map(version) },
  };
}

export async function removeCrd(client, name) {
  const installed = await client.get(crdKind, { name });
  if (!installed) return;
  await deleteAll(client, kindOfCrd(installed));
  await client.delete(crdKind, { name });
  await waitUntil(
    async () =>
      !(await client.get(crdKind, { name })) && !(await servedVersion(client, kindOfCrd(installed))),
  );
}

/** Deletes any CRD of that name first, with its objects: only so is it certain which schema the next request meets. */
export async function installCrd(client, crd) {
  await removeCrd(client, crd.metadata.name);
  await client.create(crdKind, crd);
  await waitUntil(() => servedVersion(client, kindOfCrd(crd)));
}

/** Installs CRDs for the current test, then puts back Muster's own. Call it before `testBed`. */
export async function useCrds(...crds) {
  const client = connect({ kubeconfig: inject('kubeconfig') });
  onTestFinished(async () => {
    const restore = ({ metadata: { name } }) => {
      const ours = customResourceDefinitions().find(({ metadata }) => metadata.name === name);
      return ours ? installCrd(client, ours) : removeCrd(client, name);
    };
    await Promise.all(crds.map(restore));
    client.close();
  });
  await Promise.all(crds.map((crd) => installCrd(client, crd)));
}
