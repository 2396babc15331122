import { type Job, jobs, pods, services } from '../../../api/core-kinds.ts';
import type { Kind } from '../../../api/kind.ts';
import {
  annotationOf,
  hasLabels,
  isOwnedBy,
  isOwnerless,
  type KubeObject,
  labelOf,
  oldestFirst,
  type Pod,
} from '../../../api/objects.ts';
import type { GangScheduler } from '../../../common/gang/scheduler.ts';
import { isRestoredWithoutJob, jobResult } from '../../../common/jobs.ts';
import { whyAnyStuck } from '../../../common/pods/diagnosis.ts';
import { containerStatusOf, isFinished, isRunning, latestExit } from '../../../common/pods/state.ts';
import { type Recovery, recoveryOf } from '../../../common/recovery/attempts.ts';
import type { Silence } from '../../../common/recovery/hang.ts';
import { historyOf } from '../../../common/recovery/history.ts';
import type { RecoverySettings } from '../../../common/recovery/settings.ts';
import type { Takeover } from '../../../common/takeover.ts';
import { parseTimestamp } from '../../../lib/time.ts';
import { adopt, type Patch } from '../../../plan/actions.ts';
import { type Cause, stuck } from '../../../plan/cause.ts';
import type { Plan } from '../../../plan/controller.ts';
import type { Endpoint } from '../../../plan/probe.ts';
import type { Seen } from '../../../plan/seen.ts';
import { type RayCluster, rayClusters } from '../cluster/api/index.ts';
import { dashboardEndpoint, findHeadPod } from '../cluster/observe.ts';
import { causeOfCluster } from '../cluster/status.ts';
import { headServiceNameOf, ORIGIN_NAME_LABEL, originLabels } from '../names.ts';
import type { RaySettings } from '../settings.ts';
import {
  canRestart,
  modeNamed,
  type RayJob,
  type RayJobSpec,
  type RayJobStatus,
  selectedCluster,
  type SubmissionMode,
  submitterRetries,
} from './api.ts';
import { NOT_AUTHENTICATED } from './build/submitter-script.ts';
import { ATTEMPT, MODE_LABEL, namePrefix, STOPPING, SUBMITTER_CONTAINER } from './names.ts';
import { jobTakeover } from './takeover.ts';
import type { Desired } from './validate.ts';

export interface RayJobSettings extends RaySettings {
  scheduler: GangScheduler;
  /** Milliseconds that a submitter may outlive its Ray job. */
  submitterGrace: number;
  /** Milliseconds for which Ray may fail to answer, or refuse a submission. */
  statusCheckTimeout: number;
  /** `shutdownAfterJobFinishes` deletes the RayJob itself. */
  deletesJobOnShutdown: boolean;
  /** For jobs whose annotation does not say. */
  expandsInSubmitter: boolean;
  recovery: RecoverySettings;
}

/** The submitter: a Job in K8sJobMode, and a container in the head pod in SidecarMode. */
interface Submitter {
  job?: Job;
  /** The Job's pods. */
  pods?: readonly Pod[];
  /** The Job has had a pod, or has ended. */
  started?: boolean;
  active: boolean;
  /** Its program has ended well, which the Job shows only seconds later. */
  hasExited?: boolean;
  endedAt?: number;
  /** Why it failed, if it did. */
  failure?: string;
  stuck?: Cause;
}

/** Of the present attempt. */
interface Children {
  /** The job's own, or the one that it selects. */
  cluster: RayCluster | undefined;
  ownsCluster: boolean;
  head: Pod | undefined;
  submitter: Submitter | undefined;
}

/** Times in milliseconds. Losing any of them only lengthens a wait. */
export interface Notes {
  silentSince?: number;
  endedAt?: number;
  stopAskedAt?: number;
  silence?: Silence;
}

export type JobPlan = Plan<RayJob, Notes>;

