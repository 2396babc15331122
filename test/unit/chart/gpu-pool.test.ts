import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { rendered } from '../../support/chart.ts';

const inPoolNamespace = async (gpuPool) =>
  (await rendered({ controllers: { gpupool: true }, gpuPool })).filter(
    ({ metadata }) => metadata.namespace === 'tensor-fusion-sys',
  );

test("the list of models takes the user's, with every field that the hypervisor requires", async () => {
  const objects = await inPoolNamespace({ models: { 'My "GPU": 1': 12.5, 'NVIDIA L4': 100 } });
  const models = parse(objects.find(({ kind }) => kind === 'ConfigMap').data['gpu-info.yaml']);
  const entry = (name, fp16TFlops) => ({
    model: name,
    fullModelName: name,
    vendor: 'NVIDIA',
    costPerHour: 0,
    fp16TFlops,
  });
  expect(models).toEqual(
    expect.arrayContaining([entry('My "GPU": 1', 12.5), entry('NVIDIA L4', 100), entry('Tesla T4', 65)]),
  );
});

test("the pool's dependencies can be left to another chart", async () => {
  expect(await inPoolNamespace({ createDependencies: false })).toEqual([]);
});
