import { expect, test } from 'vitest';
import { endpointSlices, pods, services } from '../../../src/api/core-kinds.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayServices } from '../../../src/workloads/ray/service/api.ts';
import { metric, until } from '../../support/cluster.ts';
import { runningService } from '../../support/ray-service-bed.ts';
import { rayService, serveConfig, useImage } from '../../support/ray-service.ts';

async function readyEndpoints(bed) {
  const slices = await bed.list(endpointSlices, 'kubernetes.io/service-name=demo-serve-svc');
  return slices
    .flatMap(({ endpoints }) => endpoints ?? [])
    .filter(({ conditions }) => conditions.ready)
    .map(({ targetRef }) => targetRef.name);
}

test('an upgrade moves the endpoints, keeps the address and node port, and ends quietly', async () => {
  const serveService = { spec: { type: 'NodePort', externalTrafficPolicy: 'Local' } };
  const bed = await runningService(rayService({ serveService, rayClusterDeletionDelaySeconds: 0 }));
  const { spec: before } = await bed.get(services, 'demo-serve-svc');

  await bed.edit((spec) => {
    useImage('ray:2', 'model:v2')(spec);
    spec.rayClusterConfig.headGroupSpec.serviceType = 'NodePort';
    spec.serveService.spec.ports = [{ name: 'serve', port: 80, targetPort: 8000 }];
  });
  const second = await bed.untilPending();
  await bed.standIn(second);
  await bed.untilActive(second);
  await until(
    async () => (await bed.clusters()).length === 1 && (await bed.status()).numServeEndpoints === 2,
  );
  await until(async () => {
    expect(await readyEndpoints(bed)).toEqual(Array(2).fill(expect.stringContaining(second)));
    return (await bed.list(pods)).length === 2;
  });
  expect((await bed.get(services, 'demo-serve-svc')).spec).toMatchObject({
    clusterIP: before.clusterIP,
    ports: [{ port: 80, nodePort: before.ports[0].nodePort }],
  });
  expect((await bed.get(services, 'demo-head-svc')).spec.type).toBe('NodePort');
  expect(
    await metric(bed.operator, 'kuberay_service_condition_ready', ({ condition }) => condition === 'true'),
  ).toBe(1);
  await bed.expectQuiet();

  await bed.edit((spec) => (spec.suspend = true));
  await bed.untilCondition('Suspended', { status: 'True' });
  expect(await bed.clusters()).toEqual([]);
});

test('an upgrade that a quota refuses says so, and finishes once corrected (kuberay#4686)', async () => {
  const bed = await runningService(
    rayService({ cluster: { workerGroupSpecs: [] }, rayClusterDeletionDelaySeconds: 0 }),
  );
  const hard = { 'requests.example.com/gpu': '1' };
  await bed.create({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'gpus' }, spec: { hard } });
  await until(async () => (await bed.kubectl('get', 'quota/gpus', '-o=jsonpath={.status.used}')) !== '');
  const head = (spec) => spec.rayClusterConfig.headGroupSpec.template.spec.containers[0];

  await bed.edit((spec) => (head(spec).resources = { limits: { 'example.com/gpu': '2' } }));
  await bed.untilCondition('Stalled', {
    reason: 'QuotaExceeded',
    message: expect.stringContaining('exceeded quota: gpus'),
  });
  const refused = await bed.untilPending();
  await until(async () => (await readyEndpoints(bed)).join().startsWith(`${bed.first}-head-`));

  await bed.edit((spec) => Object.assign(head(spec), { image: 'ray:2', resources: {} }));
  const corrected = await bed.untilPending(refused);
  await bed.standIn(corrected);
  await bed.untilActive(corrected);
});

test('a config that Ray is slow to accept is sent once, its refusal of one reaches the status, and an orphaning delete leaves the cluster to be adopted', async () => {
  const bed = await runningService(rayService());
  const { intercept } = bed.serve;
  bed.serve.intercept = (request) => {
    // Longer than the engine gives one pass.
    if (request.body?.applications[0].import_path === 'model:v2')
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
    return intercept(request);
  };
  const receipt = async () =>
    (await bed.get(rayClusters, bed.first)).metadata.annotations['muster.dev/serve-config-sent'];
  const earlier = await receipt();
  await bed.edit((spec) => (spec.serveConfigV2 = serveConfig('model:v2')));
  await until(async () => ![earlier, undefined].includes(await receipt()));

  await bed.edit((spec) => (spec.serveConfigV2 = serveConfig('model')));
  await bed.untilCondition('Stalled', { message: expect.stringContaining('import_path: Value error') });
  await until(async () =>
    (await bed.events('demo')).some(({ reason }) => reason === 'FailedToUpdateServeApplications'),
  );
  expect(bed.serve.accepted).toHaveLength(2);

  await bed.kubectl('delete', 'rayservice/demo', '--cascade=orphan', '--wait=false');
  await until(async () => !(await bed.get(rayServices, 'demo')));
  const { metadata } = await bed.get(rayClusters, bed.first);
  expect([metadata.deletionTimestamp, metadata.ownerReferences]).toEqual([undefined, undefined]);

  await bed.create(rayService());
  await bed.untilActive(bed.first);
  expect(await bed.clusters()).toEqual([bed.first]);
  await bed.expectQuiet();
});
