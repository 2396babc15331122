// The real eviction API, disruption controller and kubectl drain, on simulated nodes that only these tests' pods tolerate.
import { expect, inject, onTestFinished, test } from 'vitest';
import { nodes, pods } from '../../../src/api/core-kinds.ts';
import { budgets } from '../../../src/common/drains/budgets.ts';
import { isAvailable } from '../../../src/common/pods/state.ts';
import { pathOf } from '../../../src/kube/client.ts';
import { simulatedNode } from '../../../src/sandbox/node/simulated-node.ts';
import { modelServings } from '../../../src/workloads/model-serving/api.ts';
import { mpiJobs } from '../../../src/workloads/mpi/api.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { testBed, until } from '../../support/cluster.ts';
import { keeping, unevictable } from '../../support/drains.ts';
import { faultProxy } from '../../support/fault-proxy.ts';
import { servingBed } from '../../support/model-serving-bed.ts';
import { namesOf, readyGroups, role, uidsOf } from '../../support/model-serving.ts';
import { exited, mpiJob, VERSIONS } from '../../support/mpi.ts';
import { workerGroup } from '../../support/ray-cluster.ts';
import { rayJob } from '../../support/ray-job.ts';
import { runningService } from '../../support/ray-service-bed.ts';
import { rayService } from '../../support/ray-service.ts';
import { muster } from '../../support/sandbox-commands.ts';

/** Returns the node's name, and what a pod needs to run on the bed's nodes. */
async function addNode({ client, namespace }, suffix): Promise<[string, object]> {
  const name = `${namespace}-${suffix}`;
  const node = simulatedNode(name, { labels: { drains: namespace } });
  await client.create(nodes, { ...node, spec: { taints: [{ key: 'drains', effect: 'NoSchedule' }] } });
  onTestFinished(() => client.delete(nodes, { name }));
  return [
    name,
    { nodeSelector: { drains: namespace }, tolerations: [{ key: 'drains', operator: 'Exists' }] },
  ];
}

/** The status code of an eviction. */
function evict({ client, namespace }, name, query = {}) {
  const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
  const sent = client.json({
    method: 'POST',
    path: pathOf(pods, { namespace, name }, 'eviction'),
    body: JSON.stringify(body),
    once: true,
    query,
  });
  return sent.then(
    () => 201,
    ({ status }) => status,
  );
}

/** Until Kubernetes has counted so many ready pods under the present spec of each budget. */
const untilCounted = (bed, counts) =>
  until(async () => {
    const all = await bed.list(budgets);
    expect(
      all.map(
        ({ metadata, status }) => status.observedGeneration === metadata.generation && status.currentHealthy,
      ),
    ).toEqual(counts);
    return true;
  });

async function forecast(names, kubeconfig = inject('kubeconfig')) {
  const { code, stdout, stderr } = await muster(
    'diff',
    '--kubeconfig',
    kubeconfig,
    '-o',
    'json',
    '--drain',
    ...names,
  );
  expect(stderr).toBe('');
  return { code, ...JSON.parse(stdout) };
}

test('kubectl drain empties a node that has every group, during a rollout, while the stated number serve', async () => {
  const bed = await servingBed();
  const [node, podSpec] = await addNode(bed, 'a');
  const roles = (image) => [
    role('prefill', { image, podSpec, workers: 0 }),
    role('decode', { image, podSpec }),
  ];
  await bed.serve({ metadata: keeping('2'), replicas: 4, roles: roles('v1') });
  await bed.untilAvailable(4);
  await untilCounted(bed, [12]);
  await bed.expectQuiet();
  const counts = await bed.watchReadyGroups(3);

  const proxy = await faultProxy();
  expect(await forecast([node], proxy.kubeconfig)).toMatchObject({
    code: 0,
    completes: true,
    workloads: [{ name: 'llm', effect: 'serves', serving: { wanted: 4, now: 4, least: 2 } }],
    obstacles: [{ budgets: ['llm-modelserving'], effect: 'delays' }],
  });
  expect(proxy.requests.filter(({ method }) => method !== 'GET')).toEqual([]);

  // New pods have nowhere to go at first, so the rollout holds one group down and the drain can take only one more.
  await bed.kubectl('cordon', node);
  await bed.edit({ template: { roles: roles('v2') } });
  await untilCounted(bed, [9]);
  const drained = bed.kubectl('drain', node, '--timeout=60s');
  await until(() => counts.at(-1) === 2);
  await untilCounted(bed, [6]);
  await addNode(bed, 'b');
  await drained;
  await bed.untilAvailable(4);
  expect((await bed.list(pods)).filter(({ spec }) => spec.nodeName === node)).toEqual([]);
  expect(Math.min(...counts)).toBe(2);
});

test('with the operator stopped, evictions of all pods at once still leave the stated number of whole groups', async () => {
  const bed = await servingBed();
  await bed.serve({ metadata: keeping('50%'), replicas: 6, roles: [role('decode', { workers: 2 })] });
  await bed.untilAvailable(6);
  await untilCounted(bed, [18]);
  await bed.operator.stop();
  const onePerGroupFirst = namesOf(await bed.list(pods)).sort((a, b) => a.at(-1).localeCompare(b.at(-1)));
  const codes = await Promise.all(onePerGroupFirst.map((name) => evict(bed, name)));
  expect(codes.filter((code) => code === 201)).toHaveLength(3);
  expect(readyGroups(await bed.list(pods), 3).length).toBeGreaterThanOrEqual(3);

  await bed.startOperator();
  await bed.delete(modelServings, 'llm');
  await untilCounted(bed, []);
});

