import type { Draft, Labels, Pod } from '../../../api/objects.ts';
import { defaultEnv } from '../../../common/pods/edit.ts';
import { formatQuantity, parseQuantity, ZERO } from '../../../lib/quantity.ts';
import { COMPONENT, HASH, POOL, tf, WORKLOAD } from '../names.ts';
import {
  defaultResources,
  linkToHypervisor,
  mainContainer,
  POD_SETTINGS,
  templateOf,
} from '../pod-template.ts';
import type { ComponentConfig, GpuPool } from '../pool/api.ts';
import type { Revision } from '../rollout-state.ts';
import type { Workload, WorkloadSpec } from './api.ts';
import { workerSpecHash } from './observe.ts';

export const WORKER_PORT = 8000;
const CONTAINER = 'tensorfusion-worker';

/** What TensorFusion's scheduler and hypervisor read to give a pod its share of a GPU. */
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

/** Without a name. */
export function workerPod(
  workload: Workload,
  pool: GpuPool,
  revision: Revision<'worker'>,
  schedulerName: string,
): Draft<Pod> {
  const hypervisorPort = pool.spec?.componentConfig?.hypervisor?.portNumber;
  const { metadata, spec } = workerTemplate(revision.config, hypervisorPort);
  const nodeAffinity = workload.spec?.nodeAffinity;
  return {
    metadata: {
      labels: {
        ...metadata.labels,
        [COMPONENT]: 'worker',
        [WORKLOAD]: workload.metadata.name,
        [HASH]: `${revision.hash}-${workerSpecHash(workload)}`,
      },
      annotations: {
        ...metadata.annotations,
        ...shareAnnotations(workload.spec ?? {}, pool.metadata.name, [CONTAINER]),
      },
    },
    spec: { ...spec, schedulerName, ...(nodeAffinity && { affinity: { ...spec.affinity, nodeAffinity } }) },
  };
}
