// These hashes are stored on pods, so a change to what goes into them restarts clusters when Muster is upgraded.
import { specHash } from '../../../api/hash.ts';
import { annotationOf, type Pod, type PodTemplate } from '../../../api/objects.ts';
import type { ParsedCluster, StoredClusterSpec } from './api/index.ts';
import { usesAuth } from './build/auth.ts';
import { isFaultTolerant } from './build/fault-tolerance.ts';

export const TEMPLATE_HASH_ANNOTATION = 'muster.dev/template-hash';
export const RECREATE_HASH_ANNOTATION = 'ray.io/upgrade-strategy-recreate-hash';

type StoredHead = StoredClusterSpec['headGroupSpec'];

export interface Revisions {
  head: string;
  /** In the order of the groups. */
  workers: string[];
  /** Of the whole spec, for the Recreate strategy. */
  cluster: string;
}

/** Made by KubeRay, and not yet taken over. */
export function isUnstamped(pod: Pod): boolean {
  return annotationOf(pod, TEMPLATE_HASH_ANNOTATION) === undefined;
}

/** An unstamped pod is taken to be current. */
export function isOutdated(pod: Pod, hash: string): boolean {
  return (annotationOf(pod, TEMPLATE_HASH_ANNOTATION) ?? hash) !== hash;
}

function nodeShape({ template, rayStartParams, resources, labels }: StoredHead): object {
  // A gate says nothing about a pod that runs.
  const spec = { ...template.spec, schedulingGates: undefined };
  return { template: { ...template, spec }, rayStartParams, resources, labels };
}

/** Kueue adds these on admission. */
function withoutAdmission(template: PodTemplate): object {
  return { ...template, spec: { ...template.spec, tolerations: undefined, schedulingGates: undefined } };
}

/** Defaults count as absent, since one CRD stores them and another does not. */
function clusterShape(stored: StoredClusterSpec): object {
  const { suspend, upgradeStrategy, headGroupSpec, workerGroupSpecs = [], ...rest } = stored;
  return {
    ...rest,
    headGroupSpec: { ...headGroupSpec, template: withoutAdmission(headGroupSpec.template) },
    workerGroupSpecs: workerGroupSpecs.map(
      ({ replicas, minReplicas, maxReplicas, scaleStrategy, ...group }) => ({
        ...group,
        template: withoutAdmission(group.template),
        numOfHosts: group.numOfHosts === 1 ? undefined : group.numOfHosts,
        priority: group.priority || undefined,
        suspend: group.suspend || undefined,
      }),
    ),
  };
}

export function revisionsOf(stored: StoredClusterSpec, cluster: ParsedCluster): Revisions {
  // Ray reads these two from the resource, so they take effect without a new pod.
  const { idleTimeoutSeconds, upscalingMode, ...sidecar } = stored.autoscalerOptions ?? {};
  const autoscales = stored.enableInTreeAutoscaling || undefined;
  const common = {
    auth: usesAuth(stored) ? { ...stored.authOptions, mode: 'token' } : undefined,
    faultTolerant: isFaultTolerant(cluster) || undefined,
    port: stored.headGroupSpec.rayStartParams?.port,
    autoscalerVersion: autoscales && sidecar.version,
  };
  return {
    head: specHash({
      ...common,
      ...nodeShape(stored.headGroupSpec),
      autoscales,
      sidecar: autoscales && sidecar,
      redis: stored.gcsFaultToleranceOptions,
    }),
    workers: (stored.workerGroupSpecs ?? []).map((group) => specHash({ ...common, ...nodeShape(group) })),
    cluster: specHash(clusterShape(stored)),
  };
}
