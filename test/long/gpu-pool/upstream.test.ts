import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jobs, pods } from '../../../src/api/core-kinds.ts';
import { strategicMerge } from '../../../src/common/pods/strategic-merge.ts';
import { gpuNodes, gpus } from '../../../src/workloads/gpu-pool/node/api.ts';
import { gpuPools } from '../../../src/workloads/gpu-pool/pool/api.ts';
import { workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { testBed, until } from '../../support/cluster.ts';
import { useCrds } from '../../support/crds.ts';
import { folderWith } from '../../support/files.ts';
import { gpuBed } from '../../support/gpu-pool-bed.ts';
import {
  asTensorFusionLeftIt,
  clientDeployment,
  gpuMachine,
  gpuWorkload,
  tagOf,
  tf,
} from '../../support/gpu-pool.ts';
import { MERGES, POD } from '../../support/strategic-merges.ts';
import { describeWithUpstream, upstreamCrd } from '../../support/upstream.ts';

test('client patches merge as kubectl merges them', async () => {
  const bed = await testBed({ operator: false });
  const file = join(folderWith({ 'pod.json': JSON.stringify(POD) }), 'pod.json');
  for (const [name, patch] of MERGES) {
    const merged = await bed.kubectl(
      'patch',
      '--local',
      '--filename',
      file,
      '--output=json',
      '--patch',
      JSON.stringify(patch),
    );
    expect(strategicMerge(POD, patch), name).toEqual(JSON.parse(merged));
  }
});

/** Stands in for the discovery Job's program, once that Job exists. */
async function discover(bed, node) {
  await until(() => bed.get(jobs, `node-discovery-${node}`));
  const { metadata } = await until(async () =>
    (await bed.list(gpuNodes)).find((each) => each.metadata.name === node && each.status),
  );
  const ownerReferences = [
    { apiVersion: 'tensor-fusion.ai/v1', kind: 'GPUNode', name: node, uid: metadata.uid },
  ];
  await bed.client.create(gpus, {
    metadata: { name: node, labels: { [tf('managed-by')]: node }, ownerReferences },
  });
  const share = { tflops: '100', vram: '24Gi' };
  const status = {
    capacity: share,
    available: share,
    gpuModel: 'L4',
    message: '',
    nodeSelector: {},
    uuid: node,
  };
  await bed.patch(gpus, node, { status }, { subresource: 'status' });
  await bed.patch(gpuNodes, node, { status: { totalGPUs: 1, managedGPUs: 1 } }, { subresource: 'status' });
}

describeWithUpstream("on TensorFusion's CRDs", () => {
  test('a takeover restarts nothing, and the next edit rolls everything within its disruption budget', async () => {
    await useCrds(
      ...['gpupools', 'gpunodes', 'gpus', 'tensorfusionworkloads'].map((name) =>
        upstreamCrd(`tensor-fusion.ai_${name}`),
      ),
    );
    const bed = await gpuBed();
    const config = {
      hypervisor: { enableVector: true, vectorImage: 'vector:1' },
      nodeDiscovery: { image: 'discovery:1' },
    };
    const policy = { batchPercentage: 50, batchInterval: '0s' };
    await Promise.all(['a', 'b'].map((name) => bed.create(gpuMachine(name))));
    await bed.applyPool({ config, policy });
    await bed.startOperator();
    await Promise.all([bed.untilInjecting(), discover(bed, 'a'), discover(bed, 'b')]);
    await Promise.all([bed.create(gpuWorkload('served')), bed.create(clientDeployment('app', 2))]);
    const untilAllRun = (tag) =>
      Promise.all(
        [
          ['hypervisor', 2],
          ['worker', 3],
          ['client', 2],
        ].map((each) => bed.untilRunning(...each, tag)),
      );
    await untilAllRun('1');
    await until(async () => (await bed.pool()).status.readyNodes === 2);

    expect((await bed.pool()).status).toMatchObject({ totalGPUs: 2, totalTFlops: '200', totalVRAM: '48Gi' });
    await until(async () => (await bed.list(gpus)).every(({ status }) => status.phase === 'Running'));

    await bed.operator.stop();
    for (const kind of [gpuPools, gpuNodes, workloads, pods])
      for (const object of await bed.list(kind))
        await bed.patch(kind, object.metadata.name, asTensorFusionLeftIt(object, 1));
    const adopted = await bed.list(pods);
    await bed.startOperator();
    await until(async () => (await bed.pool()).metadata.annotations['muster.dev/taken-over']);
    await bed.expectQuiet();
    expect(await bed.list(pods)).toEqual(adopted);

    const budget = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name: 'app' } };
    await bed.create({ ...budget, spec: { maxUnavailable: 0, selector: { matchLabels: { app: 'app' } } } });
    await until(
      async () => (await bed.kubectl('get', 'pdb/app', '--output=jsonpath={.status.currentHealthy}')) === '2',
    );
    await bed.applyPool({ config, policy, hypervisor: '2', worker: '2', client: '2' });
    await Promise.all([bed.untilRunning('hypervisor', 2, '2'), bed.untilRunning('worker', 3, '2')]);
    await until(async () => (await bed.condition('Stalled'))?.reason === 'DisruptionBudget');
    expect((await bed.podsOf('client')).map(tagOf)).toEqual(['1', '1']);
    await bed.kubectl('patch', 'pdb/app', '--patch={"spec":{"maxUnavailable":1}}');
    await untilAllRun('2');
    await until(async () => (await bed.condition('ClientSynced')).status === 'True');
  });
});
