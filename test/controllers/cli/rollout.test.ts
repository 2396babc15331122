import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { modelServings } from '../../../src/workloads/model-serving/api.ts';
import { servingBed } from '../../support/model-serving-bed.ts';
import { imageOf, role } from '../../support/model-serving.ts';
import { userWith } from '../../support/user-roles.ts';

test('with the edit role, a release is listed, paused, forecast and undone', async () => {
  const bed = await servingBed();
  const roles = (image, container = {}) => [role('decode', { image, workers: 0, container })];
  const labels = { team: 'nlp', 'kustomize.toolkit.fluxcd.io/name': 'apps' };
  await bed.serve({ replicas: 2, roles: roles('v1'), metadata: { labels } });
  const [editor] = await Promise.all([userWith(bed, 'edit'), bed.untilAvailable(2)]);
  await bed.edit({ template: { roles: roles('v2', { env: [{ name: 'TOKEN', value: 'hunter2' }] }) } });
  await bed.untilAvailable(2);

  const [history, paused, pool] = await Promise.all([
    editor.run('rollout', 'history', '-l', 'team in (nlp)'),
    editor.run('rollout', 'pause', 'llm'),
    editor.run('rollout', 'undo', 'gpupool/shared'),
  ]);
  expect(history.stdout).toMatch(/^1 +\S+ +Complete\n2 \(current\) .* containers\[0]\.(env|image)/m);
  expect(paused.stdout).toBe('The rollout of ModelServing/llm is paused.\n');
  expect(pool).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/may not get gpupools.* across the cluster/),
  });

  const undone = await editor.run('rollout', 'undo', 'modelserving/llm');
  expect(undone.stdout).toMatch(/2 pods restarted, at most 1 at a time[^]*image: v2 → v1[^]*as revision 3/);
  expect(undone).toMatchObject({ code: 0, stderr: expect.stringMatching(/^Warning: Flux \(apps\)/) });
  expect(history.stdout + undone.stdout).not.toContain('hunter2');
  expect(await editor.run('rollout', 'status', 'llm')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('revision 3 is complete'),
  });
  expect((await bed.list(pods)).map(imageOf)).toEqual(['v1', 'v1']);
  expect(JSON.stringify((await bed.get(modelServings, 'llm')).spec)).not.toContain('TOKEN');
  await bed.expectQuiet();
});
