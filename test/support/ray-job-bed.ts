// Following RayJobs on a test bed.
import { expect } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { rayJobs } from '../../src/workloads/ray/job/api.ts';
import { until } from './cluster.ts';
import { StandInDashboard } from './stand-in-dashboard.ts';

/** Returns the status once it matches. */
export function untilJob(bed, name, expected) {
  return until(async () => {
    const { status } = await bed.get(rayJobs, name);
    expect(status).toMatchObject(expected);
    return status;
  });
}

export function untilHead(bed, cluster) {
  return until(async () => {
    const heads = await bed.list(pods, `ray.io/cluster=${cluster},ray.io/node-type=head`);
    return heads.find(({ status }) => status.phase === 'Running');
  });
}

/** Waits until a job on simulated pods is Running, and then answers for its head. */
export async function untilRunning(bed, name, ray = new StandInDashboard()) {
  const status = await untilJob(bed, name, { jobDeploymentStatus: 'Running' });
  await ray.listen(await untilHead(bed, status.rayClusterName));
  return { ...status, ray };
}

/** Ends the submitter's simulated pod, from which the real Job controller completes the Job. */
export async function finishSubmitter(bed, name) {
  const pod = await until(async () =>
    (await bed.list(pods, `job-name=${name}`)).find(({ status }) => status.phase === 'Running'),
  );
  await bed.patch(pods, pod.metadata.name, { status: { phase: 'Succeeded' } }, { subresource: 'status' });
}
