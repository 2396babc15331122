import { pods } from '../../../src/api/core-kinds.ts';
import { controllerOf } from '../../../src/api/objects.ts';
import { isRunning } from '../../../src/common/pods/state.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayCronJobs } from '../../../src/workloads/ray/cron-job/api.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { rayServices } from '../../../src/workloads/ray/service/api.ts';
import { conditionOf, rayCluster, rayTemplate, workerGroup } from '../../support/ray-cluster.ts';
import { jobClusterSpec, rayJob } from '../../support/ray-job.ts';
import { rayService, serveConfig } from '../../support/ray-service.ts';
import { StandInDashboard } from '../../support/stand-in-dashboard.ts';
import { StandInServe } from '../../support/stand-in-serve.ts';
import { atLeast, isHead, labelled } from '../world.ts';
import { endGracePeriod, NODE_MASKS, preemptions, WITH_BUDGET } from './recovery.ts';
import { hasImage, scenario } from './scenario.ts';

const isWorker = labelled('ray.io/node-type', 'worker');
const isSubmitter = (pod) => controllerOf(pod)?.kind === 'Job';
const RAY = { flags: { controllers: 'ray' }, imitate: isWorker };

const isTrue = (resource, type) => conditionOf(resource ?? {}, type)?.status === 'True';
const indexOf = (pod) => pod.metadata.labels['ray.io/worker-group-replica-index'];
const clusterRuns = (count) => (world) =>
  world.runs(count) &&
  new Set(world.ready().map(indexOf)).size === count &&
  world.one(rayClusters)?.status?.state === 'ready';
const setWorkers =
  (replicas, image = 'ray:1') =>
  (world) =>
    world.edit(rayClusters, {
      workerGroupSpecs: [workerGroup('small', replicas, { template: rayTemplate({ image }) })],
    });

export const rayClusterScenario = scenario({
  ...RAY,
  name: 'RayCluster',
  kind: rayClusters,
  // Which worker outlives a scale-down depends on their ages, in whole seconds.
  masks: [[/(replica-index":")\d/g, '$1*']],
  create(world) {
    const metadata = { annotations: { 'muster.dev/rollout-max-unavailable': '1' } };
    return world.create(rayCluster({ metadata, groups: [workerGroup('small', 1)] }));
  },
  created: clusterRuns(2),
  stages: [
    { name: 'scale up', act: setWorkers(3), done: clusterRuns(4) },
    {
      name: 'roll',
      act: setWorkers(3, 'ray:2'),
      budget: atLeast(2, 'workers', isWorker),
      done: (world) => world.runs(3, hasImage('ray:2')) && clusterRuns(4)(world),
    },
    { name: 'scale down', act: setWorkers(1, 'ray:2'), done: clusterRuns(2) },
    {
      name: 'suspend',
      act: (world) => world.edit(rayClusters, { suspend: true }),
      done: (world) => world.runs(0) && isTrue(world.one(rayClusters), 'RayClusterSuspended'),
    },
    { name: 'resume', act: (world) => world.edit(rayClusters, { suspend: false }), done: clusterRuns(2) },
    {
      name: 'lose the head',
      async act(world) {
        const [head] = world.ready(isHead);
        await world.setStatus(head, { phase: 'Failed' });
        world.deadHead = head.metadata.uid;
      },
      done: (world) => clusterRuns(2)(world) && world.ready(isHead)[0].metadata.uid !== world.deadHead,
    },
  ],
});

/** Starts a stand-in on each head. It counts the submissions that it gets, and the jobs that come of them. */
function answerOnHeads(world, pod, StandIn, ports) {
  if (!isHead(pod) || !pod.status.podIP || world.dashboards.has(pod.metadata.uid)) return;
  const ray = new StandIn();
  ray.intercept ??= ({ path, body }) => {
    if (path !== '/api/jobs/') return;
    world.count('submission');
    if (!ray.jobs.has(body.submission_id)) world.count('Ray job');
  };
  world.dashboards.set(pod.metadata.uid, ray);
  for (const port of ports) void ray.listen(pod, port);
}

const dashboardOf = (world) => world.dashboards.get(world.ready(isHead)[0]?.metadata.uid);

/** A submitter's simulated pod runs nothing, so its submission is made for it, once there is a head. */
function playRay(world, pod) {
  answerOnHeads(world, pod, StandInDashboard, [8265]);
  const ray = dashboardOf(world);
  for (const submitter of world.all(pods).filter((each) => isSubmitter(each) && isRunning(each))) {
    const id = submitter.spec.containers[0].env.find(({ name }) => name === 'RAY_JOB_SUBMISSION_ID').value;
    if (ray && !ray.jobs.has(id) && !submitter.metadata.deletionTimestamp)
      ray.reply({ method: 'POST', path: '/api/jobs/', body: { submission_id: id } });
  }
}

const jobsThat = (world, status) =>
  world.all(rayJobs).filter((job) => job.status?.jobDeploymentStatus === status);
const jobRuns = (world) =>
  jobsThat(world, 'Running')[0]?.status.jobStatus === 'RUNNING' && world.ready(isWorker).length > 0;

const endJob = (status) => async (world) => {
  dashboardOf(world).setJob(jobsThat(world, 'Running')[0].status.jobId, status);
  for (const pod of world.ready(isSubmitter)) await world.setStatus(pod, { phase: 'Succeeded' });
};

const finish = {
  name: 'finish',
  act: endJob('SUCCEEDED'),
  done: (world) =>
    jobsThat(world, 'Complete').length === 1 && !world.one(rayClusters) && world.runs(0, isHead),
};

const ATTEMPT_SECONDS = [/(retried-attempts":"\d+=)\d+/g, '$1*'];