test('a RayService keeps its head and the stated number of workers', async () => {
  const cluster = { workerGroupSpecs: [workerGroup('small', 3)] };
  const bed = await runningService(rayService({ metadata: keeping('2'), cluster }));
  await untilCounted(bed, [1, 3]);
  await bed.operator.stop();
  const codes = [];
  for (const name of namesOf(await bed.list(pods))) codes.push(await evict(bed, name));
  expect(codes).toEqual([429, 201, 429, 429]);
});

test.each(VERSIONS)('an MPIJob of %s refuses evictions until it ends', async (version) => {
  const bed = await testBed({ flags: { controllers: 'mpi' } });
  await bed.create(mpiJob(version, { metadata: unevictable(), runPolicy: { cleanPodPolicy: 'None' } }));
  await untilCounted(bed, [3]);
  const all = await bed.list(pods);
  expect(await Promise.all(namesOf(all).map((name) => evict(bed, name)))).toEqual([429, 429, 429]);
  await until(async () => (await bed.get(mpiJobs, 'pi')).status.replicaStatuses.Launcher.active);
  await bed.expectQuiet();

  const launcher = all.find(({ metadata }) => metadata.name.includes('launcher'));
  await bed.patch(pods, launcher.metadata.name, { status: exited(launcher, 0) }, { subresource: 'status' });
  await untilCounted(bed, []);
  expect((await bed.get(pods, 'pi-worker-1')).metadata.annotations ?? {}).not.toHaveProperty([
    'karpenter.sh/do-not-disrupt',
  ]);
  expect(await evict(bed, 'pi-worker-1')).toBe(201);
});

test('a RayJob refuses evictions until the annotation is removed', async () => {
  const bed = await testBed({ flags: { controllers: 'ray' } });
  await bed.create(rayJob({}, unevictable()));
  await untilCounted(bed, [3]);
  const before = uidsOf(await bed.list(pods));
  const tryAll = () => Promise.all(Object.keys(before).map((name) => evict(bed, name, { dryRun: 'All' })));
  expect(await tryAll()).toEqual([429, 429, 429]);
  await bed.patch(rayJobs, 'train', { metadata: { annotations: unevictable(null).annotations } });
  await untilCounted(bed, []);
  expect([await tryAll(), uidsOf(await bed.list(pods))]).toEqual([[201, 201, 201], before]);
});

test("the forecast names exactly the pods that the API then refuses, under the users' own budgets too", async () => {
  const bed = await testBed();
  const [node, spec] = await addNode(bed, 'a');
  const job = (version, name, metadata) => mpiJob(version, { name, metadata, worker: { spec } });
  const budget = (name, job, amount) => {
    const selector = { matchLabels: { 'training.kubeflow.org/job-name': job } };
    return {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name },
      spec: { selector, ...amount },
    };
  };
  for (const manifest of [
    job('v1', 'bare'),
    job('v2beta1', 'retried'),
    job('v2beta1', 'asks', unevictable()),
    job('v2beta1', 'twice', unevictable()),
    job('v1', 'slack'),
    job('v1', 'unscaled'),
  ])
    await bed.create(manifest);
  await until(async () => (await bed.list(pods)).filter(isAvailable).length === 18);
  // When a pod changes, Kubernetes counts again for only one of its budgets. So the second must come afterwards.
  await untilCounted(bed, [3, 3]);
  for (const manifest of [
    budget('user-slack', 'slack', { minAvailable: 2 }),
    budget('user-twice', 'twice', { minAvailable: 0 }),
    budget('user-unscaled', 'unscaled', { maxUnavailable: 1 }),
  ])
    await bed.create(manifest);
  await until(async () => {
    const counts = (await bed.list(budgets)).map(
      ({ status }) => status.conditions?.[0].reason === 'SyncFailed' || status.currentHealthy,
    );
    expect(counts).toEqual([3, 3, 3, 3, true]);
    return true;
  });

  const { code, completes, workloads, obstacles } = await forecast([`node/${node}`]);
  expect([code, completes]).toEqual([1, false]);
  expect(Object.fromEntries(workloads.map(({ name, effect }) => [name, effect]))).toEqual({
    bare: 'fails',
    slack: 'fails',
    retried: 'restarts',
    asks: 'protected',
    twice: 'protected',
    unscaled: 'protected',
  });
  expect(obstacles).toMatchObject([
    { budgets: ['asks-mpijob'], effect: 'blocks', why: expect.stringContaining('muster.dev/do-not-evict') },
    {
      budgets: ['twice-mpijob', 'user-twice'],
      effect: 'blocks',
      why: expect.stringContaining('more than one'),
    },
    { budgets: ['user-unscaled'], effect: 'blocks', why: expect.stringContaining('scale') },
    { budgets: ['user-slack'], effect: 'delays' },
  ]);
  console.log((await muster('diff', '--kubeconfig', inject('kubeconfig'), '--drain', node)).stdout);

  await bed.operator.stop();
  const refused = [];
  for (const name of namesOf((await bed.list(pods)).filter((pod) => pod.spec.nodeName === node)))
    if ((await evict(bed, name)) !== 201) refused.push(name);
  expect(refused).toEqual(obstacles.flatMap((each) => each.pods).sort());

  expect(await muster('diff', '--kubeconfig', inject('kubeconfig'), '--drain', 'absent')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('there is no node "absent"'),
  });
});
