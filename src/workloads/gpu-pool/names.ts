// The labels, annotations, finalizer and names that the family's kinds share.
import { specHash } from '../../api/hash.ts';
import type { Kind } from '../../api/kind.ts';
import { isDnsSubdomain, MAX_LABEL_LENGTH } from '../../api/names.ts';
import { annotationOf, isTerminating, type KubeObject, labelOf, oldestFirst } from '../../api/objects.ts';
import { type Action, releaseFinalizer } from '../../plan/actions.ts';
import type { GpuPool } from './pool/api.ts';

/** A label or annotation of TensorFusion's. */
export const tf = (name: string): string => `tensor-fusion.ai/${name}`;

export const COMPONENT = tf('component');
export const ENABLED = tf('enabled');
export const HASH = tf('pod-template-hash');
export const MANAGED_BY = tf('managed-by');
export const POOL = tf('gpupool');
export const WORKLOAD = tf('workload');
export const NATIVE_GPU = 'nvidia.com/gpu';
export const OPTED_IN = { label: ENABLED, value: 'true' };
export const TENSOR_FUSION_SCHEDULER = 'tensor-fusion-scheduler';
export const IS_DEFAULT = tf('is-default-pool');
const FINALIZER = tf('finalizer');

/** On the hypervisor and client pods that Muster built, which tells them from TensorFusion's: their config's hash. */
export const BUILT_FROM = 'muster.dev/config';
/** Set by the user, to leave a node, a workload or a client pod out of rollouts. */
export const SKIP = 'muster.dev/skip-rollout';

export const memberLabel = (pool: string): string => tf(`pool-${pool}`);

export function poolNameOf(node: KubeObject): string | undefined {
  const prefix = memberLabel('');
  const membership = Object.keys(node.metadata.labels ?? {}).find((key) => key.startsWith(prefix));
  return labelOf(node, MANAGED_BY) ?? membership?.slice(prefix.length);
}

/** Of several, the oldest. */
export function defaultPool(all: readonly GpuPool[]): GpuPool | undefined {
  const marked = all.filter((pool) => annotationOf(pool, IS_DEFAULT) === 'true' && !isTerminating(pool));
  return marked.sort(oldestFirst)[0];
}

/** The problem with a field that names a pool, or that leaves it to the default one. */
export const whyNoPool = (name: string | undefined): string =>
  name ? `there is no GPUPool ${name}` : `is required, since no GPUPool is annotated ${IS_DEFAULT}=true`;

export const hasFinalizer = ({ metadata }: KubeObject): boolean =>
  metadata.finalizers?.includes(FINALIZER) ?? false;

/** Muster adds no finalizer, but must remove those that TensorFusion left. */
export function removeFinalizer<T extends KubeObject>(kind: Kind<T>, object: T): Action[] {
  return hasFinalizer(object) ? [releaseFinalizer(kind, object, FINALIZER)] : [];
}

/** Shortens a name that also serves as a label's value, keeping it distinct. */
export function withinLabel(name: string): string {
  if (name.length <= MAX_LABEL_LENGTH) return name;
  const hash = specHash(name);
  return `${name.slice(0, MAX_LABEL_LENGTH - hash.length - 1).replace(/[.-]+$/, '')}-${hash}`;
}

export function hypervisorName(node: string): string {
  const name = `hypervisor-${node}`;
  return isDnsSubdomain(name) ? name : withinLabel(name);
}
