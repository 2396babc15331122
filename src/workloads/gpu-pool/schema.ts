// What the schemas of TensorFusion's kinds have in common.
import * as z from 'zod';
import { defineResource } from '../../api/crd.ts';
import { freeForm, optional, quantity } from '../../api/schema.ts';

export const API_VERSION = 'tensor-fusion.ai/v1';

/** Each of them ends its columns with the age. */
export const define: typeof defineResource = (kind, { columns = [], ...rest }) =>
  defineResource(kind, { ...rest, columns: [...columns, ['Age', 'date', '.metadata.creationTimestamp']] });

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
  totalTFlops: optional.quantity('The compute of all GPUs.'),
  totalVRAM: optional.quantity('The memory of all GPUs.'),
  virtualTFlops: optional.quantity('The compute on offer after oversubscription.'),
  virtualVRAM: optional.quantity('The GPU memory on offer after oversubscription.'),
  availableTFlops: optional.quantity('The compute that the GPU objects report as free.'),
  availableVRAM: optional.quantity('The memory that the GPU objects report as free.'),
  virtualAvailableTFlops: optional.quantity("Virtual compute less the pods' limits."),
  virtualAvailableVRAM: optional.quantity("Virtual GPU memory less the pods' limits."),
});
