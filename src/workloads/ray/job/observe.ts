// What one pass knows of a RayJob's present attempt. Every phase plans from this.
import { isOwnedBy, labelOf, type Pod, type Problem } from '../../../api/objects.ts';
import type { GangScheduler } from '../../../common/gang/scheduler.ts';
import type { Plan } from '../../../plan/controller.ts';
import type { Seen } from '../../../plan/seen.ts';
import { findHeadPod } from '../cluster/head.ts';
import { type RayCluster, rayClusters } from '../cluster/resource.ts';
import type { RaySettings } from '../settings.ts';
import type { RayJob, RayJobSpec, RayJobStatus, SubmissionMode } from './api.ts';
import { MODE_LABEL, modeNamed, selectedCluster } from './blueprint.ts';
import { findSubmitterJob, sidecarOf, type Submitter } from './submitter-state.ts';
import { jobProblems } from './validate.ts';

/** Times in milliseconds. Losing any of it only lengthens a wait. */
export interface Notes {
  silentSince?: number;
  endedAt?: number;
  stopAskedAt?: number;
}

export type JobPlan = Plan<RayJob, Notes>;

export interface Observed {
  job: RayJob;
  spec: RayJobSpec;
  status: RayJobStatus;
  /** What is wrong with the spec. A job that has started goes on as far as they allow. */
  problems: readonly Problem[];
  /** An edit does not change it once the attempt has its own cluster. */
  mode: SubmissionMode | undefined;
  cluster: RayCluster | undefined;
  ownsCluster: boolean;
  head: Pod | undefined;
  submitter: Submitter | undefined;
  settings: RayJobSettings;
  seen: Seen;
  notes: Notes;
}

/** An attempt with a cluster. */
export type Live = Observed & { cluster: RayCluster };

const UNDER_WAY = new Set<string | undefined>(['Initializing', 'Waiting', 'Running']);
/** Here a missing child fails the attempt or starts the next, so the server confirms what the cache says. */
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

export function observe(job: RayJob, seen: Seen, settings: RayJobSettings, notes: Notes = {}): Observed {
  const { spec = {}, status = {} } = job;
  const phase = status.jobDeploymentStatus;
  const cluster = findCluster(job, seen);
  const ownsCluster = cluster !== undefined && isOwnedBy(cluster, job.metadata);
  const head = cluster && findHeadPod(cluster, seen);
  const mode = modeNamed((ownsCluster && labelOf(cluster, MODE_LABEL)) || spec.submissionMode);
  const submitter =
    mode === 'SidecarMode'
      ? sidecarOf(head)
      : findSubmitterJob(job, seen, mode === 'K8sJobMode' && ACTS_ON_ABSENCE.has(phase));
  return {
    job,
    spec,
    status:
      cluster?.status && UNDER_WAY.has(phase) ? { ...status, rayClusterStatus: cluster.status } : status,
    problems: jobProblems(job, settings),
    mode,
    cluster,
    ownsCluster,
    head,
    submitter,
    settings,
    seen,
    notes,
  };
}

export function isValid({ problems }: Observed, ...fields: readonly (keyof RayJobSpec)[]): boolean {
  return !problems.some(({ field }) => fields.some((name) => field.split(/[.[]/)[1] === name));
}

export function canSubmit(attempt: Observed): boolean {
  return isValid(
    attempt,
    'entrypoint',
    'entrypointResources',
    'runtimeEnvYAML',
    'metadata',
    'submissionMode',
    'submitterConfig',
    'submitterPodTemplate',
  );
}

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
}
