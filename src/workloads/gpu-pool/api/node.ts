import * as z from 'zod';
import type { KubeObject, Resource } from '../../../api/objects.ts';
import { conditions, int32, stringMap } from '../../../api/schema.ts';
import {
  amount,
  capacityFields,
  column,
  definition,
  foreign,
  gpuShare,
  tensorFusionKind,
  text,
} from './common.ts';

const nodeSpec = z.object({
  manageMode: z
    .enum(['Manual', 'AutoSelect', 'Provisioned'])
    .default('AutoSelect')
    .describe("An AutoSelect node leaves its pool when it no longer matches the pool's selector."),
  gpuCardIndices: foreign('Which cards to use.'),
  costPerHour: foreign("The machine's price."),
  cloudVendorParam: foreign('How the machine was bought.'),
});

const nodeStatus = z.object({
  phase: z
    .enum(['Pending', 'Provisioning', 'Migrating', 'Running', 'Succeeded', 'Failed', 'Unknown', 'Destroying'])
    .default('Pending')
    .describe('Running when it has GPUs and a ready hypervisor.'),
  conditions: conditions().optional().describe('Why it is stuck, if it is.'),
  totalGPUs: int32().optional().describe('How many GPUs it has.'),
  managedGPUs: int32().optional().describe('How many of them are in the pool.'),
  managedGPUDeviceIDs: z.array(z.string()).optional().describe('Their UUIDs, from discovery.'),
  nodeInfo: z
    .object({ ramSize: amount("The host's memory."), dataDiskSize: amount("The host's disk.") })
    .optional()
    .describe('From discovery.'),
  ...capacityFields(),
  allocationInfo: foreign('Which workloads hold GPUs here.'),
  hypervisorStatus: foreign("The hypervisor's own report."),
  loadedModels: foreign('Models held in GPU memory.'),
  observedGeneration: foreign('The generation last seen.'),
});

const gpuStatus = z.object({
  phase: z
    .enum(['Pending', 'Provisioning', 'Running', 'Unknown', 'Destroying', 'Migrating'])
    .default('Pending')
    .describe("Running while its node's hypervisor is ready."),
  capacity: gpuShare().optional().describe('All that it has.'),
  available: gpuShare().optional().describe("What is free, as kept by TensorFusion's scheduler."),
  uuid: text("The device's UUID."),
  gpuModel: text("The device's model."),
  nodeSelector: stringMap().optional().describe('The labels that find its Node.'),
  message: text('What is wrong, if anything.'),
  usedBy: foreign('Which scheduler hands it out.'),
  runningApps: foreign('Which workloads hold it.'),
});

export type NodeStatus = z.output<typeof nodeStatus>;
export type GpuNode = Resource<z.input<typeof nodeSpec> | undefined, NodeStatus>;
export type Gpu = KubeObject & { status?: z.output<typeof gpuStatus> };

export const gpuNodes = tensorFusionKind<GpuNode>('GPUNode', 'cluster');
export const gpus = tensorFusionKind<Gpu>('GPU', 'cluster');

export const gpuNodeDefinition = definition(gpuNodes, 'A Node in a GPUPool. It owns the hypervisor pod.', {
  spec: nodeSpec,
  status: nodeStatus,
  columns: [
    column('Phase', 'string', '.status.phase'),
    column('GPU Count', 'integer', '.status.totalGPUs'),
    ...['Total', 'Virtual', 'Available'].flatMap((which) =>
      ['TFlops', 'VRAM'].map((what) =>
        column(`${which} ${what}`, 'string', `.status.${which.toLowerCase()}${what}`),
      ),
    ),
  ],
});

export const gpuDefinition = definition(gpus, 'One device, as written by the discovery Job.', {
  spec: z.object({}),
  status: gpuStatus,
  columns: [
    column('GPU Model', 'string', '.status.gpuModel'),
    column('Phase', 'string', '.status.phase'),
    column('Total TFlops', 'string', '.status.capacity.tflops'),
    column('Total VRAM', 'string', '.status.capacity.vram'),
    column('Available TFlops', 'string', '.status.available.tflops'),
    column('Available VRAM', 'string', '.status.available.vram'),
    column('Device UUID', 'string', '.status.uuid'),
    column('Used By', 'string', '.status.usedBy'),
    column('Node', 'string', '.status.nodeSelector'),
  ],
});
