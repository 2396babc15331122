import { expect, inject, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { MINUTE } from '../../../src/lib/time.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { rayServices } from '../../../src/workloads/ray/service/api.ts';
import { testBed, until } from '../../support/cluster.ts';
import { servingBed } from '../../support/model-serving-bed.ts';
import { role } from '../../support/model-serving.ts';
import { conditionOf, rayCluster, rayTemplate, workerGroup } from '../../support/ray-cluster.ts';
import { rayJob } from '../../support/ray-job.ts';
import { rayService, serveConfig } from '../../support/ray-service.ts';
import { StandInServe } from '../../support/stand-in-serve.ts';
import { untilWhy, why } from '../../support/why.ts';

const rayBed = (options = {}) => testBed({ flags: { controllers: 'ray' }, ...options });
const withHead = (name, template) => rayCluster({ metadata: { name }, head: { template }, groups: [] });
const untilStalled = (bed, kind, name) =>
  until(async () => conditionOf(await bed.get(kind, name), 'Stalled'));

test('an invalid spec, no fitting node, a missing claim and a finalizer are each told as the status tells them', async () => {
  const bed = await rayBed();
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'corpus' } }];
  const greedy = rayTemplate({ resources: { limits: { 'example.com/gpu': 64 } } });
  await bed.create(rayCluster({ groups: [workerGroup('a', 1, { minReplicas: 3, maxReplicas: 1 })] }));
  await bed.create(rayJob({ rayClusterSpec: withHead('', greedy).spec }));
  await bed.create(withHead('claimant', rayTemplate({}, { volumes })));
  await bed.create(
    rayCluster({ metadata: { name: 'held', finalizers: ['example.com/backup'] }, groups: [] }),
  );

  const { message } = await untilStalled(bed, rayClusters, 'demo');
  expect(await why(bed, 'raycluster/demo')).toMatchObject({ verdict: 'stuck', message });
  expect(message).toContain('spec.workerGroupSpecs[0].minReplicas');

  const told = await untilStalled(bed, rayJobs, 'train');
  const job = await untilWhy(bed, 'rayjob/train', 'Unschedulable');
  expect(job.path.map(({ kind }) => kind)).toEqual(['RayJob', 'RayCluster', 'Pod']);
  expect(job.text).toMatch(/Insufficient example.com\/gpu[^]*The pod asks for example.com\/gpu=64[^]*Next: /);
  expect(told.message).toContain(job.message);

  const claimant = await untilWhy(bed, 'claimant', 'MissingPersistentVolumeClaim');
  expect(claimant.message).toContain('needs PersistentVolumeClaim corpus');
  expect((await untilStalled(bed, rayClusters, 'claimant')).message).toContain(claimant.message);

  expect((await untilWhy(bed, 'held', undefined)).text).toBe(
    'RayCluster/held is Ready, and nothing holds it back.',
  );
  await bed.delete(rayClusters, 'held');
  expect(await untilWhy(bed, 'held', 'StuckFinalizer')).toMatchObject({ verdict: 'waiting' });
  const later = await why(bed, 'held', { now: () => Date.now() + 5 * MINUTE });
  expect(later.text).toMatch(/^RayCluster\/held is stuck: .*example.com\/backup[^]*deleted 5m ago/);
});

test('a quota is quoted with what is left of it', async () => {
  const bed = await rayBed();
  const quota = {
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'small' },
    spec: { hard: { pods: 1 } },
  };
  await bed.create(quota);
  await until(async () => (await bed.kubectl('get', 'quota', 'small')).includes('0/1'));
  await bed.create(rayJob());
  await untilStalled(bed, rayJobs, 'train');
  const { text, path } = await untilWhy(bed, 'rayjob/train', 'QuotaExceeded');
  expect(path.map(({ kind }) => kind)).toEqual(['RayJob', 'RayCluster']);
  expect(text).toMatch(/ResourceQuota small has used pods 1 of 1[^]*Next: Raise/);
});

test('a halted rollout names the pod that holds it up', async () => {
  const bed = await servingBed();
  await bed.serve({ replicas: 2, roles: [role('decode', { workers: 0 })] });
  await bed.untilAvailable(2);
  await bed.edit({
    template: { roles: [role('decode', { workers: 0, podSpec: { nodeSelector: { zone: 'none' } } })] },
  });
  const { reason, message } = await bed.untilStalled();
  const diagnosis = await untilWhy(bed, 'modelserving/llm', reason);
  expect(message).toContain(diagnosis.message);
  expect(diagnosis.path.at(-1)).toMatchObject({ kind: 'Pod', name: 'llm-1-decode-0-0' });
  expect(diagnosis.text).toMatch(/rollout of ModelServing\/llm stands at[^]*nodeSelector is zone=none/);
});

test("a failed Serve application is told in Serve's words", async () => {
  const bed = await rayBed();
  await bed.create(rayService({ serveConfigV2: serveConfig('broken:app') }));
  const head = await until(async () =>
    (await bed.list(pods, 'ray.io/node-type=head')).find(({ status }) => status.podIP),
  );
  const serve = await new StandInServe().listen(head);
  await serve.listen(head, 8000);
  const stalled = await until(async () => {
    const condition = conditionOf(await bed.get(rayServices, 'demo'), 'Stalled');
    return condition?.message.includes("No module named 'broken'") && condition;
  });
  await bed.operator.stop();
  const asked = serve.requests.length;
  expect(await untilWhy(bed, 'rayservice/demo', stalled.reason)).toMatchObject({
    message: stalled.message,
    verdict: 'stuck',
  });
  expect(new Set(serve.requests.slice(asked).map(({ method }) => method))).toEqual(new Set(['GET']));
});

test('an operator that never ran, looks elsewhere, or has stopped is told apart', async () => {
  const bed = await rayBed({ operator: false });
  const soon = { patience: 250 };
  const lease = {
    enableLeaderElection: true,
    leaderElectionId: bed.namespace,
    leaderElectionNamespace: bed.namespace,
  };
  const flags = { ...lease, kubeconfig: inject('kubeconfig') };
  await bed.create(rayCluster());
  expect((await untilWhy(bed, 'demo', 'NoOperator', soon)).message).toBe(
    'no operator seems to be running: it has no status',
  );

  await bed.startOperator({ flags: { ...flags, controllers: 'mpi' } });
  expect((await untilWhy(bed, 'demo', 'NotWatched', soon)).next).toContain('--controllers');
  await bed.operator.stop();

  await bed.startOperator({ flags });
  await until(async () => (await bed.get(rayClusters, 'demo')).status?.readyWorkerReplicas === 2);
  await bed.operator.stop();
  const unharmed = await why(bed, 'demo');
  expect(unharmed.verdict).toBe('fine');
  expect(unharmed.text).toContain('No operator is running: Lease');

  const [worker] = await bed.list(pods, 'ray.io/node-type=worker');
  await bed.delete(pods, worker.metadata.name, { gracePeriodSeconds: 0 });
  expect((await untilWhy(bed, 'demo', 'NoOperator')).message).toContain('an operator would create a Pod');
});
