// The workloads that every side is given, as small as a real manifest gets.
import { isTrue } from '../src/api/conditions.ts';
import type { Kind } from '../src/api/kind.ts';
import type { Resource } from '../src/api/objects.ts';
import { modelServings } from '../src/workloads/model-serving/api.ts';
import { mpiJobs } from '../src/workloads/mpi/api.ts';
import { rayClusters } from '../src/workloads/ray/cluster/api/index.ts';
import { rayJobs } from '../src/workloads/ray/job/api.ts';

export const NAMESPACE = 'default';

export interface Status {
  state?: string;
  readyWorkerReplicas?: number;
  availableReplicas?: number;
  jobId?: string;
  jobStatus?: string;
  conditions?: { type: string; status: string }[];
  replicaStatuses?: { Worker?: { active?: number } };
}

export type Live = Resource<unknown, Status>;

/** Workloads of one kind and size. */
export interface Shape {
  kind: Kind<Live>;
  spec: object;
  pods: number;
  /** The label on each pod that holds its workload's name. */
  podLabel: string;
  isReady: (status: Status) => boolean;
  /** Under load its peer creates the Services once the pods run, which spares the updates of their endpoints. */
  servicesLast?: boolean;
}

const resources = { requests: { cpu: '100m', memory: '1Gi' }, limits: { cpu: '1', memory: '1Gi' } };
const template = (name: string, image: string) => ({ spec: { containers: [{ name, image, resources }] } });

function rayClusterSpec(workers: number): object {
  const group = (name: string) => ({ rayStartParams: {}, template: template(name, 'rayproject/ray:2.54.0') });
  return {
    rayVersion: '2.54.0',
    headGroupSpec: group('ray-head'),
    workerGroupSpecs: [
      {
        groupName: 'workers',
        replicas: workers,
        minReplicas: 0,
        maxReplicas: 10_000,
        ...group('ray-worker'),
      },
    ],
  };
}

export function rayCluster(workers: number): Shape {
  return {
    kind: rayClusters as Kind<Live>,
    spec: rayClusterSpec(workers),
    pods: workers + 1,
    podLabel: 'ray.io/cluster',
    isReady: ({ state, readyWorkerReplicas = 0 }) => state === 'ready' && readyWorkerReplicas === workers,
  };
}

/** With a head and no workers. It counts as ready once it runs. */
export function rayJob(): Shape {
  return {
    kind: rayJobs as Kind<Live>,
    spec: { entrypoint: 'python train.py', submissionMode: 'HTTPMode', rayClusterSpec: rayClusterSpec(0) },
    pods: 1,
    podLabel: 'ray.io/cluster',
    isReady: ({ jobStatus }) => jobStatus === 'RUNNING',
  };
}

export function mpiJob(workers: number): Shape {
  const role = (name: string, replicas: number) => ({ replicas, template: template(name, 'mpi-pi:openmpi') });
  return {
    kind: { ...mpiJobs, version: 'v2beta1' } as Kind<Live>,
    spec: { mpiReplicaSpecs: { Launcher: role('launcher', 1), Worker: role('worker', workers) } },
    pods: workers + 1,
    podLabel: 'training.kubeflow.org/job-name',
    isReady: ({ conditions, replicaStatuses }) =>
      isTrue(conditions, 'Running') && replicaStatuses?.Worker?.active === workers,
  };
}

/** Each group has a prefill and a decode role, of an entry and four workers each. */
export function modelServing(groups: number): Shape {
  const role = (name: string) => ({
    name,
    replicas: 1,
    workerReplicas: 4,
    entryTemplate: template('entry', 'vllm/vllm-openai:v0.11.0'),
    workerTemplate: template('worker', 'vllm/vllm-openai:v0.11.0'),
  });
  return {
    kind: modelServings as Kind<Live>,
    spec: {
      replicas: groups,
      schedulerName: 'default-scheduler',
      template: { roles: [role('prefill'), role('decode')] },
    },
    pods: groups * 10,
    podLabel: 'modelserving.volcano.sh/name',
    isReady: ({ availableReplicas }) => availableReplicas === groups,
    servicesLast: true,
  };
}

export const manifestOf = ({ spec }: Shape, name: string) => ({
  metadata: { name, namespace: NAMESPACE },
  spec,
});

export const numbered = (prefix: string, count: number): string[] =>
  Array.from({ length: count }, (_, index) => `${prefix}-${index}`);
