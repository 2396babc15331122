// Injects the client's libraries and settings into a pod.
import type { Container, Draft, Pod, PodSpec } from '../../../api/objects.ts';
import {
  defaultEnv,
  literal,
  mount,
  overrideEnv,
  restrictionsOf,
  withNonRootUser,
} from '../../../common/pods/edit.ts';
import { strategicMerge } from '../../../common/pods/strategic-merge.ts';
import { BUILT_FROM, COMPONENT, HASH, NATIVE_GPU, POOL, tf, WORKLOAD } from '../names.ts';
import { linkToHypervisor, requestGpus } from '../pod-template.ts';
import type { Revision } from '../rollout-state.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { shareAnnotations } from '../workload/build.ts';
import { CONNECTION, SELECTED_WORKLOAD } from './observe.ts';
import type { ClientRequest } from './validate.ts';

const LIBRARIES = { name: 'tf-libs', emptyDir: {} };
const LIBRARY_PATH = '/tensor-fusion';
const PRELOAD = { mountPath: '/etc/ld.so.preload', subPath: 'ld.so.preload', readOnly: true };
const INJECTOR = 'inject-lib';

export interface Injection {
  request: ClientRequest;
  revision: Revision<'client'>;
  settings: GpuPoolSettings;
  /** The TensorFusionConnection of a remote-mode pod. */
  connection: { name: string; namespace: string };
}

export const imageField = ({ share }: ClientRequest): 'embeddedModeImage' | 'remoteModeImage' =>
  share.isLocalGPU ? 'embeddedModeImage' : 'remoteModeImage';

function addLibraries(spec: PodSpec, containers: readonly Container[], image: string | undefined): void {
  const small = { cpu: '20m', memory: '64Mi' };
  const context = containers[0]?.securityContext;
  const injector: Container = {
    name: INJECTOR,
    image,
    resources: { requests: small, limits: small },
    securityContext: withNonRootUser(context && restrictionsOf(context), spec),
  };
  // A pod that is a copy of an injected one has it already.
  spec.initContainers = [...(spec.initContainers ?? []).filter(({ name }) => name !== INJECTOR), injector];
  mount(spec, injector, LIBRARIES, { mountPath: LIBRARY_PATH });
  for (const container of containers) {
    mount(spec, container, LIBRARIES, PRELOAD);
    mount(spec, container, LIBRARIES, { mountPath: LIBRARY_PATH });
    for (const name of ['TF_PREPEND_PATH', 'TF_PREPEND_LD_LIBRARY_PATH'])
      overrideEnv(container, { name, value: LIBRARY_PATH });
    delete container.resources?.requests?.[NATIVE_GPU];
    delete container.resources?.limits?.[NATIVE_GPU];
  }
}

export function endpointOf({ revision, settings }: Injection): string | undefined {
  return revision.config.operatorEndpoint || settings.connectionUrl;
}

function linkRemotely(container: Container, injection: Injection): void {
  const { connection } = injection;
  const { name, namespace } = connection;
  const query = `name=${encodeURIComponent(name)}&namespace=${encodeURIComponent(namespace)}`;
  const url = `${endpointOf(injection) ?? ''}/api/connection?${query}`;
  overrideEnv(
    container,
    { name: 'TENSOR_FUSION_CONNECTION_NAME', value: name },
    { name: 'TENSOR_FUSION_CONNECTION_NAMESPACE', value: namespace },
    { name: 'TENSOR_FUSION_OPERATOR_GET_CONNECTION_URL', value: literal(url) },
  );
}

function linkLocally({ spec }: Draft<Pod>, container: Container, { request }: Injection): void {
  linkToHypervisor(spec, container, request.pool.spec?.componentConfig?.hypervisor?.portNumber);
  defaultEnv(
    container,
    { name: 'TF_NVML_LIB_PATH', value: '/lib/x86_64-linux-gnu/libnvidia-ml.so.1' },
    { name: 'TF_CUDA_LIB_PATH', value: '/lib/x86_64-linux-gnu/libcuda.so' },
    { name: 'TENSOR_FUSION_NGPU_PATH', value: `${LIBRARY_PATH}/libcuda.so` },
  );
}

/** Called after the pool's patches, so that none can remove the labels by which a rollout finds the pod. */
function addMetadata({ metadata }: Draft<Pod>, { request, revision, connection }: Injection): void {
  const { share, pool, workload, containers } = request;
  metadata.labels = {
    ...metadata.labels,
    [POOL]: pool.metadata.name,
    [HASH]: revision.hash,
    ...(share.isLocalGPU ? { [COMPONENT]: 'worker', [WORKLOAD]: workload.name } : { [COMPONENT]: 'client' }),
  };
  metadata.annotations = {
    ...metadata.annotations,
    ...shareAnnotations(share, pool.metadata.name, containers),
    [tf('is-local-gpu')]: String(share.isLocalGPU ?? false),
    [BUILT_FROM]: revision.hash,
    ...(share.isLocalGPU
      ? { [tf('embedded-worker')]: 'true' }
      : { [SELECTED_WORKLOAD]: workload.name, [CONNECTION]: connection.name }),
  };
}

export function injected(original: Draft<Pod>, injection: Injection): Draft<Pod> {
  const { request, revision, settings } = injection;
  const { config } = revision;
  const local = request.share.isLocalGPU;
  const pod = structuredClone(original);
  const isChosen = ({ name }: Container) => request.containers.includes(name);

  addLibraries(pod.spec, pod.spec.containers.filter(isChosen), config[imageField(request)]);
  for (const container of pod.spec.containers.filter(isChosen)) {
    if (local) linkLocally(pod, container, injection);
    else linkRemotely(container, injection);
  }
  if (local && settings.schedulerName) pod.spec.schedulerName = settings.schedulerName;

  const containerPatch = local ? config.patchToEmbeddedWorkerContainer : config.patchToContainer;
  const patchIfChosen = (each: Container) => (isChosen(each) ? strategicMerge(each, containerPatch) : each);
  pod.spec.containers = pod.spec.containers.map(patchIfChosen);
  const patched = strategicMerge(pod, local ? config.patchEmbeddedWorkerToPod : config.patchToPod);
  addMetadata(patched, injection);
  if (local && !settings.schedulerName) requestGpus(patched);
  return patched;
}
