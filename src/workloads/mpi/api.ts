// One CRD serves both versions without conversion, so each has the other's fields too, or a write through it would
// prune them. They differ only in their defaults. Like upstream's, they refuse little: validate.ts says what is wrong.
import * as z from 'zod';
import type { Column, ResourceDefinition } from '../../api/crd.ts';
import { kindOf } from '../../api/kind.ts';
import type { Resource } from '../../api/objects.ts';
import { int32, optional, podTemplate, quantity, rules } from '../../api/schema.ts';

export const VERSIONS = ['v1', 'v2beta1'] as const;
export type Version = (typeof VERSIONS)[number];

export const SSH_DEFAULTS = {
  mpiImplementation: 'OpenMPI',
  sshAuthMountPath: '/root/.ssh',
  launcherCreationPolicy: 'AtStartup',
  runLauncherAsWorker: false,
} as const;

const replicaSpec = z.object({
  replicas: optional.int32('How many pods. The launcher has 1; workers default to 0.'),
  restartPolicy: optional.string(
    'Never or OnFailure; in v1 also Always, or ExitCode, which replaces a pod that exits with 128 to 255.',
  ),
  template: podTemplate().optional().describe('The pods. The first container is the one that runs MPI.'),
});

const schedulingPolicy = z.object({
  minAvailable: optional.int32('How many pods must be placed at once. Default: all of them.'),
  queue: optional.string("The gang scheduler's queue."),
  minResources: z
    .record(z.string(), quantity())
    .optional()
    .describe('Reserved in place of what the pods request.'),
  priorityClass: optional.string("The gang's PriorityClass."),
  scheduleTimeoutSeconds: optional.int32('How long part of the gang may hold nodes while it waits.'),
});

const runPolicy = z.object({
  cleanPodPolicy: optional.string('Which pods to delete at the end: None (default), Running or All.'),
  ttlSecondsAfterFinished: optional.int32(
    'This long after the end, v1 deletes the MPIJob and v2beta1 its launcher Job.',
  ),
  activeDeadlineSeconds: optional.int64('Fails the job once it has been active for this long.'),
  backoffLimit: optional.int32('Retries before the job fails. Default: no limit in v1, 6 in v2beta1.'),
  schedulingPolicy: schedulingPolicy.optional().describe('For the gang scheduler.'),
  suspend: z.boolean().default(false).describe('Deletes the pods, and makes none until it is false again.'),
  managedBy: optional.string('kueue.x-k8s.io/multikueue leaves the job to Kueue.'),
});

const slotsPerWorker = int32().describe('Ranks per worker. Default: 1.');

const sshFields = {
  mpiImplementation: z.enum(['OpenMPI', 'Intel', 'MPICH']).describe('v2beta1: which MPI the image has.'),
  sshAuthMountPath: z.string().describe('v2beta1: where the SSH keys are mounted.'),
  launcherCreationPolicy: z.string().describe('v2beta1: AtStartup, or WaitForWorkersReady.'),
  runLauncherAsWorker: z.boolean().describe('v2beta1: the launcher runs ranks too.'),
};

/** Its default differs by version, so creation records the version that the job was written in. */
const runtime = z
  .enum(VERSIONS)
  .meta(
    rules({ rule: 'self == oldSelf', message: 'runtime is immutable; create the job again to change it' }),
  )
  .describe(
    'How ranks are started: v1 by kubectl exec, v2beta1 by SSH. Default: the apiVersion at creation.',
  );

/** As the planner reads it, from any CRD. */
export const mpiJobSpec = z.object({
  mpiReplicaSpecs: z.record(z.string(), replicaSpec).describe('The roles: Launcher and, optionally, Worker.'),
  runPolicy: runPolicy.optional().describe('Limits, clean-up, suspension and gang scheduling.'),
  slotsPerWorker: slotsPerWorker.optional(),
  cleanPodPolicy: optional.string('v1: an older place for runPolicy.cleanPodPolicy, which wins.'),
  mainContainer: optional.string("v1: the workers' container that runs the ranks."),
  ...z.object(sshFields).partial().shape,
  runtime: runtime.optional(),
});

