import { expect, test } from 'vitest';
import { findCondition } from '../../../src/api/conditions.ts';
import { nodes, pods } from '../../../src/api/core-kinds.ts';
import { gpuNodes } from '../../../src/workloads/gpu-pool/node/api.ts';
import { connections, workloads } from '../../../src/workloads/gpu-pool/workload/api.ts';
import { until } from '../../support/cluster.ts';
import { gpuBed } from '../../support/gpu-pool-bed.ts';
import { clientDeployment, clientTemplate, gpuMachine, gpuPool, tagOf } from '../../support/gpu-pool.ts';
import { uidsOf } from '../../support/model-serving.ts';
import { untilWhy } from '../../support/why.ts';

test('under Pod Security `restricted` a client is admitted, and the refusal of its worker is quoted', async () => {
  const bed = await gpuBed();
  await bed.kubectl('label', 'namespace', bed.namespace, 'pod-security.kubernetes.io/enforce=restricted');
  await bed.applyPool();
  await bed.startOperator();
  const securityContext = {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  };
  const template = clientTemplate({}, { containers: [{ name: 'app', image: 'app:1', securityContext }] });
  const [injector] = await until(async () => (await bed.dryRun(template)).spec.initContainers);
  expect(injector.securityContext).toEqual({ ...securityContext, runAsUser: 65534 });

  await bed.create(clientDeployment('app', 1, template));
  const stalled = await until(async () =>
    findCondition((await bed.list(workloads))[0]?.status?.conditions, 'Stalled'),
  );
  expect(stalled.message).toMatch(/violates PodSecurity "restricted.*hostPath/);
  expect((await bed.list(workloads))[0].status.phase).toBe('Pending');
});

test('a paused rollout says so, and outlasts `kubectl replace` and the loss of all owners', async () => {
  const bed = await gpuBed();
  const { client } = bed;
  await client.create(nodes, gpuMachine('gpu-node'));
  await bed.applyPool();
  await bed.startOperator();
  await bed.untilInjecting();
  await bed.create(clientDeployment('app', 1));
  for (const component of ['hypervisor', 'worker', 'client']) await bed.untilRunning(component, 1, '1');
  const before = uidsOf(await bed.list(pods));

  const { metadata, ...manifest } = gpuPool({ hypervisor: '2', policy: { autoUpdateHypervisor: false } });
  await until(async () => {
    const { resourceVersion } = (await bed.pool()).metadata;
    const body = JSON.stringify({ ...manifest, metadata: { ...metadata, resourceVersion } });
    return client.text({ method: 'PUT', path: '/apis/tensor-fusion.ai/v1/gpupools/pool', body });
  });
  const flags = { gpuWorkerScheduler: 'default-scheduler' };
  await untilWhy(bed, 'gpupool/pool', 'AutoUpdateOff', { flags });

  const workers = await Promise.all(['hypervisor', 'worker'].map(bed.podsOf));
  for (const [kind, objects] of [
    [pods, workers.flat()],
    [gpuNodes, await client.list(gpuNodes)],
    [connections, await bed.list(connections)],
    [workloads, await bed.list(workloads)],
  ]) {
    for (const { metadata } of objects) {
      await client.patch(kind, metadata, { metadata: { ownerReferences: null } });
      const owners = await until(async () => (await client.get(kind, metadata)).metadata.ownerReferences);
      expect(owners).toEqual(metadata.ownerReferences);
    }
  }
  expect(uidsOf(await bed.list(pods))).toEqual(before);

  await bed.delete(pods, 'hypervisor-gpu-node', { gracePeriodSeconds: 0 });
  expect(tagOf(await until(() => bed.get(pods, 'hypervisor-gpu-node')))).toBe('1');
});
