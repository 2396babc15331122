import type { INodeSelector } from 'kubernetes-models/v1';
import * as z from 'zod';
import { kindOf } from '../../../api/kind.ts';
import type { Resource } from '../../../api/objects.ts';
import { core, freeForm, int32, optional } from '../../../api/schema.ts';
import { API_VERSION, capacityFields, define, foreign, qosLevel } from '../schema.ts';

const podTemplate = () =>
  freeForm().optional().describe('Shaped like a PodTemplate: the pod is under `template`.');
const patchOf = (what: string) => freeForm().optional().describe(`A strategic merge patch to ${what}.`);
const percent = (fallback: number, description: string) =>
  int32().min(0).max(100).default(fallback).describe(description);

const hypervisor = z.object({
  image: optional.string("The hypervisor's image."),
  vectorImage: optional.string("The metrics sidecar's image."),
  portNumber: int32()
    .min(0)
    .max(65_535)
    .default(8000)
    .describe('The host port that the hypervisor listens on.'),
  podTemplate: podTemplate(),
  enableVector: optional.boolean('Adds the metrics sidecar.'),
});

const imageAndTemplate = (whose: string) =>
  z.object({ image: optional.string(`${whose} image.`), podTemplate: podTemplate() });

const client = z.object({
  remoteModeImage: optional.string('The image that supplies the libraries of a remote-mode client.'),
  embeddedModeImage: optional.string('The image that supplies the libraries of a local-mode client.'),
  operatorEndpoint: optional.string(
    "The URL at which remote-mode clients ask for their workers. By default, Muster's own.",
  ),
  patchToPod: patchOf('a remote-mode pod'),
  patchToContainer: patchOf('each injected container of a remote-mode pod'),
  patchToEmbeddedWorkerContainer: patchOf('each injected container of a local-mode pod'),
  patchEmbeddedWorkerToPod: patchOf('a local-mode pod'),
});

const componentConfig = z.object({
  hypervisor: hypervisor.optional().describe('The agent on each GPU node.'),
  worker: imageAndTemplate("The worker's").optional().describe('The pods that serve GPUs to remote clients.'),
  client: client.optional().describe('What is injected into pods that ask for a GPU.'),
  nodeDiscovery: imageAndTemplate("The discovery Job's")
    .optional()
    .describe("The Job that lists a node's GPUs. Without it there are none to allocate."),
});

const rollingUpdatePolicy = z.object({
  autoUpdateHypervisor: optional.boolean('Rolls a changed hypervisor config out to running nodes.'),
  autoUpdateWorker: optional.boolean('Rolls a changed worker config out to running workloads.'),
  autoUpdateClient: optional.boolean('Rolls a changed client config out to running pods.'),
  batchPercentage: percent(100, 'The share of targets in each batch, from 1 to 100.'),
  batchInterval: z.string().default('1s').describe('The pause between a healthy batch and the next.'),
  maxDuration: z
    .string()
    .default('10m')
    .describe('How long a batch may take before it is reported as overdue.'),
  maintenanceWindow: z
    .object({
      includes: z
        .array(z.string())
        .optional()
        .describe('Cron lines, in UTC unless they start with CRON_TZ=<zone>.'),
    })
    .optional()
    .describe('A batch starts only in a minute that one of the lines matches.'),
});

const nodeManagerConfig = z.object({
  provisioningMode: z
    .enum(['Provisioned', 'AutoSelect', 'Karpenter'])
    .default('AutoSelect')
    .describe('Muster selects existing nodes, and buys none in any mode.'),
  nodeSelector: core<INodeSelector>('NodeSelector')
    .optional()
    .describe('Which Nodes join. Without it, none does.'),
  nodePoolRollingUpdatePolicy: rollingUpdatePolicy.optional().describe('Without it, nothing is rolled.'),
  nodeProvisioner: foreign('Which machines to buy.'),
  nodeCompaction: foreign('When to give up idle machines.'),
});

const capacityConfig = z.object({
  minResources: z
    .object({
      tflops: optional.quantity('Compute.'),
      vram: optional.quantity('GPU memory.'),
      cpu: optional.quantity('Cores.'),
      memory: optional.quantity('Host memory.'),
    })
    .optional()
    .describe('If it asks for anything, a pool with no nodes is not Running.'),
  maxResources: foreign('The most to buy.'),
  warmResources: foreign('What to keep idle.'),
  oversubscription: z
    .object({
      tflopsOversellRatio: int32()
        .min(100)
        .max(100_000)
        .default(500)
        .describe('Virtual compute, in percent of real.'),
      vramExpandToHostMem: percent(50, "The share of the host's memory that counts as virtual GPU memory."),
      vramExpandToHostDisk: percent(70, "The share of the host's disk that counts as virtual GPU memory."),
    })
    .optional()
    .describe('How the virtual capacity in status is reckoned.'),
});

