import { controllerOf, type Draft, type Labels, ownerReferenceTo, type Pod } from '../../../api/objects.ts';
import { defaultEnv, defaultResources } from '../../../common/pods/edit.ts';
import { formatQuantity, parseQuantity, ZERO } from '../../../lib/quantity.ts';
import { COMPONENT, HASH, POOL, tf, WORKLOAD } from '../names.ts';
import { linkToHypervisor, mainContainer, POD_SETTINGS, requestGpus, templateOf } from '../pod-template.ts';
import type { ComponentConfig, GpuPool } from '../pool/api.ts';
import type { Revision } from '../rollout-state.ts';
import type { WorkloadSpec } from './api.ts';
import { type Observed, workerSpecHash } from './observe.ts';

export const WORKER_PORT = 8000;
const CONTAINER = 'tensorfusion-worker';

/** What the allocator and the hypervisor read to give a pod its share of a GPU. */
export function shareAnnotations(spec: WorkloadSpec, pool: string, containers: readonly string[]): Labels {
  const { requests, limits } = spec.resources ?? {};
  const written = (amount: string | number | undefined) => formatQuantity(parseQuantity(amount) ?? ZERO);
  return {
    [tf('tflops-request')]: written(requests?.tflops),
    [tf('vram-request')]: written(requests?.vram),
    [tf('tflops-limit')]: written(limits?.tflops),
    [tf('vram-limit')]: written(limits?.vram),
    [tf('gpu-count')]: String(spec.gpuCount || 1),
    [tf('qos')]: spec.qos ?? 'medium',
    [tf('inject-container')]: containers.join(','),
    [POOL]: pool,
    ...(spec.gpuModel && { [tf('gpu-model')]: spec.gpuModel }),
  };
}

export function workerTemplate(config: ComponentConfig['worker'], hypervisorPort?: number): Draft<Pod> {
  const { metadata, spec } = templateOf(config);
  const worker = mainContainer(spec, CONTAINER, config.image);
  worker.name = CONTAINER;
  if (!worker.command?.length) worker.command = ['./tensor-fusion-worker', '-p', String(WORKER_PORT)];
  const port = { name: 'remote-vgpu', containerPort: WORKER_PORT, protocol: 'TCP' } as const;
  if (!worker.ports?.some((each) => each.containerPort === WORKER_PORT)) (worker.ports ??= []).push(port);
  linkToHypervisor(spec, worker, hypervisorPort);
  defaultEnv(worker, { name: 'LD_PRELOAD', value: '/home/app/libcuda_limiter.so' });
  defaultResources(worker, { requests: { cpu: '50m', memory: '128Mi' } });
  return { metadata, spec: { ...spec, ...POD_SETTINGS } };
}

/** What all of a workload's workers have in common. */
function workerPod(observed: Observed, pool: GpuPool, revision: Revision<'worker'>): Draft<Pod> {
  const { workload, settings } = observed;
  const hypervisorPort = pool.spec?.componentConfig?.hypervisor?.portNumber;
  const { metadata, spec } = workerTemplate(revision.config, hypervisorPort);
  const share = shareAnnotations(workload.spec ?? {}, pool.metadata.name, [CONTAINER]);
  const hash = `${revision.hash}-${workerSpecHash(workload)}`;
  const labels = { [COMPONENT]: 'worker', [WORKLOAD]: workload.metadata.name, [HASH]: hash };
  metadata.labels = { ...metadata.labels, ...labels };
  metadata.annotations = { ...metadata.annotations, ...share };
  if (settings.schedulerName) spec.schedulerName = settings.schedulerName;
  else requestGpus({ metadata, spec });
  const nodeAffinity = workload.spec?.nodeAffinity;
  if (nodeAffinity) spec.affinity = { ...spec.affinity, nodeAffinity };
  return { metadata, spec };
}

/** One for each connection that has no worker or, with `replicas`, as many as are missing. */
export function* missingWorkers(observed: Observed, pool: GpuPool, revision: Revision<'worker'>) {
  const { workload, workers, dedicated, wanted } = observed;
  const served = new Set(workers.map((pod) => controllerOf(pod)?.uid));
  const unserved = observed.connections.filter((each) => !served.has(each.metadata.uid));
  if (dedicated ? unserved.length === 0 : workers.length >= wanted) return;
  const { metadata, spec } = workerPod(observed, pool, revision);
  if (dedicated) {
    const annotations = { ...metadata.annotations, [tf('dedicated-worker')]: 'true' };
    for (const connection of unserved) {
      const identity = { name: connection.metadata.name, ownerReferences: [ownerReferenceTo(connection)] };
      yield { metadata: { ...metadata, ...identity, annotations }, spec };
    }
    return;
  }
  const generateName = `${workload.metadata.name}-tf-worker-`;
  for (let count = workers.length; count < wanted; count++)
    yield { metadata: { ...metadata, generateName }, spec };
}
