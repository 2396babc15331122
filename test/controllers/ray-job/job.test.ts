import { expect, test } from 'vitest';
import { jobs, namespaces, pods, services } from '../../../src/api/core-kinds.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayCronJobs } from '../../../src/workloads/ray/cron-job/api.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { metric, testBed, until } from '../../support/cluster.ts';
import { finishSubmitter, untilHead, untilJob, untilRunning } from '../../support/ray-job-bed.ts';
import { jobClusterSpec, ON_SHARED, rayJob, sharedCluster } from '../../support/ray-job.ts';
import { StandInDashboard } from '../../support/stand-in-dashboard.ts';
import { readManifests } from '../../support/upstream.ts';

const untilEvent = (bed, name, reason) =>
  until(async () => (await bed.events(name)).find((event) => event.reason === reason));

test('a job is suspended, fails, is retried, succeeds while the operator is down, and is cleaned up', async () => {
  const bed = await testBed();
  const manifest = rayJob({ suspend: true, backoffLimit: 1, shutdownAfterJobFinishes: true });
  await bed.create({ ...manifest, apiVersion: 'ray.io/v1alpha1' });
  await untilJob(bed, 'train', { jobDeploymentStatus: 'Suspended' });
  expect(await bed.list(rayClusters)).toEqual([]);
  await bed.patch(rayJobs, 'train', { spec: { suspend: false } });

  const first = await untilRunning(bed, 'train');
  first.ray.setJob(first.jobId, 'FAILED');
  await finishSubmitter(bed, 'train');
  await untilJob(bed, 'train', { failed: 1, jobDeploymentStatus: 'Running' });
  const second = await untilRunning(bed, 'train');
  second.ray.setJob(second.jobId, 'RUNNING');
  await untilJob(bed, 'train', { jobStatus: 'RUNNING' });
  expect((await bed.get(services, 'train-head-svc')).spec.selector['ray.io/cluster']).toBe(
    second.rayClusterName,
  );
  await until(async () => (await bed.list(pods)).length === 3);
  await bed.expectQuiet();

  await bed.operator.stop();
  second.ray.setJob(second.jobId, 'SUCCEEDED');
  await finishSubmitter(bed, 'train');
  await bed.startOperator();
  await untilJob(bed, 'train', { jobDeploymentStatus: 'Complete', succeeded: 1, failed: 1 });
  await until(async () => (await bed.list(rayClusters)).length === 0);
  expect(
    await metric(
      bed.operator,
      'kuberay_job_deployment_status',
      (labels) => labels.deployment_status === 'Complete',
    ),
  ).toBe(1);
  await bed.expectQuiet();

  await bed.delete(rayJobs, 'train');
  await until(async () => !(await bed.get(rayJobs, 'train')) && !(await bed.get(jobs, 'train')));
});

test('HTTPMode reports a refusal, submits with the token, and lets go of a job whose Secret is missing', async () => {
  const bed = await testBed();
  const secured = { rayVersion: '2.54.0', authOptions: { mode: 'token' }, workers: 0 };
  await bed.create(rayJob({ submissionMode: 'HTTPMode', rayClusterSpec: jobClusterSpec(secured) }));
  const ray = new StandInDashboard();
  ray.intercept = ({ method }) => method === 'POST' && { status: 400, body: 'ValueError: bad pip' };
  await untilRunning(bed, 'train', ray);
  await untilJob(bed, 'train', {
    message: 'could not submit the job: Ray answered 400: ValueError: bad pip',
  });
  ray.intercept = undefined;
  await untilJob(bed, 'train', { jobStatus: 'RUNNING', message: 'Job is currently running.' });
  expect(ray.requests.at(-1).headers['x-ray-authorization']).toMatch(/^Bearer \S+$/);

  const missing = { ...secured, authOptions: { mode: 'token', secretName: 'missing' } };
  await bed.create(
    rayJob({ submissionMode: 'HTTPMode', rayClusterSpec: jobClusterSpec(missing) }, { name: 'locked' }),
  );
  await untilJob(bed, 'locked', { message: expect.stringContaining('Secret missing does not exist') });
  await Promise.all(['train', 'locked'].map((name) => bed.delete(rayJobs, name)));
  await until(async () => (await bed.list(rayJobs)).length === 0);
  expect([...ray.jobs.values()]).toMatchObject([{ status: 'STOPPED' }]);
});

