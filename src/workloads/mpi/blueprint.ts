import {
  type Draft,
  type Labels,
  type Metadata,
  type OwnerReference,
  ownerReferenceTo,
  type Pod,
  type PodTemplate,
} from '../../api/objects.ts';
import { type MpiJob, mpiJobs } from './resource.ts';
import type { MpiJobSpec, ReplicaSpec, Version } from './schema.ts';
import type { MpiSettings } from './settings.ts';

export interface Role {
  replicas: number;
  restartPolicy: string;
  template: PodTemplate;
}

/** A valid job with its defaults filled in: all that its children derive from. */
export interface Blueprint {
  resource: MpiJob;
  name: string;
  namespace: string;
  version: Version;
  settings: MpiSettings;
  spec: MpiJobSpec;
  policy: Partial<NonNullable<MpiJobSpec['runPolicy']>>;
  slots: number;
  launcher: Role;
  /** Of no replicas, if the job has none. */
  worker: Role;
  owner: OwnerReference;
}

function roleOf(spec: ReplicaSpec | undefined, replicas: number, restartPolicy: string): Role {
  return {
    replicas: spec?.replicas ?? replicas,
    restartPolicy: spec?.restartPolicy || restartPolicy,
    template: spec?.template ?? { spec: { containers: [] } },
  };
}

/** Kueue knows an owner by its version. Only a CRD that has `runtime` is sure to serve the job's own. */
export function ownerOf(resource: MpiJob, version: Version): MpiJob {
  return resource.spec?.runtime ? { ...resource, apiVersion: `${mpiJobs.group}/${version}` } : resource;
}

export function blueprintOf(
  resource: MpiJob,
  spec: MpiJobSpec,
  version: Version,
  settings: MpiSettings,
): Blueprint {
  const { name, namespace = '' } = resource.metadata;
  const { Launcher, Worker } = spec.mpiReplicaSpecs;
  const cleanPodPolicy =
    spec.runPolicy?.cleanPodPolicy || (version === 'v1' && spec.cleanPodPolicy) || 'None';
  return {
    resource,
    name,
    namespace,
    version,
    settings,
    spec,
    policy: { ...spec.runPolicy, cleanPodPolicy },
    slots: spec.slotsPerWorker ?? 1,
    launcher: roleOf(Launcher, 1, version === 'v1' ? 'Never' : 'OnFailure'),
    worker: roleOf(Worker, 0, 'Never'),
    owner: ownerReferenceTo(ownerOf(resource, version)),
  };
}

export function childMetadata(job: Blueprint, name: string): Metadata {
  return { name, labels: { app: job.name }, ownerReferences: [job.owner] };
}

export function podOf(
  job: Blueprint,
  { metadata, spec }: PodTemplate,
  name: string,
  labels?: Labels,
): Draft<Pod> {
  return {
    metadata: { ...metadata, name, labels: { ...metadata?.labels, ...labels }, ownerReferences: [job.owner] },
    spec,
  };
}

/** Whether the launcher's command or environment, as the user wrote them, has this text. */
export function launcherMentions({ launcher }: Blueprint, text: RegExp): boolean {
  const { command, args, env } = launcher.template.spec?.containers?.[0] ?? {};
  return text.test(JSON.stringify([command, args, env]));
}

export function workerIndexes({ worker }: Blueprint): number[] {
  return Array.from({ length: worker.replicas }, (_, index) => index);
}
