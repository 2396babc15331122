import * as z from 'zod';
import { defineResource } from '../../../api/crd.ts';
import { kindOf } from '../../../api/kind.ts';
import type { Resource } from '../../../api/objects.ts';
import { int32, optional, podTemplate, rules } from '../../../api/schema.ts';
import { rayClusterSpec, rayClusterStatus } from '../cluster/api/index.ts';
import { managedBy } from '../fields.ts';
import { CLUSTER_LABEL } from '../names.ts';

export const SUBMISSION_MODES = ['K8sJobMode', 'HTTPMode', 'InteractiveMode', 'SidecarMode'] as const;
/** From the least destructive to the most. */
export const DELETION_POLICIES = ['DeleteNone', 'DeleteWorkers', 'DeleteCluster', 'DeleteSelf'] as const;

export type SubmissionMode = (typeof SUBMISSION_MODES)[number];
export type DeletionPolicy = (typeof DELETION_POLICIES)[number];

const policy = z
  .enum(DELETION_POLICIES)
  .describe("What to delete: nothing, the cluster's workers, the cluster, or the RayJob with all it owns.");

const deletionCondition = z
  .object({
    jobStatus: z.enum(['SUCCEEDED', 'FAILED']).optional().describe("Matches Ray's verdict on the job."),
    jobDeploymentStatus: z
      .enum(['Failed'])
      .optional()
      .describe('Matches any failure, including a deadline or a failed submission.'),
    ttlSeconds: int32().min(0).default(0).describe('Seconds to wait after status.endTime.'),
  })
  .meta(
    rules({
      rule: 'has(self.jobStatus) != has(self.jobDeploymentStatus)',
      message: 'set exactly one of jobStatus and jobDeploymentStatus',
    }),
  );

const olderForm = z.object({ policy: policy.optional() }).optional();

const deletionStrategy = z
  .object({
    deletionRules: z
      .array(z.object({ policy, condition: deletionCondition.describe('When the rule applies.') }))
      .min(1)
      .optional()
      .describe('Staged clean-up. Of the rules that match and are due, the most destructive runs.'),
    onSuccess: olderForm.describe('Older form: runs ttlSecondsAfterFinished after Ray reports SUCCEEDED.'),
    onFailure: olderForm.describe('Older form: runs ttlSecondsAfterFinished after Ray reports FAILED.'),
  })
  .meta(
    rules({
      rule: 'has(self.deletionRules) ? !has(self.onSuccess) && !has(self.onFailure) : has(self.onSuccess) && has(self.onFailure)',
      message: 'set either deletionRules, or both onSuccess and onFailure',
    }),
  );

export const rayJobSpec = z.object({
  entrypoint: optional.string('The shell command that Ray runs on the cluster.'),
  runtimeEnvYAML: optional.string("The job's Ray runtime environment, as a YAML mapping."),
  metadata: optional.stringMap('Stored with the job in Ray.'),
  jobId: optional.string(
    "Ray's submission ID, generated for each attempt if unset. In InteractiveMode, the job to follow.",
  ),
  entrypointNumCpus: z.number().optional().describe('CPUs that Ray reserves for the entrypoint.'),
  entrypointNumGpus: z.number().optional().describe('GPUs that Ray reserves for the entrypoint.'),
  entrypointResources: optional.string(
    'Custom resources that Ray reserves for the entrypoint, as a JSON object.',
  ),
  rayClusterSpec: rayClusterSpec
    .optional()
    .describe('The cluster to create for each attempt. Edits do not reach a cluster that exists.'),
  clusterSelector: optional.stringMap(
    'Key ray.io/cluster names an existing cluster to run on, which is never changed or deleted.',
  ),
  submissionMode: z
    .string()
    .default('K8sJobMode')
    .describe(
      'Who submits the job: a Kubernetes Job (K8sJobMode), the operator (HTTPMode), you (InteractiveMode), or a container in the head pod (SidecarMode).',
    ),
  submitterPodTemplate: podTemplate()
    .optional()
    .describe('Replaces the whole default submitter pod in K8sJobMode.'),
  submitterConfig: z
    .object({ backoffLimit: optional.int32('Retries of the submitter pod; 2 if unset.') })
    .optional()
    .describe("Settings of the submitter's Job in K8sJobMode."),
  backoffLimit: int32().default(0).describe('Further attempts after a failure, each on a new cluster.'),
  activeDeadlineSeconds: optional.int32(
    "Fails the job for good once an attempt has lasted this long, its cluster's start included.",
  ),
  preRunningDeadlineSeconds: int32()
    .min(1)
    .optional()
    .describe('Fails an attempt that has not reached Running in this time.'),
  suspend: optional.boolean('Deletes the cluster and the submitter. Clearing it starts a new attempt.'),
  shutdownAfterJobFinishes: optional.boolean('Deletes the cluster once the job has ended.'),
  ttlSecondsAfterFinished: int32()
    .default(0)
    .describe('Seconds between the end of the job and that deletion.'),
  deletionStrategy: deletionStrategy.optional().describe('What to delete after the job, by its outcome.'),
  managedBy: managedBy(),
});

