import { expect, test } from 'vitest';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { testBed, until } from '../../support/cluster.ts';
import { untilHead } from '../../support/ray-job-bed.ts';
import { rayJob, sharedCluster } from '../../support/ray-job.ts';
import { StandInDashboard } from '../../support/stand-in-dashboard.ts';

const range = (length) => Array.from({ length }, (_, index) => index);

test('80 jobs are polled and end while the dashboards of 20 others hang (kuberay#4087)', async () => {
  const bed = await testBed({ flags: { useKubernetesProxy: false } });
  const cluster = async (name) => {
    await bed.create({ ...sharedCluster({ workers: 0 }), metadata: { name } });
    return new StandInDashboard().listen(await untilHead(bed, name));
  };
  const submit = (name, on) =>
    bed.create(
      rayJob(
        { submissionMode: 'HTTPMode', jobId: name, clusterSelector: { 'ray.io/cluster': on } },
        { name },
      ),
    );
  const count = async (phase) =>
    (await bed.list(rayJobs)).filter(({ status }) => status?.jobDeploymentStatus === phase).length;

  const healthy = await Promise.all(range(8).map((index) => cluster(`healthy-${index}`)));
  const hung = await Promise.all(range(20).map((index) => cluster(`hung-${index}`)));
  await Promise.all(range(80).map((index) => submit(`quick-${index}`, `healthy-${index % 8}`)));
  await until(() => healthy.every((ray) => ray.jobs.size === 10));

  for (const ray of hung) ray.intercept = () => 'hang';
  await Promise.all(range(20).map((index) => submit(`stuck-${index}`, `hung-${index}`)));
  await until(() => hung.every((ray) => ray.requests.length > 0));
  for (const ray of healthy) for (const id of ray.jobs.keys()) ray.setJob(id, 'SUCCEEDED');

  // Were any request to wait behind a hung one, it would be answered only after that had timed out.
  const timedOut = () => hung.filter((ray) => ray.requests.length > 1).length;
  const askedAgain = healthy.map((ray) => ray.requests.length);
  const allAsked = (ray, index) => {
    const paths = new Set(ray.requests.slice(askedAgain[index]).map(({ path }) => path));
    return [...ray.jobs.keys()].every((id) => paths.has(`/api/jobs/${id}`));
  };
  await until(() => healthy.every(allAsked));
  expect(timedOut()).toBeLessThan(20);
  await until(async () => (await count('Complete')) === 80);
  expect(await count('Running')).toBe(20);
});
