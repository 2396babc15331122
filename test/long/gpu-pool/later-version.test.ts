import { expect, inject, test } from 'vitest';
import { customResourceDefinitions } from '../../../src/operator/families.ts';
import { gpuPools } from '../../../src/workloads/gpu-pool/pool/api.ts';
import { useCrds } from '../../support/crds.ts';
import { gpuBed } from '../../support/gpu-pool-bed.ts';
import { muster } from '../../support/sandbox-commands.ts';

test('the dry run refuses a pool of TensorFusion 2', async () => {
  // A stand-in for that version's CRD.
  const crd = structuredClone(customResourceDefinitions().find(({ spec }) => spec.names.kind === 'GPUPool'));
  crd.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.defaultUsingLocalGPU = {
    type: 'boolean',
  };
  await useCrds(crd);
  const bed = await gpuBed();
  const rehearse = () =>
    muster('run', '--dry-run', `--kubeconfig=${inject('kubeconfig')}`, '--controllers=gpupool');
  await bed.applyPool();
  expect(await rehearse()).toMatchObject({ code: 0 });
  await bed.patch(gpuPools, 'pool', { spec: { defaultUsingLocalGPU: true } });
  expect(await rehearse()).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('a field of TensorFusion 2'),
  });
});
