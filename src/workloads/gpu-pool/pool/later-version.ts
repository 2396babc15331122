// TensorFusion 2's hypervisor is a device plugin, which hands out GPUs by a protocol that Muster does not have.
import { valueAt } from '../../../lib/json.ts';
import { type Cause, stuck } from '../../../plan/cause.ts';
import type { Gpu } from '../node/api.ts';
import type { GpuPool } from './api.ts';

const POOL_FIELDS = ['spec.defaultUsingLocalGPU', 'spec.componentConfig.client.image'];

/** A field that TensorFusion 1.46's CRDs, and Muster's, would have pruned. */
export function signOfLaterVersion(pool: GpuPool, devices: readonly Gpu[]): string | undefined {
  const field = POOL_FIELDS.find((path) => valueAt(pool, path.split('.')) !== undefined);
  if (field) return `it has ${field}`;
  const gpu = devices.find(({ status }) => status && 'vendor' in status);
  return gpu && `GPU ${gpu.metadata.name} has status.vendor`;
}

export function whyIncompatible(pool: GpuPool, devices: readonly Gpu[]): Cause | undefined {
  const sign = signOfLaterVersion(pool, devices);
  if (!sign) return undefined;
  const message = `${sign}, a field of TensorFusion 2. Muster can take over from 1.46 only, and allocates no GPU of this pool`;
  return stuck('TensorFusion2', message, {
    next: "Keep TensorFusion's operator, and turn Muster's gpupool family off.",
  });
}
