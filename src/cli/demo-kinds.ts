// What `muster demo` knows about each kind of job: how it is doing, and where its output is.
import { type Condition, findCondition, STALLED } from '../api/conditions.ts';
import { services } from '../api/core-kinds.ts';
import type { Kind } from '../api/kind.ts';
import { labelOf, type Pod, type Resource } from '../api/objects.ts';
import { type Client, pathOf } from '../kube/client.ts';
import type { Summary } from '../plan/controller.ts';
import type { MpiJob } from '../workloads/mpi/api.ts';
import { summarize as summarizeMpiJob } from '../workloads/mpi/status.ts';
import type { RayJob } from '../workloads/ray/job/api.ts';
import { summarize as summarizeRayJob } from '../workloads/ray/job/status.ts';

export type Job = Resource<
  { submissionMode?: string; shutdownAfterJobFinishes?: boolean; ttlSecondsAfterFinished?: number },
  {
    conditions?: Condition[];
    jobStatus?: string;
    jobId?: string;
    dashboardURL?: string;
  }
>;

export interface Standing extends Pick<Summary, 'state' | 'outcome'> {
  detail?: string;
  /** What holds the job up, if waiting alone may never cure it. */
  obstacle?: string;
}

export interface JobKind {
  group: string;
  kind: string;
  /** The kinds whose CRDs it takes to run one. */
  needs: readonly string[];
  standing(job: Job): Standing;
  /** The container, if any, in which this pod logs the job's output. */
  outputIn(pod: Pod, job: Job): string | undefined;
  /** The lines of that log that are not the job's own. */
  remarks?: RegExp;
  /** All the output so far, of a job that logs it in no pod. */
  fetchOutput?(client: Client, job: Job): Promise<string | undefined>;
  /** Keeps the job from removing its output before that can be read. */
  keepOutput?(spec: Job['spec']): void;
}

/** One job on one cluster. */
export interface Visit {
  client: Client;
  resource: Kind<Job>;
  address: { namespace: string; name: string };
  kind: JobKind;
  signal: AbortSignal;
  /** For progress; the job's output goes to stdout. */
  say: (line: string) => void;
}

function standingOf({ state, outcome, cause }: Summary): Standing {
  return { state, outcome, detail: cause && (outcome ? `${cause.reason}: ${cause.message}` : cause.message) };
}

const RAY_SUBMITTER = 'ray-job-submitter';
const WITHOUT_SUBMITTER = ['HTTPMode', 'InteractiveMode'];
const SECONDS_TO_READ = 60;

const rayJob: JobKind = {
  group: 'ray.io',
  kind: 'RayJob',
  needs: ['RayJob', 'RayCluster'],
  standing(job) {
    const standing = standingOf(summarizeRayJob(job as RayJob));
    return standing.state === 'ValidationFailed' ? { ...standing, outcome: 'failed' } : standing;
  },
  outputIn(pod, job) {
    if (labelOf(pod, 'job-name') === job.metadata.name) return pod.spec.containers[0]?.name;
    return pod.spec.containers.find(({ name }) => name === RAY_SUBMITTER)?.name;
  },
  remarks:
    /^(Job '.*' (submitted successfully|succeeded|failed|stopped)$|Waiting for Ray|[\d-]+ [\d:,]+\s+[A-Z]+ (cli|job_manager)\.py:\d+ -- |Running entrypoint for job )/,
  async fetchOutput(client, { metadata, spec, status }) {
    if (!WITHOUT_SUBMITTER.includes(spec.submissionMode ?? '') || !status?.jobStatus) return undefined;
    const [host = '', port] = (status.dashboardURL ?? '').split(':');
    const name = `${host.split('.')[0]}:${port}`;
    const proxy = pathOf(services, { namespace: metadata.namespace, name }, 'proxy');
    const path = `${proxy}/api/jobs/${encodeURIComponent(status.jobId ?? '')}/logs`;
    return (await client.json<{ logs: string }>({ path, once: true })).logs;
  },
  keepOutput(spec) {
    if (!WITHOUT_SUBMITTER.includes(spec.submissionMode ?? '') || !spec.shutdownAfterJobFinishes) return;
    spec.ttlSecondsAfterFinished ||= SECONDS_TO_READ;
  },
};

const INVALID_MPI_JOB = ['ValidationError', 'MPIJobFailedValidation'];

const mpiJob: JobKind = {
  group: 'kubeflow.org',
  kind: 'MPIJob',
  needs: ['MPIJob'],
  standing(job) {
    const standing = standingOf(summarizeMpiJob(job as MpiJob));
    const stalled = findCondition(job.status?.conditions, STALLED);
    if (standing.outcome || !stalled) return standing;
    return INVALID_MPI_JOB.includes(stalled.reason)
      ? { ...standing, detail: stalled.message, outcome: 'failed' }
      : { ...standing, obstacle: stalled.message };
  },
  outputIn(pod, job) {
    const label = (key: string) => labelOf(pod, `training.kubeflow.org/${key}`);
    const isLauncher = label('job-role') === 'launcher' || label('replica-type') === 'launcher';
    return isLauncher && label('job-name') === job.metadata.name ? pod.spec.containers[0]?.name : undefined;
  },
};

export const JOB_KINDS: readonly JobKind[] = [rayJob, mpiJob];
