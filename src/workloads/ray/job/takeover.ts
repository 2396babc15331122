// Jobs that KubeRay began. What it would have left alone, a change of operator leaves alone too, until the next edit.
import { annotatedTakeover, type Takeover } from '../../../common/takeover.ts';
import { type Cause, stuck } from '../../../plan/cause.ts';
import type { RayJob, RayJobStatus } from './api.ts';

/** KubeRay never sets `observedGeneration`, and Muster always does. */
export function jobTakeover(job: RayJob): Takeover | undefined {
  const { jobDeploymentStatus, observedGeneration } = job.status ?? {};
  return annotatedTakeover(job, Boolean(jobDeploymentStatus && !observedGeneration));
}

export function heldUntilEdited(why: string): Cause {
  const next = 'Edit any field of the spec.';
  return stuck('HeldSinceTakeover', `${why}; edit the spec to have Muster go on`, { next });
}

/** KubeRay also moves jobs that have started or ended to ValidationFailed. Undefined for one that never started. */
export function phaseBeforeRejection(status: RayJobStatus): string | undefined {
  const { endTime, jobStatus, rayClusterName, dashboardURL, jobId } = status;
  if (endTime) return jobStatus === 'SUCCEEDED' || jobStatus === 'STOPPED' ? 'Complete' : 'Failed';
  if (!rayClusterName) return undefined;
  if (!dashboardURL) return 'Initializing';
  return jobId ? 'Running' : 'Waiting';
}
