import { expect } from 'vitest';
import { rayCluster, rayTemplate, workerGroup } from '../../support/ray-cluster.ts';
import { rayJob } from '../../support/ray-job.ts';
import { rayService } from '../../support/ray-service.ts';
import { StandInDashboard } from '../../support/stand-in-dashboard.ts';
import { StandInServe } from '../../support/stand-in-serve.ts';
import { isReady, until } from '../cluster.ts';
import { hasImage, holds, type Scenario } from './scenario.ts';

const isHead = ({ metadata }) => metadata.labels['ray.io/node-type'] === 'head';
const isSubmitter = ({ metadata }) => 'job-name' in metadata.labels;
const workersOn = (image, replicas) => [workerGroup('small', replicas, { template: rayTemplate({ image }) })];

const clusterRuns = (world, count) => world.runs(count) && world.one('RayCluster').status?.state === 'ready';

export async function editWorkers(world) {
  await world.edit('RayCluster', { workerGroupSpecs: workersOn('ray:2', 2) });
  await until(() => world.runs(2, hasImage('ray:2')) && clusterRuns(world, 3));
}

function cluster(name, more, replaced): Scenario {
  return {
    name,
    async start(world) {
      await world.create(rayCluster(more));
      await until(() => clusterRuns(world, 3));
    },
    edit: editWorkers,
    pods: { start: 3, edit: replaced },
  };
}

function answerOnHead(world, pod, standIn, ports) {
  if (!isHead(pod) || !pod.status.podIP || world.dashboards.has(pod.metadata.uid)) return;
  const ray = standIn();
  world.dashboards.set(pod.metadata.uid, ray);
  for (const port of ports) void ray.listen(pod, port);
}

const dashboardOf = (world, name) => {
  const head = world.ready(isHead).find(({ metadata }) => metadata.labels['ray.io/cluster'] === name);
  return world.dashboards.get(head?.metadata.uid);
};

/** Submissions, and configs that Serve accepted. */
export const sentToRay = (world) =>
  [...world.dashboards.values()].flatMap(({ submissions, accepted = [] }) => [...submissions, ...accepted])
    .length;

/** A submitter's simulated pod runs nothing, so its submission is made for it. */
function playRay(world, pod) {
  answerOnHead(world, pod, () => new StandInDashboard(), [8265]);
  if (!isSubmitter(pod) || !isReady(pod)) return;
  const id = pod.spec.containers[0].env.find(({ name }) => name === 'RAY_JOB_SUBMISSION_ID').value;
  const ray = world.dashboards.get(world.ready(isHead)[0]?.metadata.uid);
  if (ray && !ray.jobs.has(id))
    ray.reply({ method: 'POST', path: '/api/jobs/', body: { submission_id: id } });
}

const jobsThat = (world, phase) =>
  world.all('RayJob').filter(({ status }) => status?.jobDeploymentStatus === phase);
const untilRunning = (world) =>
  until(() => jobsThat(world, 'Running').find(({ status }) => status.jobStatus === 'RUNNING'));

async function endAttempt(world, outcome) {
  const { status } = await untilRunning(world);
  dashboardOf(world, status.rayClusterName).setJob(status.jobId, outcome);
  for (const pod of world.ready(isSubmitter)) await world.setStatus(pod, { phase: 'Succeeded' });
}

async function succeed(world) {
  await endAttempt(world, 'SUCCEEDED');
  await until(() => jobsThat(world, 'Complete').length === 1);
}

const runningJob = (name, submissionMode, pods): Scenario => ({
  name,
  onPod: playRay,
  async start(world) {
    await world.create(rayJob({ submissionMode, shutdownAfterJobFinishes: true }));
    await untilRunning(world);
  },
  async finish(world) {
    await succeed(world);
    await until(() => !world.one('RayCluster') && world.runs(0, isHead));
  },
  pods: { start: pods },
  sent: { start: 1 },
});

const finishedJob = (name, shutdownAfterJobFinishes): Scenario => ({
  name,
  onPod: playRay,
  async start(world) {
    await world.create(rayJob({ shutdownAfterJobFinishes }));
    await succeed(world);
    await until(() => world.runs(shutdownAfterJobFinishes ? 0 : 2, (pod) => !isSubmitter(pod)));
  },
  async finish(world) {
    expect(world.one('RayJob').status).toMatchObject({ jobDeploymentStatus: 'Complete', succeeded: 1 });
  },
  pods: { start: 3 },
  sent: { start: 1 },
});

