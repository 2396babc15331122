import * as z from 'zod';
import { kindOf } from '../../../api/kind.ts';
import type { KubeObject, Resource } from '../../../api/objects.ts';
import { freeForm, optional } from '../../../api/schema.ts';
import { API_VERSION, capacityFields, define, foreign, gpuShare } from '../schema.ts';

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
  conditions: optional.conditions('Why it is stuck, if it is.'),
  totalGPUs: optional.int32('How many GPUs it has.'),
  managedGPUs: optional.int32('How many of them are in the pool.'),
  managedGPUDeviceIDs: z.array(z.string()).optional().describe('Their UUIDs, from discovery.'),
  nodeInfo: z
    .object({
      ramSize: optional.quantity("The host's memory."),
      dataDiskSize: optional.quantity("The host's disk."),
    })
    .optional()
    .describe('From discovery.'),
  ...capacityFields(),
  allocationInfo: freeForm().optional().describe('Which workloads hold GPUs here.'),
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
  available: gpuShare().optional().describe('Its capacity less the requests of the pods that hold it.'),
  uuid: optional.string("The device's UUID."),
  gpuModel: optional.string("The device's model."),
  nodeSelector: optional.stringMap('The labels that find its Node.'),
  message: optional.string('What is wrong, if anything.'),
  usedBy: freeForm().optional().describe('Unless this is tensor-fusion, a device plugin has handed it out.'),
  runningApps: freeForm().optional().describe('Which workloads hold it.'),
});

export type NodeStatus = z.output<typeof nodeStatus>;
export type GpuNode = Resource<z.input<typeof nodeSpec> | undefined, NodeStatus>;
export type Gpu = KubeObject & { status?: z.output<typeof gpuStatus> };

export const gpuNodes = kindOf<GpuNode>(API_VERSION, 'GPUNode', { clusterScoped: true });
export const gpus = kindOf<Gpu>(API_VERSION, 'GPU', { clusterScoped: true });

export const gpuNodeDefinition = define(gpuNodes, {
  description: 'A Node in a GPUPool. It owns the hypervisor pod.',
  spec: nodeSpec,
  status: nodeStatus,
  columns: [
    ['Phase', 'string', '.status.phase'],
    ['GPU Count', 'integer', '.status.totalGPUs'],
    ['Total TFlops', 'string', '.status.totalTFlops'],
    ['Total VRAM', 'string', '.status.totalVRAM'],
    ['Virtual TFlops', 'string', '.status.virtualTFlops'],
    ['Virtual VRAM', 'string', '.status.virtualVRAM'],
    ['Available TFlops', 'string', '.status.availableTFlops'],
    ['Available VRAM', 'string', '.status.availableVRAM'],
  ],
});

export const gpuDefinition = define(gpus, {
  description: 'One device, as written by the discovery Job.',
  spec: z.object({}),
  status: gpuStatus,
  columns: [
    ['GPU Model', 'string', '.status.gpuModel'],
    ['Phase', 'string', '.status.phase'],
    ['Total TFlops', 'string', '.status.capacity.tflops'],
    ['Total VRAM', 'string', '.status.capacity.vram'],
    ['Available TFlops', 'string', '.status.available.tflops'],
    ['Available VRAM', 'string', '.status.available.vram'],
    ['Device UUID', 'string', '.status.uuid'],
    ['Used By', 'string', '.status.usedBy'],
    ['Node', 'string', '.status.nodeSelector'],
  ],
});