export interface Observed extends Children {
  job: RayJob;
  spec: RayJobSpec;
  /** With the cluster's latest status copied in, while the attempt is under way. */
  status: RayJobStatus;
  /** An edit does not change it once the attempt has its own cluster. */
  mode: SubmissionMode | undefined;
  /** Why the cluster is stuck, if it is. */
  clusterCause: Cause | undefined;
  /** Where the operator reaches Ray, while the head is running. */
  dashboard: Endpoint | undefined;
  takeover: Takeover | undefined;
  /** See `STOPPING`. */
  isStopping: boolean;
  recovery: Recovery;
  settings: RayJobSettings;
  seen: Seen;
  notes: Notes;
}

export type Validated = Observed & Desired;

const UNDER_WAY = new Set<string | undefined>(['Initializing', 'Waiting', 'Running']);
/** In these phases a missing child fails the attempt or starts the next, so the API server must confirm the cache. */
const ACTS_ON_ABSENCE = new Set<string | undefined>(['Waiting', 'Running', 'Suspending', 'Retrying']);

function findCluster({ metadata, spec = {}, status = {} }: RayJob, seen: Seen): RayCluster | undefined {
  const { rayClusterName: name, jobDeploymentStatus: phase, rayClusterStatus } = status;
  if (!name) return undefined;
  const isStarting = phase === 'Initializing';
  const confirms = ACTS_ON_ABSENCE.has(phase) || (isStarting && rayClusterStatus?.head);
  const cluster = confirms ? seen.lookUp(rayClusters, name) : seen.get(rayClusters, name);
  const isMeant = !isStarting || selectedCluster(spec) === name || (cluster && isOwnedBy(cluster, metadata));
  return isMeant ? cluster : undefined;
}

const TOKEN_REFUSED = stuck(
  'TokenRefused',
  "Ray refused the submitter's token; its RAY_AUTH_MODE and RAY_AUTH_TOKEN must match the head's",
  { next: 'Correct or remove those variables in spec.submitterPodTemplate.' },
);

const hasExitedWell = (pod: Pod) =>
  pod.spec.containers.every(({ name }) => containerStatusOf(pod, name)?.state?.terminated?.exitCode === 0);

function findSubmitterJob({ metadata }: RayJob, seen: Seen, confirms: boolean): Submitter | undefined {
  const job = confirms ? seen.lookUp(jobs, metadata.name) : seen.get(jobs, metadata.name);
  if (!job || !isOwnedBy(job, metadata)) return undefined;
  const result = jobResult(job);
  const own = seen.list(pods, { owner: job.metadata.uid });
  const { active, failed, succeeded } = job.status ?? {};
  const started = Boolean(result || own.length || active || failed || succeeded);
  const found = { job, pods: own, started, active: !result, endedAt: parseTimestamp(result?.endedAt) };
  if (result?.succeeded) return found;
  const exits = own.flatMap((pod) => pod.status?.containerStatuses ?? []).map(latestExit);
  const cause = exits.some((exit) => exit?.exitCode === NOT_AUTHENTICATED) ? TOKEN_REFUSED : whyAnyStuck(own);
  if (!result) return { ...found, stuck: cause, hasExited: own.some(hasExitedWell) };
  const details = [result.message || result.reason, cause?.message].filter(Boolean).join('; ');
  return { ...found, failure: `the submitter Job failed: ${details}` };
}

/** The exit that ends the sidecar. One that the kubelet restarts has failed only once it has used up its retries. */
function finalExit(head: Pod, retries: number) {
  const status = containerStatusOf(head, SUBMITTER_CONTAINER);
  const exit = status?.state?.terminated;
  const restarts = head.spec.containers.some(
    ({ name, restartPolicy }) => name === SUBMITTER_CONTAINER && restartPolicy,
  );
  if (!status || !restarts || exit?.exitCode === 0 || isFinished(head)) return exit;
  const failures = status.restartCount + Number(!status.state?.running);
  return failures > retries ? latestExit(status) : undefined;
}

