import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { nodes, pods, roles } from '../../../src/api/core-kinds.ts';
import { top } from '../../../src/cli/commands/top.ts';
import { ACCOUNT } from '../../../src/common/gpus/account.ts';
import { simulatedNode } from '../../../src/sandbox/node/simulated-node.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { metric, testBed, until, untilIdle } from '../../support/cluster.ts';
import { folderWith } from '../../support/files.ts';
import { rayCluster, rayTemplate } from '../../support/ray-cluster.ts';
import { untilWhy } from '../../support/why.ts';

const GPU = 'example.com/gpu';
const asking = (count) => rayTemplate({ resources: { limits: { [GPU]: count } } });
const cluster = (name, template) => rayCluster({ metadata: { name }, head: { template }, groups: [] });

async function printed({ namespace }, words, kubeconfig = inject('kubeconfig')) {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  try {
    await top(words, { kubeconfig, namespace, output: 'text', sortBy: 'held', leaderElectionId: namespace });
    return write.mock.calls.map(([text]) => text).join('');
  } finally {
    write.mockRestore();
  }
}

/** Of a user who may read everything in one namespace, and nothing else. */
async function tenantKubeconfig(bed) {
  const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }];
  await bed.client.create(roles, { metadata: { name: 'reader', namespace: bed.namespace }, rules });
  await bed.kubectl('create', 'rolebinding', 'reader', '--role=reader', '--user=tenant');
  const config = parse(readFileSync(inject('kubeconfig'), 'utf8'));
  config.users[0].user.as = 'tenant';
  return join(folderWith({ config }), 'config');
}

test('top and why name the holders that the user may see, and only workloads with GPUs get an account', async () => {
  const [bed, other] = await Promise.all([
    testBed({ flags: { controllers: 'ray' } }),
    testBed({ operator: false }),
  ]);
  await bed.client.create(nodes, simulatedNode('eight', { capacity: { [GPU]: '8' } }));
  onTestFinished(async () => {
    await bed.client.delete(nodes, { name: 'eight' });
  });
  await other.create({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'foreign' }, ...asking(2) });
  await bed.create(cluster('plain', rayTemplate()));
  await bed.create(cluster('holder', asking(4)));
  const accountOf = async (name) => ACCOUNT.read(await bed.get(rayClusters, name));
  const [tenant] = await Promise.all([
    tenantKubeconfig(bed),
    until(async () => (await accountOf('holder'))?.held.running === 4),
    until(async () => (await other.get(pods, 'foreign')).spec.nodeName),
  ]);
  await bed.create(cluster('waiter', asking(4)));

  const { text } = await untilWhy(bed, 'raycluster/waiter', 'Unschedulable');
  expect(text).toContain('It waits for 4 GPUs. Free on the 1 node that it may use: 2. Held by:');
  expect(text).toMatch(new RegExp(`raycluster/holder +4 +running\n.*pod/foreign in ${other.namespace} +2`));
  expect(await printed(bed, [])).toMatch(
    /holder +4 +0 .* running\nraycluster\/waiter +0 +4 [^]*8 GPUs: 6 held, 2 free/,
  );
  expect(await printed(bed, ['nodes'])).toMatch(
    /eight +- +8 +6 +2 +0 +raycluster\/holder \(4\), pod\/foreign/,
  );
  expect(await printed(bed, ['holder'])).toMatch(
    /holds 4 GPUs \(running\)[^]*\nrunning +0\.0[^]*Z .* 4 +running\n$/,
  );

  const limited = await untilWhy(bed, 'raycluster/waiter', 'Unschedulable', { kubeconfig: tenant });
  expect(limited.text).toMatch(/raycluster\/holder +4[^]*Other namespaces may hold GPUs too/);
  expect(limited.text).not.toContain('foreign');
  expect(await printed(bed, ['nodes'], tenant)).toMatch(/eight +- +\? +4 +\? [^]*What is free is not known/);

  expect([await accountOf('plain'), await accountOf('waiter')]).toEqual([undefined, undefined]);
  await bed.patch(rayClusters, 'holder', { metadata: { annotations: { [ACCOUNT.key]: null } } });
  await until(() => accountOf('holder'));
  await bed.expectQuiet();
  await untilIdle(bed.operator);
  await bed.delete(rayClusters, 'waiter');
  await bed.delete(rayClusters, 'holder');
  await until(async () => (await metric(bed.operator, 'muster_gpus_held')) === 0);
  await until(
    async () =>
      (await metric(bed.operator, 'muster_gpu_seconds_total', ({ cause }) => cause === 'running')) > 0,
  );
});
