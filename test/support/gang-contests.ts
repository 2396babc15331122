// Two gangs that each need 3 of 4 GPUs. Each kind has its own namespace and nodes, so that all can run at once.
import { expect } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { applyMergePatch } from '../../src/lib/json.ts';
import { modelServings } from '../../src/workloads/model-serving/api.ts';
import { testBed, until } from './cluster.ts';
import { finish, untilStopped, untilWhole } from './gang-bed.ts';
import { GANG_SIZE, membersOf, WORKLOADS } from './gang-workloads.ts';
import { modelServing } from './model-serving.ts';
import { useGpuNodes } from './peer.ts';
import { finishSubmitter, untilRunning } from './ray-job-bed.ts';
import { serviceBed } from './ray-service-bed.ts';
import { rayService } from './ray-service.ts';

const OPTED_IN = { 'ray.io/gang-scheduling-enabled': 'true' };
const [rayCluster, rayJob, ...mpiJobs] = WORKLOADS;

/** Many contests ask at once, and a scheduler may wait a while before it tries a pod again. */
const patiently = (check) => until(check, 90_000, 300);

const addNodes = ({ namespace }, count, gpusEach = 2, prefix = namespace) =>
  useGpuNodes(count, gpusEach, { pool: namespace }, prefix);

/** A manifest whose pods may run only on the bed's nodes. */
function confined({ namespace }, workload, name) {
  const manifest = workload.manifest(name, OPTED_IN);
  for (const { spec } of workload.templates(manifest)) spec.nodeSelector = { pool: namespace };
  return manifest;
}

const isRefused = ({ status }) =>
  status.conditions?.some((each) => each.type === 'PodScheduled' && each.status === 'False');
const placedOf = (members) =>
  members.filter(({ spec }) => spec.nodeName).map(({ metadata }) => metadata.name);

/** Returns a gang's pods once all exist and the scheduler has refused one, or one of YuniKorn's placeholders. */
function untilRefused(bed, name) {
  return patiently(async () => {
    const members = await membersOf(bed, name);
    const id = members[0]?.metadata.labels.applicationId;
    const placeholders = id ? await bed.list(pods, `yunikorn.apache.org/app-id=${id}`) : [];
    return members.length === GANG_SIZE && [...members, ...placeholders].some(isRefused) && members;
  });
}

/** A pod never leaves its node, so one without a node has never had one. */
async function expectWaiting(bed, name) {
  await untilRefused(bed, name);
  expect(placedOf(await membersOf(bed, name)), `pods of ${name} that have nodes`).toEqual([]);
}

const untilPlaced = (bed, name) =>
  patiently(async () => placedOf(await membersOf(bed, name)).length === GANG_SIZE);

/** Returns the gang that runs and the gang that waits. */
async function untilOneRuns(bed, workload) {
  const order = await patiently(async () => {
    for (const pair of [
      ['one', 'two'],
      ['two', 'one'],
    ])
      if (placedOf(await membersOf(bed, pair[0])).length === GANG_SIZE) return pair;
    return undefined;
  });
  await untilWhole(bed, workload, order[0]);
  await expectWaiting(bed, order[1]);
  return order;
}

async function takeTurns(workload, { flags, schedulerName }) {
  const bed = await testBed({ flags });
  // Both wait when the nodes come, which is when a scheduler without gangs gives some to each.
  for (const name of ['one', 'two'])
    await bed.create(workload.complete(confined(bed, workload, name), schedulerName));
  for (const name of ['one', 'two']) await expectWaiting(bed, name);
  await addNodes(bed, 2);
  const [retried] = await untilOneRuns(bed, workload);

  const before = new Set((await membersOf(bed, retried)).map(({ metadata }) => metadata.uid));
  await workload.retry(bed, retried);
  await patiently(async () =>
    (await membersOf(bed, retried)).every(({ metadata }) => !before.has(metadata.uid)),
  );
  const [first, second] = await untilOneRuns(bed, workload);

  await workload.end(bed, first);
  await untilWhole(bed, workload, second);
}

/** Its retry is a suspension that ends at once. */
const suspending = (workload, specOf) => ({
  ...workload,
  complete: (manifest) => manifest,
  end: (bed, name) => finish(bed, workload, name),
  async retry(bed, name) {
    await bed.patch(workload.kind, name, { spec: specOf(true) });
    await untilStopped(bed, workload, name);
    await bed.patch(workload.kind, name, { spec: specOf(false) });
  },
});

const failingRayJob = {
  ...suspending(rayJob),
  complete: (manifest) => ({ ...manifest, spec: { ...manifest.spec, backoffLimit: 1 } }),
  async retry(bed, name) {
    const { ray, jobId } = await untilRunning(bed, name);
    ray.setJob(jobId, 'FAILED');
    await finishSubmitter(bed, name);
  },
};

