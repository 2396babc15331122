import { symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { musterCommand, packageFile } from '../../../src/sandbox/paths.ts';
import { modelServings } from '../../../src/workloads/model-serving/api.ts';
import { isNewestKubernetes, until } from '../../support/cluster.ts';
import { faultProxy } from '../../support/fault-proxy.ts';
import { folderWith } from '../../support/files.ts';
import { kubeconfigFor } from '../../support/identity.ts';
import { servingBed } from '../../support/model-serving-bed.ts';
import { modelServing, role, uidsOf } from '../../support/model-serving.ts';
import { launch, muster } from '../../support/sandbox-commands.ts';

const on = (bed, kubeconfig = inject('kubeconfig')) => ['--kubeconfig', kubeconfig, '-n', bed.namespace];

function fileOf(bed, spec) {
  const metadata = { namespace: bed.namespace };
  const manifest = modelServing({ schedulerName: 'default-scheduler', metadata, ...spec });
  return join(folderWith({ 'llm.json': manifest }), 'llm.json');
}

test('diff foretells what kubectl apply then does, and writes nothing', async () => {
  const bed = await servingBed();
  const roles = (image) => [role('prefill', { workers: 0 }), role('decode', { image, workers: 0 })];
  const byRole = { rolloutStrategy: { type: 'RoleRollingUpdate' } };
  await bed.kubectl(
    'apply',
    '-f',
    fileOf(bed, { replicas: 3, roles: roles('v1'), recoveryPolicy: 'None', ...byRole }),
  );
  await bed.untilAvailable(3);
  const before = uidsOf(await bed.list(pods));

  const edit = fileOf(bed, { replicas: 2, roles: roles('v2'), ...byRole });
  const proxy = await faultProxy();
  const { code, stdout, stderr } = await muster(
    'diff',
    '-f',
    edit,
    '-o',
    'json',
    ...on(bed, proxy.kubeconfig),
  );
  expect([code, stderr]).toEqual([1, '']);
  const writes = proxy.requests.filter(({ method }) => method !== 'GET');
  expect(writes.map(({ path }) => path)).toEqual([expect.stringContaining('dryRun=All')]);
  const [{ pods: foretold, fields }] = JSON.parse(stdout).items;
  expect(fields.map(({ field }) => field)).toContain('spec.recoveryPolicy');

  await bed.kubectl('apply', '-f', edit);
  await bed.untilAvailable(2);
  await until(async () => {
    const after = uidsOf(await bed.list(pods));
    const names = Object.keys(before);
    expect({
      deleted: names.filter((name) => !after[name]),
      restarted: names.filter((name) => after[name] && after[name] !== before[name]),
      untouched: names.filter((name) => after[name] === before[name]).length,
    }).toEqual({ deleted: foretold.deleted, restarted: foretold.restarted, untouched: 2 });
    return true;
  });
  expect(await muster('diff', '-f', edit, ...on(bed))).toMatchObject({
    code: 0,
    stdout: 'ModelServing/llm is unchanged.\n',
  });
  const other = join(
    folderWith({ 'a.json': { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'code' } } }),
    'a.json',
  );
  expect((await muster('diff', '-f', edit, other, ...on(bed))).stdout).toMatch(
    /is unchanged.\n\nSkipped, and may have changed.*\n  ConfigMap\/code\n$/,
  );
});

test('a user who may only read gets a diff too, and a refusal by the server is passed on', async () => {
  const bed = await servingBed();
  const gangPolicy = (decode) => ({
    template: { gangPolicy: { minRoleReplicas: { decode } } },
    roles: [role('decode', { replicas: 2 })],
  });
  await bed.serve(gangPolicy(1));
  await bed.untilAvailable(1);
  await bed.kubectl(
    'create',
    'role',
    'read',
    '--verb=get,list',
    '--resource=pods,services,controllerrevisions,modelservings',
  );
  await bed.kubectl(
    'create',
    'rolebinding',
    'read',
    '--role=read',
    `--serviceaccount=${bed.namespace}:reader`,
  );
  const reader = await kubeconfigFor(bed, 'reader');
  const [read, refused] = await Promise.all([
    muster('diff', '-f', fileOf(bed, { ...gangPolicy(1), replicas: 2 }), ...on(bed, reader)),
    muster('diff', '-f', fileOf(bed, gangPolicy(2)), ...on(bed)),
  ]);
  expect(read.stdout).toMatch(/^ModelServing\/llm: 4 pods created; 4 untouched[^]*No dry run was possible/);
  expect(refused).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/would refuse ModelServing\/llm: .*immutable/),
  });
});

test('status lists, watches and draws, also as kubectl muster', async () => {
  const bed = await servingBed();
  await bed.serve({ replicas: 1 });
  await bed.untilAvailable(1);
  const watching = launch(musterCommand('status', '--watch', ...on(bed)));

  const folder = folderWith();
  symlinkSync(packageFile('dist/muster.js'), join(folder, 'kubectl-muster'));
  const env = { ...process.env, PATH: folder + delimiter + process.env.PATH };
  const [tree, typo] = await Promise.all([
    launch([inject('kubectl'), 'muster', 'status', 'modelserving/llm', ...on(bed)], { env }).result,
    muster('why', 'modelserving/lmm', ...on(bed)),
  ]);
  expect(tree.stdout).toMatch(/^ModelServing\/llm .* 2\/2 pods ready\n[^]*├─ Pod\/llm-0-decode-0-1 +Ready/);
  expect(typo).toMatchObject({ code: 1, stderr: expect.stringContaining('did you mean "llm"?') });

  const shows = (pattern) => until(() => pattern.test(watching.output.stdout));
  await shows(/^NAME +STATE +READY +GPUS +ROLLOUT +AGE +CAUSE\nmodelserving\/llm +\w+ +2\/2 /);
  await bed.edit({ replicas: 2 });
  await shows(/\nmodelserving\/llm +\w+ +4\/4 /);
  await bed.delete(modelServings, 'llm');
  await shows(/\nmodelserving\/llm +Deleted /);
  watching.child.kill('SIGINT');
  expect(await watching.result).toMatchObject({ code: 0 });
});

test.runIf(isNewestKubernetes)(
  'status and diff count the GPUs of a claim template that is in the cluster',
  async () => {
    const bed = await servingBed();
    const requests = [{ name: 'a', exactly: { deviceClassName: 'gpu.nvidia.com', count: 4 } }];
    await bed.create({
      apiVersion: 'resource.k8s.io/v1',
      kind: 'ResourceClaimTemplate',
      metadata: { name: 'four' },
      spec: { spec: { devices: { requests } } },
    });
    const podSpec = { resourceClaims: [{ name: 'gpus', resourceClaimTemplateName: 'four' }] };
    const roles = [role('decode', { workers: 0, podSpec })];
    await bed.serve({ replicas: 1, roles });
    await until(async () => (await bed.list(pods)).length === 1);
    const [status, diff] = await Promise.all([
      muster('status', '-o', 'json', ...on(bed)),
      muster('diff', '-f', fileOf(bed, { replicas: 3, roles }), ...on(bed)),
    ]);
    expect(JSON.parse(status.stdout).items).toMatchObject([{ gpus: 0, pendingGpus: 4 }]);
    expect(diff.stdout).toContain('GPUs 4 → 12');
  },
);