function sidecarOf(head: Pod, spec: RayJobSpec): Submitter {
  const exit = finalExit(head, submitterRetries(spec));
  const found = { active: !exit, endedAt: parseTimestamp(exit?.finishedAt) };
  if (!exit?.exitCode) return found;
  const exited = `container ${SUBMITTER_CONTAINER} of pod ${head.metadata.name} exited with code ${exit.exitCode}`;
  return { ...found, failure: exit.exitCode === NOT_AUTHENTICATED ? TOKEN_REFUSED.message : exited };
}

export function observe(job: RayJob, seen: Seen, settings: RayJobSettings, notes: Notes = {}): Observed {
  const { spec = {}, status = {} } = job;
  const phase = status.jobDeploymentStatus;
  const cluster = findCluster(job, seen);
  const ownsCluster = cluster !== undefined && isOwnedBy(cluster, job.metadata);
  const head = cluster && findHeadPod(cluster, seen);
  const mode = modeNamed((ownsCluster && labelOf(cluster, MODE_LABEL)) || spec.submissionMode);
  const confirms = mode === 'K8sJobMode' && ACTS_ON_ABSENCE.has(phase);
  const submitter =
    mode === 'SidecarMode' ? head && sidecarOf(head, spec) : findSubmitterJob(job, seen, confirms);
  const children: Children = { cluster, ownsCluster, head, submitter };
  const recovery = recoveryOf(job, historyOf(job, ownsCluster ? cluster : undefined), settings.recovery);
  const rayClusterStatus = UNDER_WAY.has(phase) && cluster?.status;
  return {
    ...children,
    job,
    spec,
    status: rayClusterStatus ? { ...status, rayClusterStatus } : status,
    mode,
    clusterCause: cluster && causeOfCluster(cluster, 'RayClusterStuck'),
    dashboard: cluster && head && isRunning(head) ? dashboardEndpoint(cluster, head) : undefined,
    takeover: jobTakeover(job),
    isStopping: annotationOf(job, STOPPING) !== undefined,
    recovery: canRestart(spec) ? recovery : { ...recovery, hasBudgetLeft: false, budget: 0 },
    settings,
    seen,
    notes,
  };
}

/** The one cluster that may be adopted. If no name is recorded, a generated name tells it from a user's copy. */
function orphanedCluster(job: RayJob, seen: Seen) {
  const { metadata, spec = {}, status } = job;
  if (selectedCluster(spec) !== undefined) return undefined;
  const name = status?.startTime ? (status.rayClusterName ?? '') : ATTEMPT.read(job)?.rayClusterName;
  if (name !== undefined) return name ? seen.get(rayClusters, name) : undefined;
  if (seen.list(rayClusters, { owner: metadata.uid }).length > 0) return undefined;
  const generated = new RegExp(`^${namePrefix(job)}(raycluster-)?[a-z0-9]{5}$`);
  return seen
    .list(rayClusters, { label: ORIGIN_NAME_LABEL, value: metadata.name })
    .filter((cluster) => isOwnerless(cluster) && generated.test(cluster.metadata.name))
    .toSorted(oldestFirst)[0];
}

/** What a job finds of its own after a restore from a backup, or after `kubectl delete --cascade=orphan`. */
export function orphans(job: RayJob, seen: Seen): Patch[] {
  const { name } = job.metadata;
  const adoptOwn = (kind: Kind, ...found: (KubeObject | undefined)[]) =>
    adopt(
      kind,
      found.filter((child) => child && hasLabels(child, originLabels(job))),
      job,
    );
  const submitter = seen.get(jobs, name);
  const submitterPods = seen.list(pods, { label: 'job-name', value: name });
  return [
    ...adoptOwn(rayClusters, orphanedCluster(job, seen)),
    ...adoptOwn(jobs, submitter),
    ...adoptOwn(pods, ...submitterPods.filter((pod) => isRestoredWithoutJob(pod, submitter))),
    ...adoptOwn(services, seen.get(services, headServiceNameOf(name))),
  ];
}
