import { expect, onTestFinished, test } from 'vitest';
import { configMaps, jobs, pods } from '../../src/api/core-kinds.ts';
import { PodRequests } from '../../src/engine/probes/pod-requests.ts';
import { pathOf } from '../../src/kube/client.ts';
import { rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { dashboardEndpoint } from '../../src/workloads/ray/cluster/observe.ts';
import { rayJobs } from '../../src/workloads/ray/job/api.ts';
import { testBed, until } from '../support/cluster.ts';
import { RAY_IMAGE, RAY_VERSION } from '../support/ray-image.ts';
import { untilHead, untilJob } from '../support/ray-job-bed.ts';
import { ON_SHARED, rayJob, sharedCluster } from '../support/ray-job.ts';
import { StandInDashboard } from '../support/stand-in-dashboard.ts';
import { readManifests } from '../support/upstream.ts';

const WORDS = 'it\'s "quoted" `id` $(PYTHONUNBUFFERED) \\n é';
const AWKWARD = {
  entrypoint: 'echo a && echo "b on $(hostname)"; printf \'%s\\n\' "$WORDS" \'$HOME  $$\'',
  runtimeEnvYAML: JSON.stringify({ env_vars: { WORDS, WHERE: '$HOME' } }),
  metadata: { note: WORDS },
};

/** Ray writes this line into a job's log while the job is already printing. */
const outputIn = (log) => log.replace(/Running entrypoint for job .*\n/, '');

function headOnly(container = {}, more = {}) {
  const template = {
    spec: { containers: [{ name: 'ray', image: RAY_IMAGE, ...container }] },
  };
  const rayStartParams = { 'num-cpus': '1', 'object-store-memory': '100000000' };
  return { rayVersion: RAY_VERSION, headGroupSpec: { rayStartParams, template }, ...more };
}

async function realRay(bed, name) {
  const head = await untilHead(bed, name);
  const endpoint = dashboardEndpoint(await bed.get(rayClusters, name), head);
  const requests = new PodRequests(bed.client, true);
  onTestFinished(() => requests.close());
  const send = (request) => requests.send({ endpoint, method: 'GET', timeout: 60_000, ...request });
  const get = async (path) => JSON.parse((await send({ path })).body);
  const printed = `a\nb on ${head.metadata.name}\n${WORDS}\n$HOME  $$\n`;
  return {
    head,
    send,
    get,
    printed,
    async expectIntact(id, entrypoint = AWKWARD.entrypoint) {
      expect(await get(`/api/jobs/${id}`)).toMatchObject({
        entrypoint,
        runtime_env: JSON.parse(AWKWARD.runtimeEnvYAML),
        metadata: AWKWARD.metadata,
      });
      expect(outputIn((await get(`/api/jobs/${id}/logs`)).logs)).toContain(printed);
    },
  };
}

/** Waits for the end, so that a failure shows at once and with its message. */
async function expectSuccess(bed, name) {
  const status = await untilJob(bed, name, { endTime: expect.any(String) });
  expect(status).toMatchObject({ jobDeploymentStatus: 'Complete', jobStatus: 'SUCCEEDED', succeeded: 1 });
  expect(status.reason).toBeUndefined();
  return status;
}

async function submitterLog(bed, name) {
  const [pod] = await bed.list(pods, `job-name=${name}`);
  return outputIn(await bed.podLog(pod.metadata.name));
}

test('jobs run on a shared cluster that demands a token', async () => {
  const bed = await testBed();
  await bed.create({ ...sharedCluster(), spec: headOnly({}, { authOptions: { mode: 'token' } }) });
  const create = (name, spec, metadata = {}) =>
    bed.create(rayJob({ ...ON_SHARED, ...spec }, { name, ...metadata }));
  await create('by-job', { ...AWKWARD, entrypointNumCpus: 0.25 });
  await create('by-http', { ...AWKWARD, submissionMode: 'HTTPMode' });
  await create('by-user', { submissionMode: 'InteractiveMode' });
  await untilJob(bed, 'by-user', { jobDeploymentStatus: 'Waiting' });
  const ray = await realRay(bed, 'shared');

  for (const name of ['by-job', 'by-http']) await ray.expectIntact((await expectSuccess(bed, name)).jobId);
  expect(await submitterLog(bed, 'by-job')).toContain(ray.printed);

  const wrongToken = { name: 'mine', image: RAY_IMAGE, env: [{ name: 'RAY_AUTH_TOKEN', value: 'wrong' }] };
  const submitterPodTemplate = { spec: { restartPolicy: 'Never', containers: [wrongToken] } };
  await create('locked-out', { submitterPodTemplate, submitterConfig: { backoffLimit: 0 } });
  const { message } = await untilJob(bed, 'locked-out', { reason: 'SubmissionFailed' });
  expect(message).toContain("Ray refused the submitter's token");

  // The user's own submission also shows that the stand-in answers as Ray does.
  const standIn = new StandInDashboard();
  const submit = {
    method: 'POST',
    path: '/api/jobs/',
    body: { entrypoint: 'true', submission_id: 'mine 1' },
  };
  const stop = { method: 'POST', path: '/api/jobs/mine%201/stop' };
  const lastLine = ({ status, body }) => [
    status,
    body
      .trim()
      .split('\n')
      .findLast((line) => /\w/.test(line))
      .replaceAll(/(?<=[:,]) /g, ''),
  ];
  const expectAlike = async (request) =>
    expect(lastLine(standIn.reply(request))).toEqual(lastLine(await ray.send(request)));
  for (const request of [{ path: '/api/jobs/none' }, stop, submit, submit]) await expectAlike(request);
  await bed.patch(rayJobs, 'by-user', { spec: { jobId: 'mine 1' } });
  await expectSuccess(bed, 'by-user');
  standIn.setJob('mine 1', 'SUCCEEDED');
  await expectAlike(stop);

  const { entrypoint } = readManifests('examples/ray-cron-job.yaml')[0].spec.jobTemplate;
  const expanding = { entrypoint: `${entrypoint} $RAY_JOB_SUBMISSION_ID`, jobId: 'expanded' };
  await create('expanding', expanding, { annotations: { 'muster.dev/expand-in-submitter': 'true' } });
  await create('endless', { entrypoint: 'echo begun; sleep 1000' });
  await expectSuccess(bed, 'expanding');
  expect((await ray.get('/api/jobs/expanded')).entrypoint).toMatch(/ expanded$/);
  expect(await submitterLog(bed, 'expanding')).toContain('Nodes: 1');

  const { jobId } = await untilJob(bed, 'endless', { jobStatus: 'RUNNING' });
  await bed.patch(rayJobs, 'endless', { spec: { activeDeadlineSeconds: 1 } });
  await untilJob(bed, 'endless', { reason: 'DeadlineExceeded', jobStatus: 'STOPPED' });
  expect((await ray.get(`/api/jobs/${jobId}`)).status).toBe('STOPPED');
  await until(async () => !(await bed.get(jobs, 'endless'))?.status.active);
  expect((await untilHead(bed, 'shared')).metadata.uid).toBe(ray.head.metadata.uid);
});

test('a job without auth settings runs, a Secret in its log is masked, and an evicted head is named', async () => {
  const bed = await testBed();
  const password = 'correct-horse-battery';
  await bed.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { password } });
  const env = [{ name: 'PASSWORD', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }];
  const entrypoint = 'echo begun; sleep 1000';
  await bed.create(rayJob({ entrypoint, shutdownAfterJobFinishes: true, rayClusterSpec: headOnly({ env }) }));
  const { rayClusterName } = await untilJob(bed, 'train', { jobStatus: 'RUNNING' });

  const onIt = { clusterSelector: { 'ray.io/cluster': rayClusterName } };
  const create = (name, spec) => bed.create(rayJob({ ...onIt, ...spec }, { name }));
  await create('plain', { entrypoint: 'echo done' });
  await create('leaky', { submissionMode: 'HTTPMode', entrypoint: 'echo "no login with $PASSWORD"; exit 1' });
  await expectSuccess(bed, 'plain');
  const leaky = await untilJob(bed, 'leaky', { jobDeploymentStatus: 'Failed' });
  expect(leaky.message).toContain('no login with [secret]');
  expect(JSON.stringify(await bed.get(rayJobs, 'leaky'))).not.toContain(password);

  await until(async () => (await submitterLog(bed, 'train')).includes('begun'));
  const { metadata } = await untilHead(bed, rayClusterName);
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: metadata.name } };
  await bed.client.json({
    method: 'POST',
    path: pathOf(pods, metadata, 'eviction'),
    body: JSON.stringify(eviction),
  });
  const { message } = await untilJob(bed, 'train', { jobDeploymentStatus: 'Failed' });
  expect(message).toContain(`head pod ${metadata.name} was evicted`);
  await until(async () => !(await bed.get(rayJobs, 'train')).metadata.annotations['muster.dev/stopping']);
  expect(await submitterLog(bed, 'train')).toContain('begun');
});

