// These hashes are stored on pods, so a change to what goes into them restarts clusters when Muster is upgraded.
import { specHash } from '../../../api/hash.ts';
import { annotationOf, type Pod, type PodTemplate } from '../../../api/objects.ts';
import type { ParsedCluster, StoredClusterSpec } from './api/index.ts';
import { usesAuth } from './build/auth.ts';
import { isFaultTolerant } from './build/fault-tolerance.ts';
import { TEMPLATE_HASH_ANNOTATION } from './names.ts';

export interface Hashes {
  head: string;
  /** In the order of the groups. */
  workers: string[];
  /** Of the whole spec, for the Recreate strategy. */
  cluster: string;
  /** The same as an earlier Muster took it, to which the idle options were fields like any other. */
  earlierCluster: string;
}

/** KubeRay made it, and Muster has not taken it over yet. */
export function hasNoHash(pod: Pod): boolean {
  return annotationOf(pod, TEMPLATE_HASH_ANNOTATION) === undefined;
}

/** A pod without a hash is taken to be current. */
export function isOutdated(pod: Pod, hash: string): boolean {
  return (annotationOf(pod, TEMPLATE_HASH_ANNOTATION) ?? hash) !== hash;
}

function podFields(group: StoredClusterSpec['headGroupSpec']): object {
  const { template, rayStartParams, resources, labels } = group;
  // Scheduling gates are removed before a pod runs, so changing them outdates no pod.
  const spec = { ...template.spec, schedulingGates: undefined };
  return { template: { ...template, spec }, rayStartParams, resources, labels };
}

/** Kueue adds these when it admits a workload. */
function withoutAdmission(template: PodTemplate | undefined): object {
  return { ...template, spec: { ...template?.spec, tolerations: undefined, schedulingGates: undefined } };
}

/**
 * The fields whose change takes a new cluster, for the Recreate strategy and for a RayService. Defaults count as absent,
 * since one CRD stores them and another does not.
 */
export function recreatingFields(stored: StoredClusterSpec) {
  const { suspend, upgradeStrategy, headGroupSpec: head, workerGroupSpecs = [], ...rest } = stored;
  const cluster = { ...rest, headGroupSpec: { ...head, template: withoutAdmission(head.template) } };
  const groups = workerGroupSpecs.map(({ replicas, minReplicas, maxReplicas, scaleStrategy, ...group }) => ({
    ...group,
    template: withoutAdmission(group.template),
    numOfHosts: group.numOfHosts === 1 ? undefined : group.numOfHosts,
    priority: group.priority || undefined,
  }));
  return { cluster, groups };
}

/** A group's `suspend: false` counts as absent here, but not in the hashes that a RayService has stored. */
function recreateHash(stored: StoredClusterSpec): string {
  const { cluster, groups } = recreatingFields(stored);
  const workerGroupSpecs = groups.map((group) => ({ ...group, suspend: group.suspend || undefined }));
  return specHash({ ...cluster, workerGroupSpecs });
}

/** Of a volume, only which it is concerns the pod. */
function faultToleranceFields({ gcsFaultToleranceOptions: options }: StoredClusterSpec): object | undefined {
  const { claimName, subPath } = options?.storage ?? {};
  return options && { ...options, storage: { claimName, subPath } };
}

export function hashesOf(stored: StoredClusterSpec, cluster: ParsedCluster): Hashes {
  // Ray reads these two from the resource, so they take effect without a new pod.
  const { idleTimeoutSeconds, upscalingMode, ...sidecar } = stored.autoscalerOptions ?? {};
  const autoscales = stored.enableInTreeAutoscaling || undefined;
  const common = {
    auth: usesAuth(stored) ? { ...stored.authOptions, mode: 'token' } : undefined,
    faultTolerant: isFaultTolerant(cluster) || undefined,
    port: stored.headGroupSpec.rayStartParams?.port,
    autoscalerVersion: autoscales && sidecar.version,
    tls: stored.tlsOptions?.enabled || undefined,
    collector: stored.historyServerOptions,
  };
  // These take effect on running pods.
  const { idleSuspend, idleTerminationOptions, networkPolicy, ...recreating } = stored;
  const whole = recreateHash(recreating);
  const hasIdleFields = idleSuspend !== undefined || idleTerminationOptions !== undefined;
  return {
    head: specHash({
      ...common,
      ...podFields(stored.headGroupSpec),
      autoscales,
      sidecar: autoscales && sidecar,
      redis: faultToleranceFields(stored),
    }),
    workers: (stored.workerGroupSpecs ?? []).map((group) =>
      specHash({ ...common, ...podFields(group), labelRefs: group.labelRefs }),
    ),
    cluster: whole,
    earlierCluster: hasIdleFields ? recreateHash(stored) : whole,
  };
}
