import type { Labels } from '../../api/objects.ts';
import type { Counter, Gauge } from '../../plan/controller.ts';
import type { MpiJob, Version } from './api.ts';
import { launcherName } from './names.ts';
import { versionOf } from './observe.ts';
import { hasCondition } from './status.ts';

const CONDITIONS = {
  created: 'Created',
  successful: 'Succeeded',
  failed: 'Failed',
  restarted: 'Restarting',
} as const;

type Change = keyof typeof CONDITIONS | 'deleted';

/** A job that arrives with a condition, as each does when its CRD turns up, has not changed. */
function hasChanged(change: Change, before: MpiJob | undefined, after: MpiJob | undefined): boolean {
  if (change === 'deleted') return after === undefined;
  const type = CONDITIONS[change];
  return before !== undefined && !hasCondition(before.status, type) && hasCondition(after?.status, type);
}

function counter(version: Version, change: Change): Counter<MpiJob> {
  const isV1 = version === 'v1';
  return {
    name: `${isV1 ? 'training' : 'mpi'}_operator_jobs_${change}_total`,
    help: `MPIJobs of ${version}: how many were ${change}.`,
    labelNames: isV1 ? ['job_namespace', 'framework'] : [],
    count(before, after): Labels | undefined {
      const job = after ?? before;
      if (!job || versionOf(job) !== version || !hasChanged(change, before, after)) return undefined;
      return isV1 ? { job_namespace: job.metadata.namespace ?? '', framework: 'mpi' } : {};
    },
  };
}

export const mpiCounters: Counter<MpiJob>[] = [
  ...(['created', 'deleted', 'successful', 'failed', 'restarted'] as const).map((it) => counter('v1', it)),
  ...(['created', 'successful', 'failed'] as const).map((it) => counter('v2beta1', it)),
];

export const mpiGauges: Gauge<MpiJob>[] = [
  {
    name: 'mpi_operator_job_info',
    help: '1 for the launcher of each v2beta1 MPIJob.',
    labelNames: ['launcher', 'namespace'],
    samples(job) {
      if (versionOf(job) !== 'v2beta1' || !hasCondition(job.status, 'Created')) return [];
      const labels = { launcher: launcherName(job.metadata), namespace: job.metadata.namespace ?? '' };
      return [{ labels, value: 1 }];
    },
  },
];
