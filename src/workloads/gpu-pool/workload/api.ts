import type { INodeAffinity } from 'kubernetes-models/v1';
import * as z from 'zod';
import { kindOf } from '../../../api/kind.ts';
import type { Resource } from '../../../api/objects.ts';
import { core, optional } from '../../../api/schema.ts';
import { API_VERSION, define, foreign, gpuShare, qosLevel } from '../schema.ts';

export const workloadSpec = z.object({
  replicas: optional.int32('How many workers. Without it, there is one for each client.'),
  poolName: optional.string('The GPUPool. Without it, the default pool.'),
  resources: z
    .object({
      requests: gpuShare().describe('What each worker is sure of.'),
      limits: gpuShare().describe('The most that each worker may use.'),
    })
    .optional()
    .describe("Each worker's share of a GPU."),
  qos: qosLevel().optional().describe('The quality of service; medium if unset.'),
  isLocalGPU: optional.boolean('Clients run on the GPU node themselves, and need no workers.'),
  gpuModel: optional.string('The GPU model to run on.'),
  gpuCount: optional.int32('GPUs for each worker; 1 if unset.'),
  nodeAffinity: core<INodeAffinity>('NodeAffinity').optional().describe('Where workers may run.'),
  autoScalingConfig: foreign('Autoscaling of replicas and shares.'),
});

const workloadStatus = z.object({
  phase: z
    .enum(['Pending', 'Running', 'Failed', 'Unknown'])
    .optional()
    .describe('Running when all workers are ready.'),
  conditions: optional.conditions('Whether it is ready, and why not.'),
  workerCount: optional.int32('How many workers exist.'),
  readyWorkers: optional.int32('How many are ready.'),
  podTemplateHash: optional.string('The revision that its workers should have.'),
  recommendation: foreign("The autoscaler's advice."),
  appliedRecommendedReplicas: foreign('Replicas that follow the advice.'),
  activeCronScalingRule: foreign('The scaling rule in force.'),
});

const connectionSpec = z.object({
  workloadName: z.string().describe('The TensorFusionWorkload that serves it.'),
  clientPod: z.string().describe('The pod that it is for.'),
});

const connectionStatus = z.object({
  phase: optional.string('Running once its worker is ready, else Pending.'),
  workerName: optional.string("The worker's pod."),
  connectionURL: optional.string('Where the client finds its worker.'),
});

export type WorkloadSpec = z.output<typeof workloadSpec>;
export type WorkloadStatus = z.output<typeof workloadStatus>;
export type Workload = Resource<WorkloadSpec | undefined, WorkloadStatus>;
export type Connection = Resource<z.output<typeof connectionSpec>, z.output<typeof connectionStatus>>;

export const workloads = kindOf<Workload>(API_VERSION, 'TensorFusionWorkload');
export const workloadProfiles = kindOf<Workload>(API_VERSION, 'WorkloadProfile');
export const connections = kindOf<Connection>(API_VERSION, 'TensorFusionConnection');

export const workloadDefinition = define(workloads, {
  description: 'The worker pods that serve GPUs to a set of clients.',
  spec: workloadSpec,
  status: workloadStatus,
  columns: [
    ['Phase', 'string', '.status.phase'],
    ['Replicas', 'integer', '.spec.replicas'],
    ['Worker Count', 'integer', '.status.workerCount'],
    ['Ready Workers', 'integer', '.status.readyWorkers'],
    ['Pool Name', 'string', '.spec.poolName'],
    ['QoS', 'string', '.spec.qos'],
    ['Pod Template Hash', 'string', '.status.podTemplateHash', 'wide'],
    ['Is Local GPU', 'boolean', '.spec.isLocalGPU', 'wide'],
    ['GPU Number', 'integer', '.spec.gpuCount', 'wide'],
  ],
});

export const workloadProfileDefinition = define(workloadProfiles, {
  description: 'A share of a GPU that client pods can ask for by name.',
  spec: workloadSpec,
  status: z.object({}),
});

export const connectionDefinition = define(connections, {
  description: 'The link between a client pod and its worker.',
  spec: connectionSpec,
  status: connectionStatus,
  columns: [
    ['Phase', 'string', '.status.phase'],
    ['Worker Name', 'string', '.status.workerName'],
    ['Workload Name', 'string', '.spec.workloadName'],
    ['Client Pod', 'string', '.spec.clientPod'],
  ],
});
