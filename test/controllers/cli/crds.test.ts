import { expect, test } from 'vitest';
import { testBed, until } from '../../support/cluster.ts';
import { rayCluster, rayTemplate } from '../../support/ray-cluster.ts';

test('a typo inside a pod template is refused, by its path', async () => {
  const bed = await testBed({ operator: false });
  const manifest = rayCluster({ head: { template: rayTemplate({ resources: { limitz: {} } }) } });
  await expect(bed.create(manifest, { fieldValidation: 'Strict' })).rejects.toThrow(
    'unknown field "spec.headGroupSpec.template.spec.containers[0].resources.limitz"',
  );
});

test('kubectl explains a field', async () => {
  const bed = await testBed({ operator: false });
  const explained = await until(() => bed.kubectl('explain', 'rayjob.spec.entrypoint'));
  expect(explained).toMatch(/FIELD: entrypoint <string>\s+DESCRIPTION:\s+\w+/);
  expect(explained).not.toContain('<empty>');
});