const rayJobStatus = z.object({
  jobDeploymentStatus: optional.string(
    'The phase: Initializing, Waiting, Running, Suspending, Suspended, Retrying, Complete, Failed or ValidationFailed.',
  ),
  jobStatus: optional.string("The job's state in Ray, such as RUNNING or SUCCEEDED."),
  reason: optional.string('Why the attempt failed, in one word.'),
  message: optional.string("Ray's message, why the attempt failed, or what the job waits for."),
  conditions: optional.conditions('Holds Stalled while the job is stuck.'),
  jobId: optional.string("Ray's submission ID for this attempt."),
  rayClusterName: optional.string("This attempt's RayCluster."),
  rayClusterStatus: rayClusterStatus.optional().describe("A copy of that cluster's status."),
  dashboardURL: optional.string("Host and port of the cluster's dashboard."),
  startTime: optional.dateTime('When this attempt began.'),
  endTime: optional.dateTime('When the job became Complete or Failed.'),
  rayJobInfo: z
    .object({
      startTime: optional.dateTime('When Ray received the job.'),
      endTime: optional.dateTime('When it ended in Ray.'),
    })
    .optional()
    .describe("Ray's own times."),
  succeeded: int32().default(0).optional().describe('Attempts that succeeded.'),
  failed: int32().default(0).optional().describe('Attempts that failed.'),
  jobStatusCheckFailureStartTime: optional.dateTime('Since when Ray has not answered.'),
  observedGeneration: optional.int64('The generation of the spec that this status describes.'),
});

export type RayJobSpec = z.input<typeof rayJobSpec>;
export type RayJobStatus = z.input<typeof rayJobStatus>;
export type RayJob = Resource<RayJobSpec | undefined, RayJobStatus>;

export const rayJobs = kindOf<RayJob>('ray.io/v1', 'RayJob');

export const rayJobDefinition = defineResource(rayJobs, {
  description: 'Runs one Ray job, on a cluster made for it or on an existing one.',
  categories: ['all'],
  deprecated: { name: 'v1alpha1' },
  spec: rayJobSpec,
  status: rayJobStatus,
  columns: [
    ['job status', 'string', '.status.jobStatus'],
    ['deployment status', 'string', '.status.jobDeploymentStatus'],
    ['ray cluster name', 'string', '.status.rayClusterName'],
    ['start time', 'string', '.status.startTime'],
    ['end time', 'string', '.status.endTime'],
    ['age', 'date', '.metadata.creationTimestamp'],
  ],
});

/** Undefined for a name that is not a mode. KubeRay 1.2 called InteractiveMode UserMode. */
export function modeNamed(name: string | undefined): SubmissionMode | undefined {
  const wanted = name === 'UserMode' ? 'InteractiveMode' : name || 'K8sJobMode';
  return SUBMISSION_MODES.find((mode) => mode === wanted);
}

/** Undefined for a job with a cluster of its own, and empty for a selector that names none. */
export function selectedCluster({ clusterSelector = {} }: RayJobSpec): string | undefined {
  return Object.keys(clusterSelector).length > 0 ? (clusterSelector[CLUSTER_LABEL] ?? '') : undefined;
}

/** How often a submitter that fails is run again: a Job's pod, or a sidecar that restarts. */
export function submitterRetries({ submitterConfig }: RayJobSpec): number {
  return submitterConfig?.backoffLimit ?? 2;
}

/** Only a job with a cluster of its own, which Muster submits, can be run again. */
export function canRestart(spec: RayJobSpec): boolean {
  return selectedCluster(spec) === undefined && modeNamed(spec.submissionMode) !== 'InteractiveMode';
}
