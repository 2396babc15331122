// What the hypervisor, discovery, worker and client pods have in common.
import type { IVolume } from 'kubernetes-models/v1';
import * as z from 'zod';
import type { Container, Draft, Pod, PodSpec, PodTemplate } from '../../api/objects.ts';
import { defaultEnv, envFromField, mount } from '../../common/pods/edit.ts';
import { TENSOR_FUSION_SCHEDULER } from './names.ts';
import { GATE, GPU_IDS, isGated } from './shares/accounting.ts';

export const POD_SETTINGS = { enableServiceLinks: false, terminationGracePeriodSeconds: 5 };
export const DATA_PATH = '/run/tensor-fusion';
export const DATA = hostFolder('tf-data', DATA_PATH);
export const ALL_DEVICES = { name: 'NVIDIA_VISIBLE_DEVICES', value: 'all' };
export const DEFAULT_HYPERVISOR_PORT = 8000;

const mappings = z.array(z.looseObject({})).nullish();
const texts = z.record(z.string(), z.string()).nullish();
const resources = z.looseObject({}).nullish();
const containerSchema = z.looseObject({ env: mappings, volumeMounts: mappings, ports: mappings, resources });
const containers = z.array(containerSchema).nullish();

/** The CRD stores a `podTemplate` unchecked. This checks the parts that are edited; the API server checks the rest. */
export const podTemplateSchema = z.looseObject({
  spec: z.never('belongs under `template`').optional(),
  template: z
    .looseObject({
      metadata: z.looseObject({ labels: texts, annotations: texts }).nullish(),
      spec: z
        .looseObject({ containers, initContainers: containers, volumes: mappings, tolerations: mappings })
        .nullish(),
    })
    .nullish(),
});

/** A copy that may be edited. */
export function templateOf({ podTemplate }: { podTemplate?: unknown }): Draft<Pod> {
  const { template } = (podTemplate ?? {}) as { template?: Partial<PodTemplate> };
  const { metadata, spec } = structuredClone(template) ?? {};
  return {
    metadata: { labels: metadata?.labels, annotations: metadata?.annotations },
    spec: { ...spec, containers: spec?.containers ?? [] },
  };
}

/** The container of this name, else the template's first, else a new one. `image` wins over the template's. */
export function mainContainer(spec: PodSpec, name: string, image: string | undefined): Container {
  const container = spec.containers.find((each) => each.name === name) ?? (spec.containers[0] ??= { name });
  container.name ||= name;
  container.image = image || container.image;
  return container;
}

export function hostFolder(name: string, path: string): IVolume {
  return { name, hostPath: { path, type: 'DirectoryOrCreate' } };
}

/** Keeps the pod from its scheduler until the allocator has chosen its GPUs. */
export function requestGpus({ metadata, spec }: Draft<Pod>): void {
  // A copy of a placed pod, or a template written for TensorFusion, has these.
  delete metadata.annotations?.[GPU_IDS];
  if (spec.schedulerName === TENSOR_FUSION_SCHEDULER) spec.schedulerName = 'default-scheduler';
  if (!isGated({ spec })) spec.schedulingGates = [...(spec.schedulingGates ?? []), { name: GATE }];
}

/** Lets a container that uses a GPU find its node's hypervisor, and share memory with it. */
export function linkToHypervisor(spec: PodSpec, container: Container, port = DEFAULT_HYPERVISOR_PORT): void {
  mount(spec, container, DATA, {
    mountPath: `${DATA_PATH}/shm`,
    subPathExpr: 'shm/$(POD_NAMESPACE)/$(POD_NAME)',
    mountPropagation: 'HostToContainer',
  });
  defaultEnv(
    container,
    ALL_DEVICES,
    envFromField('HYPERVISOR_IP', 'status.hostIP'),
    { name: 'HYPERVISOR_PORT', value: String(port) },
    envFromField('POD_NAME', 'metadata.name'),
    envFromField('POD_NAMESPACE', 'metadata.namespace'),
    { name: 'CONTAINER_NAME', value: container.name },
  );
}
