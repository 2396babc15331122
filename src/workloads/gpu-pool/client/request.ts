// What a client pod asks for, read from its annotations.
import { isDnsSubdomain, isLabelValue } from '../../../api/names.ts';
import { annotationOf, type Draft, type Metadata, type Pod, type Problem } from '../../../api/objects.ts';
import { formatQuantity, parseQuantity, ZERO } from '../../../lib/quantity.ts';
import type { AdmissionContext } from '../../../plan/admission.ts';
import { qosLevel } from '../api/common.ts';
import { type GpuPool, gpuPools } from '../api/pool.ts';
import { workloadProfiles, type WorkloadSpec } from '../api/workload.ts';
import { POOL, tf, withinLabel, WORKLOAD } from '../labels.ts';
import { defaultPool, IS_DEFAULT } from '../pools.ts';
import { ENABLED_REPLICAS, ownerOf } from './pods.ts';

const PROFILE = tf('workload-profile');
const CONTAINERS = tf('inject-container');
const UNSUPPORTED = [
  'auto-replicas',
  'auto-resources',
  'auto-scale-target-resource',
  'dedicated-gpu',
  'disable-features',
  'eviction-protection',
  'host-port',
].map(tf);

export interface ClientRequest {
  pool: GpuPool;
  /** With `qos` only if the pod or its profile names one. */
  share: WorkloadSpec & Required<Pick<WorkloadSpec, 'resources'>>;
  containers: string[];
  workload: { name: string; generated: boolean };
  /** How many pods of its owner may be injected. */
  cap: number | undefined;
}

/** TensorFusion's labels and annotations on a pod that only its own controllers act on. */
export function unsupportedKeysOf({ metadata }: { metadata: Metadata }): string[] {
  return UNSUPPORTED.filter(
    (key) => (metadata.annotations?.[key] ?? metadata.labels?.[key] ?? 'false') !== 'false',
  );
}

class Annotations {
  readonly problems: Problem[] = [];
  readonly #pod: Draft<Pod>;

  constructor(pod: Draft<Pod>) {
    this.#pod = pod;
  }

  complain(key: string, message: string): undefined {
    this.problems.push({ field: `metadata.annotations[${key}]`, message });
    return undefined;
  }

  /** Undefined if it is absent or empty, and also, with a complaint, if `parse` makes nothing of it. */
  read<T>(key: string, parse: (text: string) => T | undefined, expected: string): T | undefined {
    const text = annotationOf(this.#pod, key);
    return text ? (parse(text) ?? this.complain(key, `must be ${expected}`)) : undefined;
  }

  name(key: string): string | undefined {
    return this.read(key, (text) => (isDnsSubdomain(text) ? text : undefined), 'the name of an object');
  }

  count(key: string): number | undefined {
    return this.read(key, (text) => (/^\d{1,9}$/.test(text) ? Number(text) : undefined), 'a whole number');
  }
}

function shareOf(annotations: Annotations, profile: WorkloadSpec): ClientRequest['share'] {
  const notNegative = (text: string) => (text.startsWith('-') ? undefined : parseQuantity(text));
  const amount = (what: 'tflops' | 'vram', side: 'request' | 'limit') =>
    formatQuantity(
      annotations.read(tf(`${what}-${side}`), notNegative, 'a quantity, such as 10 or 4Gi') ??
        parseQuantity(profile.resources?.[`${side}s`][what]) ??
        ZERO,
    );
  const sideOf = (side: 'request' | 'limit') => ({
    tflops: amount('tflops', side),
    vram: amount('vram', side),
  });
  const local = annotations.read(
    tf('is-local-gpu'),
    (text) => /^(true|false)$/.exec(text)?.[0],
    '"true" or "false"',
  );
  return {
    resources: { requests: sideOf('request'), limits: sideOf('limit') },
    qos:
      annotations.read(
        tf('qos'),
        (text) => qosLevel().safeParse(text).data,
        'low, medium, high or critical',
      ) ?? profile.qos,
    isLocalGPU: local === 'true' || profile.isLocalGPU || undefined,
    gpuCount: annotations.count(tf('gpu-count')) || profile.gpuCount || 1,
    gpuModel: annotations.read(tf('gpu-model'), String, 'text') ?? profile.gpuModel,
    nodeAffinity: profile.nodeAffinity,
  };
}

function containersOf(pod: Draft<Pod>, annotations: Annotations): string[] {
  const all = pod.spec.containers.map(({ name }) => name);
  const listed = (annotationOf(pod, CONTAINERS) ?? '').split(',').map((name) => name.trim());
  const chosen = [...new Set(listed.filter(Boolean))];
  if (chosen.length === 0 && all.length === 1) return all;
  if (chosen.length === 0 || chosen.some((name) => !all.includes(name)))
    annotations.complain(CONTAINERS, `must list the containers that use a GPU, from ${all.join(', ')}`);
  return chosen;
}

function poolOf(
  name: string | undefined,
  annotations: Annotations,
  around: AdmissionContext,
): GpuPool | undefined {
  const wanted = name ?? defaultPool(around.cached(gpuPools))?.metadata.name;
  if (wanted === undefined)
    return annotations.complain(POOL, `is required, since no GPUPool is annotated ${IS_DEFAULT}=true`);
  // The cache of a replica that does not lead may not yet hold the config that a batch has just admitted.
  return around.read(gpuPools, wanted) ?? annotations.complain(POOL, `there is no GPUPool ${wanted}`);
}

function workloadOf(
  pod: Draft<Pod>,
  annotations: Annotations,
  around: AdmissionContext,
): ClientRequest['workload'] {
  const named = annotations.name(WORKLOAD);
  if (named !== undefined && !isLabelValue(named)) annotations.complain(WORKLOAD, 'may have 63 characters');
  const { name, generateName = '' } = pod.metadata;
  const generated = ownerOf(pod)?.name ?? (name || generateName + around.suffix('workload'));
  return { name: named ?? withinLabel(generated), generated: named === undefined };
}

export function requestOf(pod: Draft<Pod>, around: AdmissionContext): ClientRequest | Problem[] {
  const annotations = new Annotations(pod);
  const profileName = annotations.name(PROFILE);
  const profile =
    profileName === undefined
      ? undefined
      : (around.read(workloadProfiles, profileName) ??
        annotations.complain(PROFILE, `there is no WorkloadProfile ${profileName} in this namespace`));
  const pool = poolOf(annotations.name(POOL) ?? (profile?.spec?.poolName || undefined), annotations, around);
  const request = {
    share: { ...shareOf(annotations, profile?.spec ?? {}), poolName: pool?.metadata.name },
    containers: containersOf(pod, annotations),
    workload: workloadOf(pod, annotations, around),
    cap: annotations.count(ENABLED_REPLICAS),
  };
  return pool && annotations.problems.length === 0 ? { ...request, pool } : annotations.problems;
}