/** The swap comes while the second of its three attempts is being removed. */
const retryingJob: Scenario = {
  name: 'rayjob-retrying',
  onPod: playRay,
  async start(world) {
    await world.create(rayJob({ submissionMode: 'HTTPMode', backoffLimit: 2 }));
    await endAttempt(world, 'FAILED');
    await until(() => jobsThat(world, 'Running')[0].status.failed === 1);
    await untilRunning(world);
    world.unpin = await world.pin(world.one('RayCluster'));
    await endAttempt(world, 'FAILED');
    await until(() => jobsThat(world, 'Retrying')[0] && world.one('RayCluster').metadata.deletionTimestamp);
  },
  async finish(world) {
    expect(world.one('RayJob').status).toMatchObject({ jobDeploymentStatus: 'Retrying', failed: 2 });
    await world.unpin();
    await endAttempt(world, 'FAILED');
    const { status } = await until(() => jobsThat(world, 'Failed')[0]);
    expect(status.failed).toBe(3);
  },
  pods: { start: 4, finish: 2 },
  sent: { start: 2, finish: 1 },
};

const YEAR = 8760 * 3_600_000;

/** With one tick a year, the only ticks are those that it is made to miss. */
const missTick = (world, cronJob, yearsAgo) =>
  world.setStatus(cronJob, { lastScheduleTime: new Date(Date.now() - yearsAgo * YEAR).toISOString() });

const cronJob: Scenario = {
  name: 'raycronjob',
  onPod: playRay,
  async start(world) {
    const spec = { schedule: '@every 8760h', jobTemplate: rayJob({ submissionMode: 'HTTPMode' }).spec };
    const manifest = { apiVersion: 'ray.io/v1', kind: 'RayCronJob', metadata: { name: 'yearly' }, spec };
    await missTick(world, await world.create(manifest), 1.9);
    await untilRunning(world);
  },
  finish: succeed,
  async edit(world) {
    await missTick(
      world,
      await world.edit('RayCronJob', { jobTemplate: { entrypoint: 'python more.py' } }),
      1.8,
    );
    expect((await untilRunning(world)).spec.entrypoint).toBe('python more.py');
  },
  pods: { start: 2, edit: 2 },
  sent: { start: 1, edit: 1 },
};

/** While the scenario is held, the applications of a second cluster stay DEPLOYING. */
function playServe(world, pod) {
  const slow = world.isHeld && world.dashboards.size > 0;
  answerOnHead(world, pod, () => Object.assign(new StandInServe(), { slow }), [8265, 8000]);
  if (!world.isHeld) for (const serve of world.dashboards.values()) serve.slow = false;
}

const untilServing = (world, image) =>
  until(() => {
    const service = world.one('RayService');
    return (
      world.runs(2) &&
      hasImage(image)(world.ready(isHead)[0]) &&
      holds(service, 'Ready') &&
      !holds(service, 'UpgradeInProgress') &&
      service.status.numServeEndpoints === 2
    );
  });

const useImage = (world, image) =>
  world.edit('RayService', { rayClusterConfig: { headGroupSpec: { template: rayTemplate({ image }) } } });

const steadyService: Scenario = {
  name: 'rayservice',
  onPod: playServe,
  async start(world) {
    await world.create(rayService({ rayClusterDeletionDelaySeconds: 0 }));
    await untilServing(world, 'ray:1');
  },
  async edit(world) {
    await useImage(world, 'ray:3');
    await untilServing(world, 'ray:3');
  },
  pods: { start: 2, edit: 2 },
  sent: { start: 1, edit: 1 },
};

const upgradingService: Scenario = {
  ...steadyService,
  name: 'rayservice-upgrading',
  async start(world) {
    await steadyService.start(world);
    await useImage(world, 'ray:2');
    const pending = () => world.one('RayService').status.pendingServiceStatus;
    await until(() => world.runs(4) && pending().applicationStatuses.model.status === 'DEPLOYING');
  },
  finish: (world) => untilServing(world, 'ray:2'),
  pods: { start: 4, edit: 2 },
  sent: { start: 2, edit: 1 },
};

// Each cluster would replace pods whose hash today's build worked out differently.
export const RAY_SCENARIOS = [
  cluster(
    'raycluster-rolling',
    { metadata: { annotations: { 'muster.dev/rollout-max-unavailable': '1' } } },
    2,
  ),
  cluster(
    'raycluster-recreate',
    {
      upgradeStrategy: { type: 'Recreate' },
      enableInTreeAutoscaling: true,
      rayVersion: '2.54.0',
      authOptions: { mode: 'token' },
    },
    3,
  ),
  runningJob('rayjob-running', 'K8sJobMode', 3),
  runningJob('rayjob-running-http', 'HTTPMode', 2),
  finishedJob('rayjob-finished', false),
  finishedJob('rayjob-shut-down', true),
  retryingJob,
  cronJob,
  steadyService,
  upgradingService,
];
