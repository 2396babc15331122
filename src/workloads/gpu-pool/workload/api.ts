import type { INodeAffinity } from 'kubernetes-models/v1';
import * as z from 'zod';
import type { Resource } from '../../../api/objects.ts';
import { conditions, core } from '../../../api/schema.ts';
import { count, define, flag, foreign, gpuShare, kindOf, qosLevel, text } from '../schema.ts';

export const workloadSpec = z.object({
  replicas: count('How many workers. Without it, there is one for each client.'),
  poolName: text('The GPUPool. Without it, the default pool.'),
  resources: z
    .object({
      requests: gpuShare().describe('What each worker is sure of.'),
      limits: gpuShare().describe('The most that each worker may use.'),
    })
    .optional()
    .describe("Each worker's share of a GPU."),
  qos: qosLevel().optional().describe('The quality of service; medium if unset.'),
  isLocalGPU: flag('Clients run on the GPU node themselves, and need no workers.'),
  gpuModel: text('The GPU model to run on.'),
  gpuCount: count('GPUs for each worker; 1 if unset.'),
  nodeAffinity: core<INodeAffinity>('NodeAffinity').optional().describe('Where workers may run.'),
  autoScalingConfig: foreign('Autoscaling of replicas and shares.'),
});

const workloadStatus = z.object({
  phase: z
    .enum(['Pending', 'Running', 'Failed', 'Unknown'])
    .optional()
    .describe('Running when all workers are ready.'),
  conditions: conditions().optional().describe('Whether it is ready, and why not.'),
  workerCount: count('How many workers exist.'),
  readyWorkers: count('How many are ready.'),
  podTemplateHash: text('The revision that its workers should have.'),
  recommendation: foreign("The autoscaler's advice."),
  appliedRecommendedReplicas: foreign('Replicas that follow the advice.'),
  activeCronScalingRule: foreign('The scaling rule in force.'),
});

const connectionSpec = z.object({
  workloadName: z.string().describe('The TensorFusionWorkload that serves it.'),
  clientPod: z.string().describe('The pod that it is for.'),
});

const connectionStatus = z.object({
  phase: text('Running once its worker is ready, else Pending.'),
  workerName: text("The worker's pod."),
  connectionURL: text('Where the client finds its worker.'),
});

export type WorkloadSpec = z.output<typeof workloadSpec>;
export type WorkloadStatus = z.output<typeof workloadStatus>;
export type Workload = Resource<WorkloadSpec | undefined, WorkloadStatus>;
export type Connection = Resource<z.output<typeof connectionSpec>, z.output<typeof connectionStatus>>;

export const workloads = kindOf<Workload>('TensorFusionWorkload', 'namespace');
export const workloadProfiles = kindOf<Workload>('WorkloadProfile', 'namespace');
export const connections = kindOf<Connection>('TensorFusionConnection', 'namespace');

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
