// What the schemas of TensorFusion's kinds have in common.
import * as z from 'zod';
import type { Column, ResourceDefinition, VersionDefinition } from '../../api/crd.ts';
import type { Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import { freeForm, int32, quantity } from '../../api/schema.ts';

export function kindOf<T extends KubeObject>(kind: string, scope: 'cluster' | 'namespace'): Kind<T> {
  const plural = `${kind.toLowerCase()}s`;
  return { group: 'tensor-fusion.ai', version: 'v1', kind, plural, clusterScoped: scope === 'cluster' };
}

interface Schemas extends Pick<VersionDefinition, 'spec' | 'status'> {
  description: string;
  columns?: readonly [name: string, type: Column['type'], jsonPath: string, only?: 'wide'][];
}

export function define(kind: Kind, { description, spec, status, columns = [] }: Schemas): ResourceDefinition {
  const all = [...columns, ['Age', 'date', '.metadata.creationTimestamp'] as const].map(
    ([name, type, jsonPath, only]) => ({ name, type, jsonPath, ...(only && { priority: 1 }) }),
  );
  return { kind, description, versions: [{ name: 'v1', spec, status, columns: all }] };
}

export const text = (description: string) => z.string().optional().describe(description);
export const flag = (description: string) => z.boolean().optional().describe(description);
export const count = (description: string) => int32().optional().describe(description);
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
