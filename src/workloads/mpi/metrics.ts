import type { Labels } from '../../api/objects.ts';
import type { Counter, Gauge } from '../../plan/controller.ts';
import type { MpiJob, Version } from './api.ts';
import { launcherName } from './names.ts';
import { versionOf } from './observe.ts';
import { type ConditionType, hasCondition } from './status.ts';

type Change = (before: MpiJob | undefined, after: MpiJob | undefined) => boolean;

/** Not for a job that arrives with the condition, as each does when its CRD turns up. */
const became =
  (type: ConditionType): Change =>
  (before, after) =>
    before !== undefined && !hasCondition(before.status, type) && hasCondition(after?.status, type);

const CHANGES = {
  created: became('Created'),
  successful: became('Succeeded'),
  failed: became('Failed'),
  restarted: became('Restarting'),
  deleted: (_, after) => after === undefined,
} satisfies Record<string, Change>;

function counter(version: Version, what: keyof typeof CHANGES): Counter<MpiJob> {
  const isV1 = version === 'v1';
  return {
    name: `${isV1 ? 'training' : 'mpi'}_operator_jobs_${what}_total`,
    help: `MPIJobs of ${version}: how many were ${what}.`,
    labelNames: isV1 ? ['job_namespace', 'framework'] : [],
    count(before, after): Labels | undefined {
      const job = after ?? before;
      if (!job || versionOf(job) !== version || !CHANGES[what](before, after)) return undefined;
      return isV1 ? { job_namespace: job.metadata.namespace ?? '', framework: 'mpi' } : {};
    },
  };
}

export const mpiCounters: Counter<MpiJob>[] = [
  ...(['created', 'deleted', 'successful', 'failed', 'restarted'] as const).map((what) =>
    counter('v1', what),
  ),
  ...(['created', 'successful', 'failed'] as const).map((what) => counter('v2beta1', what)),
];

export const mpiGauges: Gauge<MpiJob>[] = [
  {
    name: 'mpi_operator_job_info',
    help: '1 for the launcher of each v2beta1 MPIJob.',
    labelNames: ['launcher', 'namespace'],
    samples(job) {
      const labels = { launcher: launcherName(job.metadata), namespace: job.metadata.namespace ?? '' };
      return versionOf(job) === 'v2beta1' && hasCondition(job.status, 'Created')
        ? [{ labels, value: 1 }]
        : [];
    },
  },
];
