import { join } from 'node:path';
import { expect, test } from 'vitest';
import { customResourceDefinitions } from '../../../src/api/core-kinds.ts';
import { testBed, until } from '../../support/cluster.ts';
import { kindOf, useCrds } from '../../support/crds.ts';
import { folderWith } from '../../support/files.ts';
import { modelServing } from '../../support/model-serving.ts';
import { mpiJob } from '../../support/mpi.ts';
import { jobClusterSpec, rayJob } from '../../support/ray-job.ts';
import { muster } from '../../support/sandbox-commands.ts';
import { describeWithUpstream, upstreamCrd } from '../../support/upstream.ts';

const oldCluster = {
  apiVersion: 'ray.io/v1alpha1',
  kind: 'RayCluster',
  metadata: { name: 'old' },
  spec: jobClusterSpec(),
};

function storingIn(version, crd) {
  for (const each of crd.spec.versions) each.storage = each.name === version;
  return crd;
}

describeWithUpstream("upgrading upstream's CRDs to Muster's keeps every stored version and object", () => {
  test.each([
    ['ray', 'kuberay-1.1/ray.io_rayclusters', 'v1alpha1', oldCluster],
    ['ray', 'ray.io_rayjobs', 'v1', rayJob()],
    ['mpi', 'kubeflow.org_mpijobs.v1', 'v1', mpiJob('v1')],
    ['mpi', 'kubeflow.org_mpijobs.v2beta1', 'v2beta1', mpiJob('v2beta1')],
    ['modelserving', 'workload.serving.volcano.sh_modelservings', 'v1alpha1', modelServing()],
  ])('%s: %s, stored as %s', async (family, file, stored, manifest) => {
    const theirs = storingIn(stored, upstreamCrd(file));
    await useCrds(theirs);
    const bed = await testBed({ operator: false });
    const { metadata, spec } = await bed.create(manifest);

    const apply = (crds) =>
      bed.kubectl(
        'apply',
        '--server-side',
        '--force-conflicts',
        `--filename=${join(folderWith({ crds }), 'crds')}`,
      );
    const flags = stored === 'v2beta1' ? ['--storage-version=v2beta1'] : [];
    await apply((await muster('crds', `--controllers=${family}`, ...flags)).stdout);
    const upgraded = await bed.client.get(customResourceDefinitions, theirs.metadata);
    expect(upgraded.metadata.annotations).toHaveProperty(['helm.sh/resource-policy'], 'keep');
    expect(upgraded.status.storedVersions).toContain(stored);

    // The description shows when the new schema is the one served.
    const ours = upgraded.spec.versions[0].schema.openAPIV3Schema.description;
    await until(async () =>
      (await bed.kubectl('explain', manifest.kind, `--api-version=${manifest.apiVersion}`)).includes(
        ours.slice(0, 30),
      ),
    );
    const kept = await bed.get(await kindOf(bed.client, manifest), metadata.name);
    expect(kept).toMatchObject({ metadata: { uid: metadata.uid, generation: 1 }, spec });
    expect(await apply(theirs), 'the way back').toContain('serverside-applied');
  });
});
