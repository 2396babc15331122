// Writes a request into a job's pod templates. These change their first argument.
import type { Container, PodSpec } from '../../api/objects.ts';
import { defaultEnv, literal, overrideEnv, restrictionsOf } from '../../common/pods/edit.ts';
import { isGpuResource } from '../../common/pods/requests.ts';
import { UserError } from '../../lib/user-error.ts';
import type { JobRequest } from './request.ts';
import { ARCHIVE_VOLUME } from './stored-code.ts';

export const CODE_PATH = '/muster/code';
const ARCHIVE_PATH = '/muster/archive';
const CODE_VOLUME = 'muster-code';
const UNPACK = 'unpack-code';
const NVIDIA = 'nvidia.com/gpu';

export function mainOf(spec: PodSpec | undefined, name?: string): Container {
  const main = spec?.containers.find((each) => each.name === name) ?? spec?.containers[0];
  if (!main) throw new UserError('a pod template of the manifest has no container');
  return main;
}

/** With a GPU, it still fits the smallest GPU machines of the clouds, which have 4 CPUs and 16 GiB. */
export function defaultSize(gpus = 0): Container['resources'] {
  const [cpu, memory] = gpus > 0 ? [3 * gpus, `${12 * gpus}Gi`] : [1, '4Gi'];
  return { requests: { cpu: String(cpu), memory }, limits: { memory } };
}

const replacing = <T extends { name: string }>(list: readonly T[] | undefined, ...items: T[]): T[] => [
  ...(list ?? []).filter(({ name }) => !items.some((item) => item.name === name)),
  ...items,
];

function setGpus(spec: PodSpec, main: Container, gpus: number, resource: string | undefined): void {
  const { requests = {}, limits = {} } = main.resources ?? {};
  const present = Object.keys({ ...requests, ...limits }).filter(isGpuResource);
  const key = resource ?? present[0] ?? NVIDIA;
  for (const name of [...present, key])
    for (const list of [requests, limits]) Reflect.deleteProperty(list, name);
  main.resources = { ...main.resources, requests, limits: { ...limits, ...(gpus > 0 && { [key]: gpus }) } };
  if (gpus === 0) return;
  main.env = main.env?.filter(({ name, value }) => name !== 'NVIDIA_VISIBLE_DEVICES' || value !== 'void');
  // GPU nodes are usually tainted with the resource's name, and not every cluster adds the toleration by itself.
  if (!spec.tolerations?.some((each) => each.key === key))
    spec.tolerations = [...(spec.tolerations ?? []), { key, operator: 'Exists', effect: 'NoSchedule' }];
}

/** For the pods that compute. */
export function setSize(spec: PodSpec, main: Container, request: JobRequest): void {
  const { cpus, memory, gpus, gpuResource, nodeSelector } = request;
  const { requests, limits } = main.resources ?? {};
  if (cpus ?? memory) {
    main.resources = {
      ...main.resources,
      requests: { ...requests, ...(cpus && { cpu: cpus }), ...(memory && { memory }) },
      limits: {
        ...limits,
        ...(cpus && limits?.cpu !== undefined && { cpu: cpus }),
        ...(memory && { memory }),
      },
    };
  }
  if (gpus !== undefined) setGpus(spec, main, gpus, gpuResource);
  if (nodeSelector) spec.nodeSelector = { ...spec.nodeSelector, ...nodeSelector };
}

/** Or NVIDIA's runtime would show a CUDA image all the GPUs of its node. */
export function hideGpus(container: Container): void {
  defaultEnv(container, { name: 'NVIDIA_VISIBLE_DEVICES', value: 'void' });
}

function cpuAndMemory({ resources }: Container): Container['resources'] {
  const only = (list = {}) =>
    Object.fromEntries(Object.entries(list).filter(([name]) => name === 'cpu' || name === 'memory'));
  return { requests: only(resources?.requests), limits: only(resources?.limits) } as Container['resources'];
}

/** Each pod unpacks its own copy, which it may write to. The init container asks for no more than the pod has anyway. */
function addCode(spec: PodSpec, main: Container, parts: NonNullable<JobRequest['code']>): void {
  const sources = parts.map(({ name }) => ({ configMap: { name } }));
  const code = { name: CODE_VOLUME, mountPath: CODE_PATH };
  spec.volumes = replacing(
    spec.volumes,
    { name: ARCHIVE_VOLUME, projected: { sources } },
    { name: CODE_VOLUME, emptyDir: {} },
  );
  const unpack: Container = {
    name: UNPACK,
    image: main.image,
    imagePullPolicy: main.imagePullPolicy,
    command: ['/bin/sh', '-c', `cat ${ARCHIVE_PATH}/part-* | tar -xzof - -C ${CODE_PATH}`],
    resources: cpuAndMemory(main),
    securityContext: main.securityContext && restrictionsOf(main.securityContext),
    volumeMounts: [{ name: ARCHIVE_VOLUME, mountPath: ARCHIVE_PATH, readOnly: true }, code],
  };
  spec.initContainers = [unpack, ...(spec.initContainers ?? []).filter(({ name }) => name !== UNPACK)];
  main.volumeMounts = replacing(main.volumeMounts, code);
  main.workingDir ??= CODE_PATH;
}

/** A manifest that --dry-run printed names code that was never stored. */
function dropCode(spec: PodSpec, main: Container): void {
  if (!spec.volumes?.some(({ name }) => name === ARCHIVE_VOLUME)) return;
  spec.volumes = spec.volumes.filter(({ name }) => name !== ARCHIVE_VOLUME && name !== CODE_VOLUME);
  spec.initContainers = spec.initContainers?.filter(({ name }) => name !== UNPACK);
  main.volumeMounts = main.volumeMounts?.filter(({ name }) => name !== CODE_VOLUME);
  if (main.workingDir === CODE_PATH) main.workingDir = undefined;
}

function addVolumes(spec: PodSpec, main: Container, volumes: NonNullable<JobRequest['volume']>): void {
  for (const { claim, path } of volumes) {
    const known = spec.volumes?.find((each) => each.persistentVolumeClaim?.claimName === claim);
    const name = known?.name ?? `volume-${spec.volumes?.length ?? 0}`;
    if (!known)
      spec.volumes = [...(spec.volumes ?? []), { name, persistentVolumeClaim: { claimName: claim } }];
    const others = main.volumeMounts?.filter(({ mountPath }) => mountPath !== path) ?? [];
    main.volumeMounts = [...others, { name, mountPath: path }];
  }
}

export function setImage(spec: PodSpec, main: Container, { image, imagePullSecret }: JobRequest): void {
  if (image) main.image = image;
  if (imagePullSecret)
    spec.imagePullSecrets = [
      ...(spec.imagePullSecrets ?? []).filter(({ name }) => name !== imagePullSecret),
      { name: imagePullSecret },
    ];
}

/** For every pod that runs the user's code. Call it after `setSize`. */
export function setEnvironment(spec: PodSpec, main: Container, request: JobRequest): void {
  const { env = {}, secret = [], volume = [], serviceAccount, code } = request;
  setImage(spec, main, request);
  overrideEnv(main, ...Object.entries(env).map(([name, value]) => ({ name, value: literal(value) })));
  const fresh = secret.filter((name) => !main.envFrom?.some(({ secretRef }) => secretRef?.name === name));
  if (fresh.length > 0)
    main.envFrom = [...(main.envFrom ?? []), ...fresh.map((name) => ({ secretRef: { name } }))];
  if (serviceAccount) spec.serviceAccountName = serviceAccount;
  addVolumes(spec, main, volume);
  if (code) addCode(spec, main, code);
  else dropCode(spec, main);
}