const SPEC_BY_VERSION: Record<Version, z.ZodType> = {
  v1: mpiJobSpec.extend({ runtime: runtime.default('v1') }),
  v2beta1: mpiJobSpec.extend({
    runtime: runtime.default('v2beta1'),
    slotsPerWorker: slotsPerWorker.default(1),
    mpiImplementation: sshFields.mpiImplementation.default(SSH_DEFAULTS.mpiImplementation),
    sshAuthMountPath: sshFields.sshAuthMountPath.default(SSH_DEFAULTS.sshAuthMountPath),
    launcherCreationPolicy: sshFields.launcherCreationPolicy.default(SSH_DEFAULTS.launcherCreationPolicy),
    runLauncherAsWorker: sshFields.runLauncherAsWorker.default(SSH_DEFAULTS.runLauncherAsWorker),
  }),
};

const condition = z.object({
  type: z.string().describe('Created, Running, Restarting, Suspended, Succeeded, Failed or Stalled.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
  reason: optional.string('Why, in one CamelCase word.'),
  message: optional.string('Why, for people.'),
  lastUpdateTime: optional.dateTime('When the status or the reason last changed.'),
  lastTransitionTime: optional.dateTime('When the status last changed.'),
});

const requirement = z.object({
  key: z.string().describe('A label.'),
  operator: z.string().describe('How it is compared.'),
  values: z.array(z.string()).optional().describe('What it is compared with.'),
});

const replicaStatus = z.object({
  active: optional.int32('Pods that are running.'),
  succeeded: optional.int32('Pods that succeeded.'),
  failed: optional.int32('Pods that failed.'),
  selector: optional.string('Never set.'),
  labelSelector: z
    .object({
      matchLabels: optional.stringMap('Labels and their values.'),
      matchExpressions: z.array(requirement).optional().describe('Rules for labels.'),
    })
    .optional()
    .describe('Never set.'),
});

const mpiJobStatus = z.object({
  conditions: z
    .array(condition)
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
    .optional()
    .describe('The last one is the latest change.'),
  replicaStatuses: z.record(z.string(), replicaStatus).optional().describe('Pod counts, by role.'),
  startTime: optional.dateTime('When the job started, or last resumed.'),
  completionTime: optional.dateTime('When the job succeeded or failed.'),
  lastReconcileTime: optional.dateTime('Never set.'),
});

export type MpiJobSpec = z.output<typeof mpiJobSpec>;
export type MpiJobStatus = z.output<typeof mpiJobStatus>;
export type ReplicaSpec = z.output<typeof replicaSpec>;
export type ReplicaStatus = z.output<typeof replicaStatus>;

/** The spec is as stored: nothing in it is certain until it is parsed. */
export type MpiJob = Resource<Partial<MpiJobSpec> | undefined, MpiJobStatus>;

/** Where both are served, v1 is read, written and stored, because it adds none of v2beta1's defaults to a v1 job. */
export const mpiJobs = kindOf<MpiJob>('kubeflow.org/v1', 'MPIJob', { fallbackVersions: ['v2beta1'] });

const columns: Column[] = [
  ['Age', 'date', '.metadata.creationTimestamp'],
  ['State', 'string', '.status.conditions[-1:].type'],
  ['Runtime', 'string', '.spec.runtime', 'wide'],
];

export const mpiJobDefinition: ResourceDefinition = {
  kind: mpiJobs,
  description: 'An MPI program: a launcher that runs mpirun, and the workers on which it starts the ranks.',
  versions: VERSIONS.map((name) => ({ name, spec: SPEC_BY_VERSION[name], status: mpiJobStatus, columns })),
};
