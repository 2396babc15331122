import type { Container, Draft, Pod, PodSpec, Problem } from '../../../api/objects.ts';
import { defaultEnv, literal, overrideEnv } from '../../../common/pods/edit.ts';
import { patchProblems, strategicMerge } from '../../../common/pods/strategic-merge.ts';
import { COMPONENT, HASH, NATIVE_GPU, POOL, tf, WORKLOAD } from '../labels.ts';
import { BUILT_FROM, type ConfigOf, type Revision } from '../ledger.ts';
import { linkToHypervisor, mount } from '../template.ts';
import { shareAnnotations } from '../worker/worker-pod.ts';
import { SELECTED_WORKLOAD } from './pods.ts';
import type { ClientRequest } from './request.ts';

/** On a remote-mode pod, since the operator's cache holds no pod's env. */
export const CONNECTION = 'muster.dev/connection';

const LIBRARIES = { name: 'tf-libs', emptyDir: {} };
const LIBRARY_PATH = '/tensor-fusion';
const INJECTOR = 'inject-lib';
const NOBODY = 65534;
const PATCHES = [
  'patchToPod',
  'patchToContainer',
  'patchToEmbeddedWorkerContainer',
  'patchEmbeddedWorkerToPod',
] as const;

export interface Injection {
  request: ClientRequest;
  revision: Revision<'client'>;
  schedulerName: string;
  /** The TensorFusionConnection of a remote-mode pod. */
  connection: { name: string; namespace: string };
}

export function clientProblems(config: ConfigOf<'client'>): Problem[] {
  const problems = PATCHES.flatMap((field) => patchProblems(config[field], field));
  if (!config.remoteModeImage && !config.embeddedModeImage)
    problems.push({ field: 'remoteModeImage', message: 'is required, unless embeddedModeImage is given' });
  return problems;
}

export function imageFor({ request, revision }: Pick<Injection, 'request' | 'revision'>): string | undefined {
  return revision.config[request.share.isLocalGPU ? 'embeddedModeImage' : 'remoteModeImage'] || undefined;
}

/**
 * The restrictions of a container that it serves, so that it passes the Pod Security level that the pod passes. Its
 * image may name no user, and the kubelet would then refuse to run it as non-root.
 */
function securityOfInjector(
  { securityContext: shared }: PodSpec,
  served?: Container,
): Container['securityContext'] {
  const own = served?.securityContext;
  const { runAsNonRoot, runAsUser, runAsGroup, seccompProfile, allowPrivilegeEscalation, capabilities } =
    own ?? {};
  const lacksUser = (runAsNonRoot ?? shared?.runAsNonRoot) && (runAsUser ?? shared?.runAsUser) === undefined;
  const context = {
    runAsNonRoot,
    runAsUser: lacksUser ? NOBODY : runAsUser,
    runAsGroup,
    seccompProfile,
    allowPrivilegeEscalation,
    capabilities: capabilities?.drop && { drop: capabilities.drop },
  };
  return own || lacksUser ? context : undefined;
}

function addLibraries(
  { spec }: Draft<Pod>,
  containers: readonly Container[],
  image: string | undefined,
): void {
  const modest = { cpu: '20m', memory: '64Mi' };
  const injector: Container = {
    name: INJECTOR,
    image,
    resources: { requests: modest, limits: modest },
    securityContext: securityOfInjector(spec, containers[0]),
  };
  // A pod that is a copy of an injected one has it already.
  spec.initContainers = [...(spec.initContainers ?? []).filter(({ name }) => name !== INJECTOR), injector];
  mount(spec, injector, LIBRARIES, { mountPath: LIBRARY_PATH });
  for (const container of containers) {
    mount(spec, container, LIBRARIES, {
      mountPath: '/etc/ld.so.preload',
      subPath: 'ld.so.preload',
      readOnly: true,
    });
    mount(spec, container, LIBRARIES, { mountPath: LIBRARY_PATH });
    overrideEnv(
      container,
      { name: 'TF_PREPEND_PATH', value: LIBRARY_PATH },
      { name: 'TF_PREPEND_LD_LIBRARY_PATH', value: LIBRARY_PATH },
    );
    delete container.resources?.requests?.[NATIVE_GPU];
    delete container.resources?.limits?.[NATIVE_GPU];
  }
}

function linkRemotely(container: Container, { revision, connection }: Injection): void {
  const { name, namespace } = connection;
  const query = `name=${encodeURIComponent(name)}&namespace=${encodeURIComponent(namespace)}`;
  const url = `${revision.config.operatorEndpoint ?? ''}/api/connection?${query}`;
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

/** Last, so that no patch can take a pod out of its rollout. */
function stamp({ metadata }: Draft<Pod>, { request, revision, connection }: Injection): void {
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
  const { request, revision, schedulerName } = injection;
  const { config } = revision;
  const local = request.share.isLocalGPU;
  const pod = structuredClone(original);
  const isChosen = ({ name }: Container) => request.containers.includes(name);

  addLibraries(pod, pod.spec.containers.filter(isChosen), imageFor(injection));
  for (const container of pod.spec.containers.filter(isChosen)) {
    if (local) linkLocally(pod, container, injection);
    else linkRemotely(container, injection);
  }
  if (local) pod.spec.schedulerName = schedulerName;

  const containerPatch = local ? config.patchToEmbeddedWorkerContainer : config.patchToContainer;
  pod.spec.containers = pod.spec.containers.map((each) =>
    isChosen(each) ? strategicMerge(each, containerPatch) : each,
  );
  const patched = strategicMerge(pod, local ? config.patchEmbeddedWorkerToPod : config.patchToPod);
  stamp(patched, injection);
  return patched;
}
