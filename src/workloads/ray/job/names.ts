// A RayJob's names, labels and annotations. Its own state is in annotations, since upstream's CRDs prune the status.
import * as z from 'zod';
import type { Labels, Metadata } from '../../../api/objects.ts';
import { annotationsForChild, jsonAnnotation } from '../../../common/annotations.ts';
import { HISTORY } from '../../../common/recovery/history.ts';
import { JOB_SETTINGS } from '../../../common/recovery/settings.ts';
import { TAKEN_OVER_AT } from '../../../common/takeover.ts';
import { NO_HEAD_RESTART_ANNOTATION, originLabels } from '../names.ts';
import { modeNamed, type RayJob, type RayJobSpec, type RayJobStatus } from './api.ts';

export const FINALIZER = 'ray.io/rayjob-finalizer';
export const MODE_LABEL = 'ray.io/job-submission-mode';
export const SUBMITTER_CONTAINER = 'ray-job-submitter';
export const JOB_ID_ENV = 'RAY_JOB_SUBMISSION_ID';
/** Leaves room for the cluster's suffix and for the names made from that. */
export const MAX_NAME_LENGTH = 47;

/** Set by users: "true" has the submitter's shell read the entrypoint and the JSON arguments. */
export const EXPAND = 'muster.dev/expand-in-submitter';
/** Present while a job that the operator ended may have left its Ray job or its submitter running. */
export const STOPPING = 'muster.dev/stopping';
/** The reasons of the warnings that a finished job has had, so that a restart does not repeat them. */
export const WARNED = 'muster.dev/warned';
/** How long the latest retried attempts took, as `<retry count>=<seconds>,…`. */
export const RETRIED = 'muster.dev/retried-attempts';
/** `<cluster>/<pod UID>` of a head whose sidecar may have begun the job before the workers were ready. */
export const EARLY_HEAD = 'muster.dev/early-head';
/** Why the head ended, from when that is seen until Ray reports the job from another head. */
export const HEAD_LOSS = 'muster.dev/head-loss';
/** Present once Ray has reported the job after the submitter ended, which shows that the job does not need it. */
export const OUTLIVED = 'muster.dev/outlived-submitter';
/** The attempt's names and the count of failures. Its cluster has it too, for a job that is applied anew. */
export const ATTEMPT = jsonAnnotation(
  'muster.dev/attempt',
  z.object({ rayClusterName: z.string(), jobId: z.string(), failed: z.int().min(0) }).partial(),
);

/** Removed when an attempt begins. */
export const PER_ATTEMPT = [EARLY_HEAD, HEAD_LOSS, OUTLIVED];
export const STATE_ANNOTATIONS = [
  ...PER_ATTEMPT,
  STOPPING,
  WARNED,
  RETRIED,
  ATTEMPT.key,
  HISTORY.key,
  TAKEN_OVER_AT,
];

/** An attempt that is being removed leaves only the count. */
export function attemptAnnotation(status: RayJobStatus): Labels {
  const { jobDeploymentStatus: phase, rayClusterName, jobId, failed = 0 } = status;
  const isOver = phase === 'Retrying' || phase === 'Suspending';
  return ATTEMPT.write(isOver ? { failed } : { rayClusterName, jobId, failed });
}

export type Named = Metadata & { name: string };

/** Of generated names. An older KubeRay accepted job names that a cluster's name cannot begin with. */
export function namePrefix({ metadata }: RayJob): string {
  return `${metadata.name.slice(0, MAX_NAME_LENGTH).replaceAll('.', '-').replace(/^\d/, 'r')}-`;
}

export function clusterMetadata(job: Named, spec: RayJobSpec, name: string): Named {
  const mode = modeNamed(spec.submissionMode);
  const origin = originLabels({ kind: 'RayJob', metadata: job });
  return {
    name,
    namespace: job.namespace,
    labels: { ...job.labels, ...origin, ...(mode && { [MODE_LABEL]: mode }) },
    annotations: {
      ...annotationsForChild(job, [...STATE_ANNOTATIONS, ...JOB_SETTINGS]),
      // A new head would bring a new sidecar, which would run the job again.
      ...(mode === 'SidecarMode' && { [NO_HEAD_RESTART_ANNOTATION]: 'true' }),
    },
  };
}