const jobOf = (submissionMode) => rayJob({ submissionMode, shutdownAfterJobFinishes: true, backoffLimit: 1 });

const rayJobScenario = (mode) =>
  scenario({
    ...RAY,
    name: `RayJob in ${mode}`,
    kind: rayJobs,
    masks: [ATTEMPT_SECONDS],
    onPod: playRay,
    create: (world) => world.create(jobOf(mode)),
    created: jobRuns,
    stages: [
      {
        name: 'suspend',
        act: (world) => world.edit(rayJobs, { suspend: true }),
        done: (world) => jobsThat(world, 'Suspended').length === 1 && world.runs(0),
      },
      {
        name: 'edit, scale and resume',
        act: (world) =>
          world.edit(rayJobs, {
            suspend: false,
            entrypoint: 'python more.py',
            rayClusterSpec: jobClusterSpec({ workers: 2 }),
          }),
        done: (world) => jobRuns(world) && world.runs(2, isWorker),
      },
      {
        name: 'fail and retry',
        act: endJob('FAILED'),
        done: (world) => jobRuns(world) && world.one(rayJobs).status.failed === 1 && world.runs(2, isWorker),
        doneAfresh: (world) => jobRuns(world) && world.runs(2, isWorker),
      },
      { ...finish, endsJob: true },
    ],
  });

const recoveryScenario = scenario({
  ...RAY,
  name: 'RayJob in recovery',
  kind: rayJobs,
  masks: [ATTEMPT_SECONDS, ...NODE_MASKS],
  onPod(world, pod) {
    playRay(world, pod);
    endGracePeriod(world, pod);
  },
  create: (world) => world.create(rayJob(jobOf('HTTPMode').spec, WITH_BUDGET)),
  created: jobRuns,
  stages: [...preemptions(rayJobs, [isHead], 2, jobRuns), { ...finish, endsJob: true }],
});

export const rayJobScenarios = [...['HTTPMode', 'K8sJobMode'].map(rayJobScenario), recoveryScenario];

const YEAR = 8760 * 3_600_000;

/** With one tick a year, the only ticks are those that the scenario makes it miss. Each is later than the one before. */
function missTick(world) {
  const { client, namespace } = world;
  world.ticks = (world.ticks ?? 0) + 1;
  const status = { lastScheduleTime: new Date(Date.now() - (2 - world.ticks / 10) * YEAR).toISOString() };
  return client.patch(rayCronJobs, { namespace, name: 'nightly' }, { status }, { subresource: 'status' });
}

export const rayCronJobScenario = scenario({
  ...RAY,
  name: 'RayCronJob',
  kind: rayCronJobs,
  stalls: [rayJobs],
  onPod: playRay,
  masks: [[/nightly-\d+/g, 'nightly-TICK']],
  async create(world) {
    const spec = { schedule: '@every 8760h', jobTemplate: jobOf('HTTPMode').spec };
    await world.create({ apiVersion: 'ray.io/v1', kind: 'RayCronJob', metadata: { name: 'nightly' }, spec });
    await missTick(world);
  },
  created: jobRuns,
  stages: [
    finish,
    {
      name: 'suspend',
      act: (world) => world.edit(rayCronJobs, { suspend: true }),
      done: (world) => isTrue(world.one(rayCronJobs), 'Suspended'),
    },
    {
      name: 'edit and resume',
      async act(world) {
        await missTick(world);
        await world.edit(rayCronJobs, { suspend: false, jobTemplate: { entrypoint: 'python more.py' } });
      },
      done: (world) => jobRuns(world) && world.all(rayJobs).length === 2,
    },
  ],
});

const isServing = labelled('ray.io/serve', 'true');

const serves = (count, path) => (world) =>
  world.runs(count) &&
  world.runs(count, isServing) &&
  world.all(rayClusters).length === 1 &&
  world.one(rayServices).status?.numServeEndpoints === count &&
  dashboardOf(world)?.config?.applications[0].import_path === path;

export const rayServiceScenario = scenario({
  ...RAY,
  name: 'RayService',
  kind: rayServices,
  onPod: (world, pod) => answerOnHeads(world, pod, StandInServe, [8265, 8000]),
  create: (world) => world.create(rayService({ rayClusterDeletionDelaySeconds: 0 })),
  created: (world) => world.one(rayServices) && serves(2, 'model:v1')(world),
  stages: [
    {
      name: 'edit the applications and scale',
      act: (world) =>
        world.edit(rayServices, {
          serveConfigV2: serveConfig('model:v2'),
          rayClusterConfig: { workerGroupSpecs: [workerGroup('small', 1), workerGroup('more', 1)] },
        }),
      done: (world) =>
        world.runs(3) && dashboardOf(world)?.config?.applications[0].import_path === 'model:v2',
    },
    {
      name: 'upgrade',
      act: (world) =>
        world.edit(rayServices, {
          rayClusterConfig: { headGroupSpec: { template: rayTemplate({ image: 'ray:2' }) } },
        }),
      budget(world) {
        if (world.all(pods).filter(isHead).length > 2) return 'there were three clusters';
        const canServe = (head) => world.dashboards.get(head.metadata.uid)?.config;
        return atLeast(1, 'heads with the applications', (pod) => isHead(pod) && canServe(pod))(world);
      },
      done: (world) => world.runs(1, hasImage('ray:2')) && serves(3, 'model:v2')(world),
    },
    {
      name: 'suspend',
      act: (world) => world.edit(rayServices, { suspend: true }),
      done: (world) => world.runs(0) && isTrue(world.one(rayServices), 'Suspended'),
    },
    {
      name: 'resume',
      act: (world) => world.edit(rayServices, { suspend: false }),
      done: serves(3, 'model:v2'),
    },
  ],
});
