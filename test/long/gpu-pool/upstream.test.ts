import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pods } from '../../../src/model/core-kinds.ts';
import { strategicMerge } from '../../../src/pods/strategic-merge.ts';
import { gpuNodes } from '../../../src/workloads/gpu-pool/api/node.ts';
import { gpuPools } from '../../../src/workloads/gpu-pool/api/pool.ts';
import { workloads } from '../../../src/workloads/gpu-pool/api/workload.ts';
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

describeWithUpstream("on TensorFusion's CRDs", () => {
  test('a takeover restarts nothing, and the next edit rolls everything within its disruption budget', async () => {
    await useCrds(
      ...['gpupools', 'gpunodes', 'gpus', 'tensorfusionworkloads'].map((name) =>
        upstreamCrd(`tensor-fusion.ai_${name}`),
      ),
    );
    const bed = await gpuBed();
    const policy = { batchPercentage: 50, batchInterval: '0s' };
    await Promise.all(['a', 'b'].map((name) => bed.create(gpuMachine(name))));
    await bed.applyPool({ policy });
    await bed.startOperator();
    await bed.untilInjecting();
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
    await bed.applyPool({ policy, hypervisor: '2', worker: '2', client: '2' });
    await Promise.all([bed.untilRunning('hypervisor', 2, '2'), bed.untilRunning('worker', 3, '2')]);
    await until(async () => (await bed.condition('Stalled'))?.reason === 'DisruptionBudget');
    expect((await bed.podsOf('client')).map(tagOf)).toEqual(['1', '1']);
    await bed.kubectl('patch', 'pdb/app', '--patch={"spec":{"maxUnavailable":1}}');
    await untilAllRun('2');
    await until(async () => (await bed.condition('ClientSynced')).status === 'True');
  });
});