test('an invalid job gets an event, and a deadline stops the job on a shared cluster', async () => {
  const bed = await testBed();
  await bed.create(sharedCluster({ workers: 0 }));
  const ray = await new StandInDashboard().listen(await untilHead(bed, 'shared'));
  await bed.create(rayJob({ ...ON_SHARED, submissionMode: 'http' }));
  expect((await untilEvent(bed, 'train', 'InvalidRayJobSpec')).message).toMatch(
    /^spec.submissionMode: must be one of/,
  );
  await bed.patch(rayJobs, 'train', { spec: { submissionMode: 'HTTPMode' } });
  await untilJob(bed, 'train', { jobStatus: 'RUNNING' });
  await bed.patch(rayJobs, 'train', { spec: { activeDeadlineSeconds: 1 } });
  await untilJob(bed, 'train', {
    jobDeploymentStatus: 'Failed',
    reason: 'DeadlineExceeded',
    jobStatus: 'STOPPED',
  });
  expect(ray.submissions).toHaveLength(1);
  expect((await bed.get(rayClusters, 'shared')).metadata.generation).toBe(1);
});

test('under Pod Security restricted the default submitter runs, and one that is refused is quoted', async () => {
  const bed = await testBed();
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await bed.client.patch(namespaces, { name: bed.namespace }, { metadata: { labels } });
  const rayClusterSpec = jobClusterSpec();
  for (const { template } of [rayClusterSpec.headGroupSpec, ...rayClusterSpec.workerGroupSpecs]) {
    template.spec.securityContext = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
    template.spec.containers[0].securityContext = {
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
    };
  }
  const submitterPodTemplate = {
    spec: { restartPolicy: 'Never', containers: [{ name: 'mine', image: 'ray' }] },
  };
  await bed.create(rayJob({ rayClusterSpec, submitterPodTemplate }, { name: 'refused' }));
  for (const submissionMode of ['K8sJobMode', 'SidecarMode'])
    await bed.create(rayJob({ rayClusterSpec, submissionMode }, { name: submissionMode.toLowerCase() }));
  for (const name of ['k8sjobmode', 'sidecarmode'])
    await untilJob(bed, name, { jobDeploymentStatus: 'Running' });
  await untilJob(bed, 'refused', {
    jobDeploymentStatus: 'Initializing',
    message: expect.stringContaining('violates PodSecurity "restricted'),
  });
});

test('the example RayCronJob starts its latest missed tick, whose cluster goes when it succeeds', async () => {
  const bed = await testBed({ operator: false });
  const [example] = readManifests('examples/ray-cron-job.yaml');
  // With one tick a year, no second one falls within the test.
  await bed.create(
    { ...example, spec: { ...example.spec, schedule: '@every 8760h' } },
    { fieldValidation: 'Strict' },
  );
  const lastScheduleTime = new Date(Date.now() - 3.5 * 8760 * 3_600_000).toISOString();
  await bed.patch(rayCronJobs, 'census', { status: { lastScheduleTime } }, { subresource: 'status' });
  await bed.startOperator();

  const { metadata } = await until(async () => (await bed.list(rayJobs))[0]);
  const { ray, jobId } = await untilRunning(bed, metadata.name);
  ray.setJob(jobId, 'SUCCEEDED');
  await finishSubmitter(bed, metadata.name);
  await until(async () => (await bed.list(rayClusters)).length === 0);
  expect(await bed.list(rayJobs)).toHaveLength(1);
  const { status } = await bed.get(rayCronJobs, 'census');
  expect(status.lastScheduleTime).toBe(metadata.annotations['ray.io/cronjob-scheduled-timestamp']);
});