export const poolSpec = z.object({
  componentConfig: componentConfig.optional().describe('What runs in the pool. It is required.'),
  nodeManagerConfig: nodeManagerConfig
    .optional()
    .describe('Which nodes belong, and how changes are rolled out.'),
  capacityConfig: capacityConfig.optional().describe("The pool's capacity."),
  qosConfig: z
    .object({
      defaultQoS: qosLevel()
        .optional()
        .describe('For clients that name none and whose limits exceed their requests.'),
      definitions: foreign('Priorities by level.'),
      pricing: foreign('Prices by level.'),
      evictionProtectionPriceRatio: foreign('The surcharge for protection from eviction.'),
    })
    .optional()
    .describe('Quality of service.'),
  schedulingConfigTemplate: optional.string(
    'A SchedulingConfigTemplate, whose `placement.mode` places shares and whose `hypervisor` part is passed to new hypervisors.',
  ),
});

const progressOf = <C extends string>(component: C) =>
  ({
    [component]: optional.string(`The hash of the desired ${component} config.`),
    [`${component}UpdateProgress`]: optional.int32('The percentage of targets that have it.'),
    [`${component}ConfigSynced`]: optional.boolean('True once all targets have it.'),
  }) as Record<C, z.ZodOptional<z.ZodString>> &
    Record<`${C}UpdateProgress`, z.ZodOptional<z.ZodNumber>> &
    Record<`${C}ConfigSynced`, z.ZodOptional<z.ZodBoolean>>;

const poolStatus = z.object({
  phase: z
    .enum(['Pending', 'Running', 'Updating', 'Destroying', 'Unknown'])
    .optional()
    .describe('Running when every node is.'),
  conditions: optional.conditions('Each rollout, and what blocks it.'),
  componentStatus: z
    .object({ ...progressOf('hypervisor'), ...progressOf('worker'), ...progressOf('client') })
    .optional()
    .describe('How far each rollout is.'),
  totalNodes: optional.int32('How many nodes belong.'),
  readyNodes: optional.int32('How many are Running.'),
  notReadyNodes: optional.int32('How many are not.'),
  totalGPUs: optional.int32('How many GPUs they have.'),
  ...capacityFields(),
  cluster: foreign('The TensorFusionCluster.'),
  runningAppsCnt: foreign('How many workloads hold GPUs.'),
  provisioningPhase: foreign('How far buying machines is.'),
  budgetExceeded: foreign('Which budget is spent.'),
  lastCompactionTime: foreign('When idle machines were last given up.'),
  savedCostsPerMonth: foreign('Savings so far.'),
  potentialSavingsPerMonth: foreign('Possible savings.'),
});

export type PoolSpec = z.output<typeof poolSpec>;
export type PoolStatus = z.output<typeof poolStatus>;
export type ComponentConfig = Required<z.input<typeof componentConfig>>;
export type GpuPool = Resource<z.input<typeof poolSpec> | undefined, PoolStatus>;
type SchedulingConfig = Resource<
  | (Partial<Record<'hypervisor' | 'autoScaling' | 'reBalancer', object>> & {
      placement?: { mode?: string; allowUsingLocalGPU?: boolean; gpuFilters?: object[] };
    })
  | undefined,
  never
>;

export const gpuPools = kindOf<GpuPool>(API_VERSION, 'GPUPool', { clusterScoped: true });

/** Read if TensorFusion's CRD for it is installed. */
export const schedulingConfigTemplates = kindOf<SchedulingConfig>(API_VERSION, 'SchedulingConfigTemplate', {
  clusterScoped: true,
});

/** Owners of client pods that say how many they want, so that scaling down is not mistaken for a missing replacement. */
export const SCALED_OWNERS = ['ReplicaSet', 'StatefulSet'].map((kind) =>
  kindOf<Resource<{ replicas?: number }, never>>('apps/v1', kind),
);

const OVERSUBSCRIPTION = '.spec.capacityConfig.oversubscription';
export const gpuPoolDefinition = define(gpuPools, {
  description: 'A set of GPU nodes, and the hypervisor, worker and client that run on them.',
  spec: poolSpec,
  status: poolStatus,
  columns: [
    ['Phase', 'string', '.status.phase'],
    ['Total Nodes', 'integer', '.status.totalNodes'],
    ['Total GPU', 'integer', '.status.totalGPUs'],
    ['Hypervisor', 'integer', '.status.componentStatus.hypervisorUpdateProgress'],
    ['Worker', 'integer', '.status.componentStatus.workerUpdateProgress'],
    ['Client', 'integer', '.status.componentStatus.clientUpdateProgress'],
    ['Total Tflops', 'string', '.status.totalTFlops'],
    ['Total VRAM', 'string', '.status.totalVRAM'],
    ['Available Tflops', 'string', '.status.availableTFlops', 'wide'],
    ['Available VRAM', 'string', '.status.availableVRAM', 'wide'],
    ['TFlops Oversubscription', 'string', `${OVERSUBSCRIPTION}.tflopsOversellRatio`, 'wide'],
    ['Default Scheduling Strategy', 'string', '.spec.schedulingConfigTemplate', 'wide'],
    ['Mode', 'string', '.status.mode', 'wide'],
  ],
});
