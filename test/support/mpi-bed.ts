// Following MPIJobs on real pods.
import { expect } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { mpiJobs } from '../../src/workloads/mpi/api.ts';
import { until } from './cluster.ts';
import { statesOf } from './mpi.ts';

export const launchersOf = async (bed, name) =>
  (await bed.list(pods, `training.kubeflow.org/job-name=${name}`)).filter(({ metadata }) =>
    metadata.name.startsWith(`${name}-launcher`),
  );

/** The lines that the one launcher printed, once the job has succeeded. */
export async function outputOf(bed, name) {
  await until(async () =>
    statesOf(await bed.get(mpiJobs, name)).some((state) => /^(Succeeded|Failed)$/.test(state)),
  );
  expect(statesOf(await bed.get(mpiJobs, name)).at(-1)).toBe('Succeeded');
  const launchers = await launchersOf(bed, name);
  expect(launchers).toHaveLength(1);
  expect(launchers[0].status.containerStatuses[0].restartCount).toBe(0);
  return (await bed.podLog(launchers[0].metadata.name, 'launcher')).split('\n');
}
