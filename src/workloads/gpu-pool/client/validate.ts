// What a client pod asks for, read from its annotations.
import { isDnsSubdomain, isLabelValue } from '../../../api/names.ts';
import { annotationOf, type Draft, type Metadata, type Pod } from '../../../api/objects.ts';
import { type Validation, Validator } from '../../../common/validation.ts';
import { formatQuantity, parseQuantity, ZERO } from '../../../lib/quantity.ts';
import type { AdmissionContext } from '../../../plan/admission.ts';
import { invalid } from '../../../plan/cause.ts';
import { defaultPool, POOL, tf, whyNoPool, withinLabel, WORKLOAD } from '../names.ts';
import { type GpuPool, gpuPools } from '../pool/api.ts';
import { qosLevel } from '../schema.ts';
import { MAX_GPUS_PER_POD } from '../shares/placement.ts';
import { workloadProfiles, type WorkloadSpec } from '../workload/api.ts';
import { ENABLED_REPLICAS, ownerOf } from './observe.ts';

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
  const given = { ...metadata.labels, ...metadata.annotations };
  return UNSUPPORTED.filter((key) => (given[key] ?? 'false') !== 'false');
}

/** Reads a pod's annotations. One that is absent, empty or invalid gives undefined. */
class AnnotationReader extends Validator {
  readonly pod: Draft<Pod>;

  constructor(pod: Draft<Pod>) {
    super();
    this.pod = pod;
  }

  reject(key: string, message: string): undefined {
    this.add(`metadata.annotations[${key}]`, message);
  }

  read<T>(key: string, parse: (text: string) => T | undefined, expected: string): T | undefined {
    const text = annotationOf(this.pod, key);
    return text ? (parse(text) ?? this.reject(key, `must be ${expected}`)) : undefined;
  }

  name(key: string): string | undefined {
    return this.read(key, (text) => (isDnsSubdomain(text) ? text : undefined), 'the name of an object');
  }

  count(key: string): number | undefined {
    return this.read(key, (text) => (/^\d{1,9}$/.test(text) ? Number(text) : undefined), 'a whole number');
  }
}

function shareOf(reader: AnnotationReader, profile: WorkloadSpec): ClientRequest['share'] {
  const parseAmount = (text: string) => (text.startsWith('-') ? undefined : parseQuantity(text));
  const parseFlag = (text: string) => /^(true|false)$/.exec(text)?.[0];
  const parseQos = (text: string) => qosLevel().safeParse(text).data;
  const amount = (what: 'tflops' | 'vram', side: 'request' | 'limit') => {
    const given = reader.read(tf(`${what}-${side}`), parseAmount, 'a quantity, such as 10 or 4Gi');
    return formatQuantity(given ?? parseQuantity(profile.resources?.[`${side}s`][what]) ?? ZERO);
  };
  const local = reader.read(tf('is-local-gpu'), parseFlag, '"true" or "false"');
  const gpuCount = reader.count(tf('gpu-count')) || profile.gpuCount || 1;
  if (gpuCount > MAX_GPUS_PER_POD) reader.reject(tf('gpu-count'), `may be ${MAX_GPUS_PER_POD} at most`);
  return {
    resources: {
      requests: { tflops: amount('tflops', 'request'), vram: amount('vram', 'request') },
      limits: { tflops: amount('tflops', 'limit'), vram: amount('vram', 'limit') },
    },
    qos: reader.read(tf('qos'), parseQos, 'low, medium, high or critical') ?? profile.qos,
    isLocalGPU: local === 'true' || profile.isLocalGPU || undefined,
    gpuCount,
    gpuModel: annotationOf(reader.pod, tf('gpu-model')) || profile.gpuModel,
    nodeAffinity: profile.nodeAffinity,
  };
}

function containersOf(reader: AnnotationReader): string[] {
  const all = reader.pod.spec.containers.map(({ name }) => name);
  const listed = (annotationOf(reader.pod, CONTAINERS) ?? '').split(',').map((name) => name.trim());
  const chosen = [...new Set(listed.filter(Boolean))];
  if (chosen.length === 0 && all.length === 1) return all;
  if (chosen.length === 0 || chosen.some((name) => !all.includes(name)))
    reader.reject(CONTAINERS, `must list the containers that use a GPU, from ${all.join(', ')}`);
  return chosen;
}

function workloadOf(reader: AnnotationReader, context: AdmissionContext): ClientRequest['workload'] {
  const named = reader.name(WORKLOAD);
  if (named !== undefined && !isLabelValue(named)) reader.reject(WORKLOAD, 'may have 63 characters');
  const { name, generateName = '' } = reader.pod.metadata;
  const generated = ownerOf(reader.pod)?.name ?? (name || generateName + context.suffix('workload'));
  return { name: named ?? withinLabel(generated), generated: named === undefined };
}

export function validate(pod: Draft<Pod>, context: AdmissionContext): Validation<ClientRequest> {
  const reader = new AnnotationReader(pod);
  const profileName = reader.name(PROFILE);
  const profile = profileName ? context.read(workloadProfiles, profileName) : undefined;
  if (profileName && !profile)
    reader.reject(PROFILE, `there is no WorkloadProfile ${profileName} in this namespace`);

  const poolName =
    reader.name(POOL) || profile?.spec?.poolName || defaultPool(context.cached(gpuPools))?.metadata.name;
  // The cache of a replica that does not lead may not yet hold the config that a batch has just admitted.
  const pool = poolName ? context.read(gpuPools, poolName) : undefined;
  if (!pool) reader.reject(POOL, whyNoPool(poolName));

  const request = {
    share: { ...shareOf(reader, profile?.spec ?? {}), poolName },
    containers: containersOf(reader),
    workload: workloadOf(reader, context),
    cap: reader.count(ENABLED_REPLICAS),
  };
  if (!pool || reader.problems.length > 0) return { cause: invalid('InvalidPod', reader.problems) };
  return { desired: { ...request, pool } };
}
