import { expect, test } from 'vitest';
import {
  ingresses,
  pods,
  roleBindings,
  roles,
  secrets,
  serviceAccounts,
  services,
} from '../../../src/api/core-kinds.ts';
import { isOwnedBy } from '../../../src/api/objects.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { testBed, until } from '../../support/cluster.ts';
import { expectRecorded, hideRayPodDifferences } from '../../support/recorded.ts';
import { describeWithUpstream, upstreamSamples } from '../../support/upstream.ts';

const CHILDREN = [pods, services, ingresses, secrets, serviceAccounts, roles, roleBindings];

const samples = ['kuberay', 'kuberay-1.1'].flatMap((folder) =>
  upstreamSamples(folder)
    .filter(({ manifests }) => manifests[0].kind === 'RayCluster')
    .map((sample) => ({ ...sample, title: `${folder}/${sample.name}` })),
);

async function provideAccounts(bed, { spec }) {
  const groups = [spec.headGroupSpec, ...(spec.workerGroupSpecs ?? [])];
  for (const name of new Set(
    groups.map(({ template }) => template.spec.serviceAccountName).filter(Boolean),
  )) {
    if (!(await bed.get(serviceAccounts, name)))
      await bed.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } });
  }
}

async function expectOutcome({ manifests: [manifest], recorded }) {
  const bed = await testBed({ operator: false });
  await provideAccounts(bed, manifest);
  const { metadata } = await bed.create(manifest, { fieldValidation: 'Strict' });
  const replace = { [metadata.uid]: '<uid>', [bed.namespace]: 'default' };
  // Some samples ask for nodes or volumes that are not here, so their pods never start.
  await until(async () => (await bed.get(rayClusters, metadata.name)).status?.head?.podName);
  if (!recorded) return;
  await until(async () => {
    const all = (await Promise.all(CHILDREN.map((kind) => bed.list(kind)))).flat();
    const children = all.filter((child) => isOwnedBy(child, metadata));
    expectRecorded(children, recorded, { replace, deliberate: hideRayPodDifferences });
    return true;
  }, 15_000);
}

describeWithUpstream("KubeRay's RayCluster samples on a real API server", () => {
  test('are accepted, and get a head and the children that KubeRay makes', async () => {
    await testBed({ flags: { controllers: 'ray', watchNamespace: '' } });
    const queue = samples.values();
    const failures = [];
    const work = async () => {
      for (const sample of queue)
        await expectOutcome(sample).catch((error) => failures.push({ title: sample.title, error }));
    };
    await Promise.all(Array.from({ length: 4 }, work));
    for (const { title, error } of failures)
      expect.soft(error.actual ?? error.message, title).toEqual(error.expected);
    expect(failures).toHaveLength(0);
    expect(samples.length).toBeGreaterThan(0);
  });
});
