// What `muster demo` knows about each kind of job: which CRDs it needs, and where its output is.
import { services } from '../../api/core-kinds.ts';
import type { Kind } from '../../api/kind.ts';
import { labelOf, type Pod, type Resource } from '../../api/objects.ts';
import { type Client, pathOf } from '../../kube/client.ts';
import { ownLineFilter } from '../../manage/logs/submitter-lines.ts';

export type Job = Resource<
  { submissionMode?: string; shutdownAfterJobFinishes?: boolean; ttlSecondsAfterFinished?: number },
  { jobStatus?: string; jobId?: string; dashboardURL?: string }
>;

export interface JobKind {
  group: string;
  kind: string;
  /** The kinds whose CRDs it takes to run one. */
  needs: readonly string[];
  /** The container, if any, in which this pod logs the job's output. */
  outputIn(pod: Pod, job: Job): string | undefined;
  /** A line of that log that is not the job's own goes to stderr. */
  ownLineFilter?(job: Job): (text: string) => boolean;
  /** All the output so far, of a job that logs it in no pod. */
  fetchOutput?(client: Client, job: Job): Promise<string | undefined>;
  /** Keeps the job from removing its output before that can be read. */
  keepOutput?(spec: Job['spec']): void;
}

/** One job on one cluster. */
export interface SubmittedJob {
  client: Client;
  resource: Kind<Job>;
  address: { namespace: string; name: string };
  kind: JobKind;
  signal: AbortSignal;
  /** For progress; the job's output goes to stdout. */
  say: (line: string) => void;
}

const RAY_SUBMITTER = 'ray-job-submitter';
const WITHOUT_SUBMITTER = ['HTTPMode', 'InteractiveMode'];
const SECONDS_TO_READ = 60;

const rayJob: JobKind = {
  group: 'ray.io',
  kind: 'RayJob',
  needs: ['RayJob', 'RayCluster'],
  outputIn(pod, job) {
    if (labelOf(pod, 'job-name') === job.metadata.name) return pod.spec.containers[0]?.name;
    return pod.spec.containers.find(({ name }) => name === RAY_SUBMITTER)?.name;
  },
  ownLineFilter,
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

const mpiJob: JobKind = {
  group: 'kubeflow.org',
  kind: 'MPIJob',
  needs: ['MPIJob'],
  outputIn(pod, job) {
    const label = (key: string) => labelOf(pod, `training.kubeflow.org/${key}`);
    const isLauncher = label('job-role') === 'launcher' || label('replica-type') === 'launcher';
    return isLauncher && label('job-name') === job.metadata.name ? pod.spec.containers[0]?.name : undefined;
  },
};

export const JOB_KINDS: readonly JobKind[] = [rayJob, mpiJob];
