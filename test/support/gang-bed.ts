import { expect } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { isRunning } from '../../src/common/pods/state.ts';
import { until } from './cluster.ts';
import { GANG_SIZE, membersOf } from './gang-workloads.ts';
import { statesOf } from './mpi.ts';
import { finishSubmitter, untilJob, untilRunning } from './ray-job-bed.ts';

/** Returns the pods once all of them run and the workload says so. */
export function untilWhole(bed, workload, name) {
  return until(async () => {
    const members = await membersOf(bed, name);
    expect(members.filter((pod) => isRunning(pod) && !pod.metadata.deletionTimestamp)).toHaveLength(
      GANG_SIZE,
    );
    return workload.isReady(await bed.get(workload.kind, name)) && members;
  });
}

export function untilStopped(bed, workload, name) {
  return until(
    async () =>
      (await membersOf(bed, name)).length === 0 && !workload.isActive(await bed.get(workload.kind, name)),
  );
}

/** Lets a job succeed. A RayCluster never ends, so it is suspended. */
export async function finish(bed, { kind }, name) {
  if (kind.kind === 'RayCluster') return bed.patch(kind, name, { spec: { suspend: true } });
  if (kind.kind === 'RayJob') {
    const { ray, jobId } = await untilRunning(bed, name);
    ray.setJob(jobId, 'SUCCEEDED');
    await finishSubmitter(bed, name);
    return untilJob(bed, name, { jobDeploymentStatus: 'Complete' });
  }
  const launcher = (await membersOf(bed, name)).find(({ metadata }) => metadata.name.includes('-launcher'));
  await bed.patch(
    pods,
    launcher.metadata.name,
    { status: { phase: 'Succeeded' } },
    { subresource: 'status' },
  );
  return until(async () => statesOf(await bed.get(kind, name)).includes('Succeeded'));
}
