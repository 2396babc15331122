import { specHash } from '../../api/hash.ts';
import type { Kind } from '../../api/kind.ts';
import { MAX_LABEL_LENGTH } from '../../api/names.ts';
import type { KubeObject } from '../../api/objects.ts';
import { type Action, releaseFinalizer } from '../../plan/actions.ts';

/** A label or annotation of TensorFusion's. */
export const tf = (name: string): string => `tensor-fusion.ai/${name}`;

export const COMPONENT = tf('component');
export const ENABLED = tf('enabled');
export const HASH = tf('pod-template-hash');
export const MANAGED_BY = tf('managed-by');
export const POOL = tf('gpupool');
export const WORKLOAD = tf('workload');
export const NATIVE_GPU = 'nvidia.com/gpu';

const FINALIZER = tf('finalizer');

export const hasFinalizer = ({ metadata }: KubeObject): boolean =>
  metadata.finalizers?.includes(FINALIZER) ?? false;

/** Muster adds no finalizer, but must let go of those that TensorFusion left. */
export function released<T extends KubeObject>(kind: Kind<T>, object: T): Action[] {
  return hasFinalizer(object) ? [releaseFinalizer(kind, object, FINALIZER)] : [];
}

/** Shortens a name that also serves as a label's value, keeping it distinct. */
export function withinLabel(name: string): string {
  if (name.length <= MAX_LABEL_LENGTH) return name;
  const mark = specHash(name);
  return `${name.slice(0, MAX_LABEL_LENGTH - mark.length - 1).replace(/[.-]+$/, '')}-${mark}`;
}
