// The nodes and workloads of `muster ui --demo`. No image is pulled and no GPU exists.
import { simulatedNode } from '../../sandbox/node/simulated-node.ts';
import type { Manifest } from '../../simulate/store.ts';
import { type Script, scripted } from './scripts.ts';

const [H100, A100, L4] = ['NVIDIA-H100-80GB-HBM3', 'NVIDIA-A100-SXM4-80GB', 'NVIDIA-L4'];
const [RAY, TRAINER, VLLM] = ['rayproject/ray:2.61.0', 'example.com/trainer:3.2', 'vllm/vllm-openai:v0.11.0'];

function nodesWith(prefix: string, count: number, model: string, gpus: number) {
  const details = { labels: { 'nvidia.com/gpu.product': model }, capacity: { 'nvidia.com/gpu': `${gpus}` } };
  return Array.from({ length: count }, (_, index) => simulatedNode(`${prefix}-${index + 1}`, details));
}

export const demoNodes = () => [
  ...nodesWith('h100', 4, H100, 8),
  ...nodesWith('a100', 2, A100, 8),
  ...nodesWith('l4', 2, L4, 4),
];

type Gpus = [count: number, model: string];

function template(name: string, image: string, gpus?: Gpus, script?: Script) {
  const limits = { cpu: '4', memory: '32Gi', ...(gpus && { 'nvidia.com/gpu': gpus[0] }) };
  return {
    metadata: script && scripted(script),
    spec: {
      nodeSelector: gpus && { 'nvidia.com/gpu.product': gpus[1] },
      containers: [{ name, image, resources: { limits } }],
    },
  };
}

function manifest(apiVersion: string, kind: string, address: string, spec: object): Manifest {
  const [namespace, name] = address.split('/');
  return { apiVersion, kind, metadata: { namespace, name }, spec };
}

function mpiJob(
  address: string,
  workers: number,
  gpus: Gpus,
  scripts: { launcher?: Script; worker?: Script },
) {
  return manifest('kubeflow.org/v2beta1', 'MPIJob', address, {
    launcherCreationPolicy: 'WaitForWorkersReady',
    runPolicy: { backoffLimit: 0, cleanPodPolicy: 'Running' },
    mpiReplicaSpecs: {
      Launcher: {
        restartPolicy: 'Never',
        template: template('launcher', TRAINER, undefined, scripts.launcher),
      },
      Worker: { replicas: workers, template: template('worker', TRAINER, gpus, scripts.worker) },
    },
  });
}

function rayClusterSpec(replicas: number, gpus: Gpus, script?: Script) {
  return {
    rayVersion: '2.61.0',
    headGroupSpec: { rayStartParams: {}, template: template('head', RAY) },
    workerGroupSpecs: [
      {
        groupName: 'gpu',
        replicas,
        maxReplicas: 8,
        rayStartParams: {},
        template: template('worker', RAY, gpus, script),
      },
    ],
  };
}

function modelServing(address: string, replicas: number, entryTemplate: object) {
  return manifest('workload.serving.volcano.sh/v1alpha1', 'ModelServing', address, {
    replicas,
    schedulerName: 'default-scheduler',
    template: { roles: [{ name: 'server', workerReplicas: 0, entryTemplate }] },
  });
}

const ray = (kind: string, address: string, spec: object) => manifest('ray.io/v1', kind, address, spec);
const rayJobSpec = (entrypoint: string) => ({ entrypoint, rayClusterSpec: rayClusterSpec(2, [1, L4]) });

/** A batch is applied once the pods of the one before have nodes, so that the same workload is always left waiting. */
export const DEMO_BATCHES: readonly (readonly Manifest[])[] = [
  [
    mpiJob('research/llama-finetune', 2, [8, H100], { worker: 'pulls' }),
    mpiJob('research/tokenizer', 2, [1, L4], { launcher: 'succeeds' }),
    mpiJob('research/lr-ablation', 2, [1, A100], { launcher: 'fails' }),
    ray('RayCluster', 'research/notebook', rayClusterSpec(1, [2, A100])),
    ray('RayJob', 'research/hparam-sweep', {
      ...rayJobSpec('python sweep.py'),
      shutdownAfterJobFinishes: true,
      suspend: true,
    }),
    ray('RayCluster', 'data/feature-build', rayClusterSpec(1, [2, A100], 'runsOutOfMemory')),
    ray('RayCronJob', 'data/nightly-eval', {
      schedule: '0 2 * * *',
      jobTemplate: rayJobSpec('python eval.py'),
    }),
    modelServing('serving/chat', 3, template('engine', 'vllm/vllm-openai:v0.10.2', [2, A100])),
    modelServing('serving/embeddings', 3, template('engine', VLLM, [1, L4], 'pulls')),
    modelServing('serving/reranker', 1, template('engine', 'example.com/reranker:v2', [1, L4], 'lacksImage')),
  ],
  [
    mpiJob('research/pretrain-70b', 4, [8, H100], {}),
    modelServing('serving/chat', 3, template('engine', VLLM, [2, A100])),
  ],
];