const disrupted = (job) => ({
  ...suspending(job),
  title: `${job.title}, disrupted`,
  complete: (manifest) =>
    applyMergePatch(manifest, { metadata: { annotations: { 'muster.dev/disruption-retries': '1' } } }),
  retry: (bed, name) => bed.delete(pods, `${name}-worker-1`),
});

const rebuiltServing = {
  ...rayCluster,
  title: 'ModelServing',
  kind: modelServings,
  complete(cluster, schedulerName) {
    const [entryTemplate, workerTemplate] = rayCluster.templates(cluster);
    const roles = [{ name: 'model', entryTemplate, workerReplicas: 3, workerTemplate }];
    return modelServing({
      name: cluster.metadata.name,
      schedulerName,
      recoveryPolicy: 'ServingGroupRecreate',
      roles,
    });
  },
  isReady: ({ status }) => status?.availableReplicas === 1,
  retry: (bed, name) => bed.delete(pods, `${name}-0-model-0-1`),
  end: (bed, name) => bed.patch(modelServings, name, { spec: { replicas: 0 } }),
};

/** The second edit replaces the cluster that waits. */
async function upgradeService({ flags }) {
  const bed = await serviceBed('demo', { flags });
  const clusterOf = (name) => confined(bed, rayCluster, name).spec;
  const serveFrom = async (name, cluster) => {
    await untilPlaced(bed, name);
    await bed.standIn(cluster);
    await bed.untilActive(cluster);
  };
  await addNodes(bed, 2);
  const fields = { metadata: { labels: OPTED_IN }, rayClusterDeletionDelaySeconds: 0 };
  await bed.create(rayService({ ...fields, cluster: clusterOf('one') }));
  await serveFrom('one', await bed.untilPending());

  for (const name of ['two', 'three']) {
    await bed.edit((spec) => (spec.rayClusterConfig = clusterOf(name)));
    await expectWaiting(bed, name);
  }
  expect(placedOf(await membersOf(bed, 'one'))).toHaveLength(GANG_SIZE);
  await addNodes(bed, 1, 2, `${bed.namespace}-more`);
  await serveFrom('three', (await membersOf(bed, 'three'))[0].metadata.labels['ray.io/cluster']);
  await patiently(async () => (await membersOf(bed, 'one')).length === 0);
}

/** Two nodes have GPUs for all three workers, but no two workers may share one. */
async function avoidEachOther({ flags }) {
  const bed = await testBed({ flags });
  const manifest = confined(bed, rayCluster, 'apart');
  const term = {
    topologyKey: 'kubernetes.io/hostname',
    labelSelector: { matchLabels: { 'ray.io/group': 'gpu' } },
  };
  const podAntiAffinity = { requiredDuringSchedulingIgnoredDuringExecution: [term] };
  rayCluster.templates(manifest)[1].spec.affinity = { podAntiAffinity };
  await addNodes(bed, 2);
  await bed.create(manifest);
  await expectWaiting(bed, 'apart');
  await addNodes(bed, 1, 2, `${bed.namespace}-more`);
  await untilPlaced(bed, 'apart');
}

/** YuniKorn fails the pods of a gang that has had only part of its room for too long. */
async function outlastTimeout(workload, { flags, schedulerName }) {
  const bed = await testBed({ flags });
  await addNodes(bed, 1);
  const annotations = { 'yunikorn.apache.org/schedulingPolicyParameters': 'placeholderTimeoutInSeconds=10' };
  const manifest = workload.complete(confined(bed, workload, 'slow'), schedulerName);
  await bed.create(applyMergePatch(manifest, { metadata: { annotations } }));
  const idsOf = (members) => members.map(({ metadata }) => metadata.labels.applicationId);
  const [first] = idsOf(await untilRefused(bed, 'slow'));
  await patiently(async () => {
    const ids = idsOf(await membersOf(bed, 'slow'));
    return ids.length === GANG_SIZE && !ids.includes(first);
  });
  await expectWaiting(bed, 'slow');
  await addNodes(bed, 1, 2, `${bed.namespace}-more`);
  await untilWhole(bed, workload, 'slow');
}

export const TIMEOUTS = Object.fromEntries(
  [...WORKLOADS.map(suspending), rebuiltServing].map((workload) => [
    workload.title,
    (scheduler) => outlastTimeout(workload, scheduler),
  ]),
);

/** By title, each a function of the scheduler that rejects if a gang runs in part or not at all. */
export const CONTESTS = {
  ...Object.fromEntries(
    [
      suspending(rayCluster, (suspend) => ({ suspend })),
      failingRayJob,
      ...mpiJobs.map((job) => suspending(job, (suspend) => ({ runPolicy: { suspend } }))),
      ...mpiJobs.map(disrupted),
      rebuiltServing,
    ].map((workload) => [workload.title, (scheduler) => takeTurns(workload, scheduler)]),
  ),
  RayService: upgradeService,
  'Anti-affinity': avoidEachOther,
};