test('a sidecar job that fails is retried on a new cluster, and succeeds', async () => {
  const bed = await testBed();
  await bed.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'luck' }, data: { CODE: '3' } });
  const rayClusterSpec = headOnly({ envFrom: [{ configMapRef: { name: 'luck' } }] });
  const entrypoint = `${AWKWARD.entrypoint}; exit $CODE`;
  await bed.create(
    rayJob({ ...AWKWARD, entrypoint, submissionMode: 'SidecarMode', backoffLimit: 1, rayClusterSpec }),
  );
  const first = await untilJob(bed, 'train', { rayClusterName: expect.any(String) });
  await untilHead(bed, first.rayClusterName);
  await bed.patch(configMaps, 'luck', { data: { CODE: '0' } });

  const { failed, jobId, rayClusterName } = await expectSuccess(bed, 'train');
  expect(failed).toBe(1);
  expect((await bed.list(rayClusters)).map(({ metadata }) => metadata.name)).toEqual([rayClusterName]);
  const retry = (await bed.events('train')).find(({ reason }) => reason === 'RetryingRayJob');
  expect(retry.message).toMatch(/AppFailed: .*exit code 3/);
  const ray = await realRay(bed, rayClusterName);
  await ray.expectIntact(jobId, entrypoint);
  expect(outputIn(await bed.podLog(ray.head.metadata.name, 'ray-job-submitter'))).toContain(ray.printed);
});
