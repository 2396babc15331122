// Jobs that KubeRay began. What it would have left alone, a change of operator leaves alone too, until the next edit.
import { annotationOf } from '../../../api/objects.ts';
import { TAKEN_OVER_AT } from '../../../common/takeover.ts';
import type { RayJob } from './api.ts';

/** The generation at which Muster first saw the job. KubeRay never sets `observedGeneration`, and Muster always does. */
export function takenOverAt(job: RayJob): string | undefined {
  const { jobDeploymentStatus, observedGeneration } = job.status ?? {};
  const isFirstSight = jobDeploymentStatus && !observedGeneration;
  return annotationOf(job, TAKEN_OVER_AT) ?? (isFirstSight ? String(job.metadata.generation) : undefined);
}

export function isAsKubeRayLeftIt(job: RayJob): boolean {
  return takenOverAt(job) === String(job.metadata.generation);
}
