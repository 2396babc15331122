import { spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { Snapshot } from '../../../src/inspect/live/snapshot.ts';
import { planUndo, undo } from '../../../src/manage/rollout/undo.ts';
import { packageFile } from '../../../src/sandbox/paths.ts';
import { modelServings } from '../../../src/workloads/model-serving/api.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { testBed } from '../../support/cluster.ts';
import { folderWith } from '../../support/files.ts';
import { gpuBed } from '../../support/gpu-pool-bed.ts';
import { gpuMachine } from '../../support/gpu-pool.ts';
import { servingBed } from '../../support/model-serving-bed.ts';
import { imageOf, modelServing, role } from '../../support/model-serving.ts';
import { rayCluster, rayTemplate, workerGroup } from '../../support/ray-cluster.ts';
import { rayJob } from '../../support/ray-job.ts';
import { planners } from '../../support/rollout.ts';
import { launch, muster } from '../../support/sandbox-commands.ts';
import { userWith } from '../../support/user-roles.ts';

test("a RayCluster's workers are undone with the edit role; the view role may look, and is told what it lacks", async () => {
  const bed = await testBed({ flags: { controllers: 'ray' } });
  await bed.create(rayCluster({ metadata: { annotations: { 'muster.dev/rollout-max-unavailable': '1' } } }));
  const [editor, viewer] = [await userWith(bed, 'edit'), await userWith(bed, 'view')];
  expect((await viewer.run('rollout', 'status', 'raycluster/demo')).code).toBe(0);
  const workerGroupSpecs = [workerGroup('small', 3, { template: rayTemplate({ image: 'ray:2' }) })];
  await bed.patch(rayClusters, 'demo', { spec: { workerGroupSpecs } });
  expect((await viewer.run('rollout', 'status', 'demo')).stdout).toContain('revision 2 is complete');

  const refused = await viewer.run('rollout', 'undo', 'demo');
  expect(refused.stdout).toContain('3 pods restarted, at most 1 at a time');
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('you may not patch rayclusters.ray.io'),
  });
  const dry = await editor.run('rollout', 'undo', 'demo', '--dry-run', '-o', 'json');
  expect(JSON.parse(dry.stdout)).toMatchObject({ from: 2, to: 1, applied: false });
  expect((await editor.run('rollout', 'undo', 'demo')).stdout).toContain('as revision 3');
  expect((await editor.run('rollout', 'status', 'demo')).code).toBe(0);
  expect((await bed.list(pods)).map(imageOf)).toEqual(Array(4).fill('ray:1'));
});

test('a GPUPool is undone', async () => {
  const bed = await gpuBed();
  const admin = (...words) =>
    muster('rollout', ...words, 'gpupool/pool', '--kubeconfig', inject('kubeconfig'));
  const policy = { batchPercentage: 50, batchInterval: '1s' };
  for (const name of ['rollout-a', 'rollout-b']) await bed.create(gpuMachine(name));
  await bed.startOperator();
  await bed.applyPool({ policy });
  await bed.untilRunning('hypervisor', 2, '1');
  await bed.applyPool({ policy, hypervisor: '2' });
  expect((await admin('status')).stdout).toContain('revision 2 is complete');
  const { stdout } = await admin('undo', '--gpu-worker-scheduler=default-scheduler');
  expect(stdout).toMatch(/2 pods restarted[^]*hypervisor:2 → hypervisor:1/);
  expect((await admin('status')).stdout).toContain('revision 3 is complete');
  expect((await bed.podsOf('hypervisor')).map(imageOf)).toEqual(['hypervisor:1', 'hypervisor:1']);
});

test('an undo is refused if another release came after its forecast', async () => {
  const bed = await servingBed();
  const release = async (image) => {
    await bed.edit({ template: { roles: [role('decode', { image })] } });
    await bed.untilAvailable(1);
  };
  const serving = await bed.serve({});
  await bed.untilAvailable(1);
  await release('v2');
  const snapshot = new Snapshot(bed.client, planners);
  const plan = await planUndo(snapshot, serving, { now: Date.now() });
  await release('v3');
  await expect(undo(snapshot, serving, plan)).rejects.toThrow('has moved on to revision 3');
  expect(JSON.stringify((await bed.get(modelServings, 'llm')).spec)).toContain('v3');
});

async function bedWithWorkloads() {
  const bed = await testBed({ operator: false });
  await bed.create(modelServing({ metadata: { labels: { team: 'nlp' } } }));
  await bed.create(rayCluster());
  const { metadata } = await bed.create(rayJob());
  return { bed, job: metadata.name };
}

test('status -l lists what the selector matches', async () => {
  const { bed } = await bedWithWorkloads();
  const editor = await userWith(bed, 'edit');
  const [matched, mistaken] = await Promise.all([
    editor.run('status', '-l', 'team=nlp', '-o', 'json'),
    editor.run('status', '-l', 'team in nlp'),
  ]);
  expect(JSON.parse(matched.stdout).items).toMatchObject([{ name: 'llm' }]);
  expect(mistaken).toMatchObject({ code: 1, stderr: expect.stringContaining('unable to parse requirement') });
});

/** Each prints what its shell would offer for the line in `$LINE`. Zsh's own `_describe` works only on a terminal. */
const SHELLS = {
  bash: 'source <(muster completion bash); COMP_LINE=$LINE COMP_POINT=${#LINE}; _muster muster "${LINE##* }"; printf "%s\\n" "${COMPREPLY[@]}"',
  zsh: 'compdef() { :; }; _describe() { print -l ${(P)2}; }; source <(muster completion zsh); words=(${(z)LINE}); CURRENT=$#words; _muster',
  fish: 'muster completion fish | source; complete -C "$LINE"',
  kubectl: 'kubectl __complete ${LINE} | grep -v ^:',
};

test.for(Object.entries(SHELLS))('%s completes the names of workloads', async ([shell, script], { skip }) => {
  const program = shell === 'kubectl' ? 'bash' : shell;
  skip(spawnSync(program, ['--version']).status !== 0, `${program} is not installed`);
  const { bed, job } = await bedWithWorkloads();
  const bin = folderWith({});
  for (const name of ['muster', 'kubectl-muster', 'kubectl_complete-muster'])
    symlinkSync(packageFile('dist/muster.js'), join(bin, name));
  symlinkSync(inject('kubectl'), join(bin, 'kubectl'));
  const offered = async (line) => {
    const PATH = [bin, process.env.PATH].join(delimiter);
    const env = { PATH, HOME: bin, KUBECONFIG: inject('kubeconfig'), LINE: `muster ${line}` };
    const { stdout } = await launch([program, '-c', script], { env }).result;
    return stdout.trim().split('\n');
  };
  expect(
    await Promise.all([
      offered(`why -n ${bed.namespace} ray`),
      offered(`rollout undo -n ${bed.namespace} ray`),
    ]),
  ).toEqual([['raycluster/demo', `rayjob/${job}`], ['raycluster/demo']]);
});
