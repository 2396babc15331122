import * as z from 'zod';
import type { Column, ResourceDefinition, VersionDefinition } from '../../../api/crd.ts';
import type { Kind } from '../../../api/kind.ts';
import type { KubeObject } from '../../../api/objects.ts';
import { freeForm, quantity } from '../../../api/schema.ts';

export function tensorFusionKind<T extends KubeObject>(
  kind: string,
  scope: 'cluster' | 'namespace',
): Kind<T> {
  const plural = `${kind.toLowerCase()}s`;
  return { group: 'tensor-fusion.ai', version: 'v1', kind, plural, clusterScoped: scope === 'cluster' };
}

export function definition(
  kind: Kind,
  description: string,
  version: Omit<VersionDefinition, 'name'>,
): ResourceDefinition {
  const age = column('Age', 'date', '.metadata.creationTimestamp');
  return {
    kind,
    description,
    versions: [{ name: 'v1', ...version, columns: [...(version.columns ?? []), age] }],
  };
}

export function column(name: string, type: Column['type'], jsonPath: string): Column {
  return { name, type, jsonPath };
}

export const wide: typeof column = (...all) => ({ ...column(...all), priority: 1 });

export const text = (description: string) => z.string().optional().describe(description);
export const flag = (description: string) => z.boolean().optional().describe(description);
export const amount = (description: string) => quantity().optional().describe(description);

/** Stored, so that nothing is lost on the way back to TensorFusion, but not acted on. */
export const foreign = (what: string) =>
  freeForm().optional().describe(`${what} This is TensorFusion's; Muster keeps it and does not act on it.`);

export const gpuShare = () =>
  z.object({
    tflops: quantity().describe('Compute, in FP16 TFLOPS.'),
    vram: quantity().describe('GPU memory, in bytes.'),
  });

export const qosLevel = () => z.enum(['low', 'medium', 'high', 'critical']);

export const capacityFields = () => ({
  totalTFlops: amount('The compute of all GPUs.'),
  totalVRAM: amount('The memory of all GPUs.'),
  virtualTFlops: amount('The compute on offer after oversubscription.'),
  virtualVRAM: amount('The GPU memory on offer after oversubscription.'),
  availableTFlops: amount('The compute that the GPU objects report as free.'),
  availableVRAM: amount('The memory that the GPU objects report as free.'),
  virtualAvailableTFlops: foreign('Free compute after oversubscription.'),
  virtualAvailableVRAM: foreign('Free GPU memory after oversubscription.'),
});
