// The spec of a RayJob from a request, alone or on top of a manifest's.
import { stringify } from 'yaml';
import { shellQuote } from '../../api/names.ts';
import type { Container, PodSpec } from '../../api/objects.ts';
import { UserError } from '../../lib/user-error.ts';
import { AGENT_PORT, isRayAtLeast } from '../../workloads/ray/cluster/spec.ts';
import { type RayJobSpec, selectedCluster } from '../../workloads/ray/job/api.ts';
import { readRuntimeEnv } from '../../workloads/ray/job/jobs-api.ts';
import { SUBMITTER_CONTAINER } from '../../workloads/ray/job/names.ts';
import { defaultSize, hideGpus, mainOf, setEnvironment, setImage, setSize } from './pods.ts';
import type { JobRequest } from './request.ts';

type ClusterSpec = NonNullable<RayJobSpec['rayClusterSpec']>;
type Group = NonNullable<ClusterSpec['workerGroupSpecs']>[number];

const FIRST_RAY_WITH_TOKENS = 52;
const FOR_OWN_PODS = [
  'image',
  'workers',
  'gpus',
  'cpus',
  'memory',
  'env',
  'secret',
  'volume',
  'nodeSelector',
  'serviceAccount',
] as const;

/** Only the tags of Ray's own images say which release is in them. */
const rayVersionOf = (image = '') => /(?:^|\/)rayproject\/ray[\w-]*:(\d+\.\d+\.\d+)/.exec(image)?.[1];

/** Every release of Ray answers here. The usual probes wait 10 s, and need `wget` unless the release is known. */
function rayNode(name: string, image: string | undefined, gpus: number | undefined): { spec: PodSpec } {
  const check = { httpGet: { path: '/api/local_raylet_healthz', port: AGENT_PORT }, timeoutSeconds: 5 };
  const main: Container = {
    name,
    image,
    resources: defaultSize(gpus),
    readinessProbe: { ...check, periodSeconds: 2, failureThreshold: 25 },
    livenessProbe: { ...check, initialDelaySeconds: 30, periodSeconds: 5, failureThreshold: 120 },
  };
  if (!gpus) hideGpus(main);
  return { spec: { containers: [main] } };
}

/** Without workers, the command runs where the GPUs are, so a script need not use Ray at all. */
export function defaultRaySpec({ image, workers, gpus }: JobRequest): RayJobSpec {
  const rayVersion = rayVersionOf(image);
  const hasTokens = rayVersion && isRayAtLeast({ rayVersion }, FIRST_RAY_WITH_TOKENS);
  return {
    shutdownAfterJobFinishes: true,
    rayClusterSpec: {
      rayVersion,
      authOptions: hasTokens ? { mode: 'token' } : undefined,
      headGroupSpec: {
        rayStartParams: workers ? { 'num-cpus': '0' } : {},
        template: rayNode('head', image, workers ? 0 : gpus),
      },
    },
  };
}

function setWorkers(cluster: ClusterSpec, request: JobRequest): void {
  const { workers, gpus, cpus, memory } = request;
  const groups = cluster.workerGroupSpecs ?? [];
  if (groups.length > 1 && (workers ?? gpus ?? cpus ?? memory) !== undefined) {
    const names = groups.map(({ groupName }) => groupName).join(', ');
    throw new UserError(
      `--workers, --gpus, --cpus and --memory are for one worker group, and the manifest has ${names}; edit it instead`,
    );
  }
  if (workers === undefined || (workers === 0 && groups.length === 0)) return;
  const { image } = mainOf(cluster.headGroupSpec.template.spec);
  const group: Group = groups[0] ?? {
    groupName: 'workers',
    rayStartParams: {},
    template: rayNode('worker', image, gpus),
  };
  const scales = cluster.enableInTreeAutoscaling;
  const minReplicas = scales ? Math.min(group.minReplicas ?? 0, workers) : workers;
  const maxReplicas = scales ? Math.max(group.maxReplicas ?? workers, workers) : workers;
  cluster.workerGroupSpecs = [{ ...group, replicas: workers, minReplicas, maxReplicas }];
}

/** A start parameter would hide the new size from Ray. */
function dropOverrides(group: Pick<Group, 'rayStartParams'>, { cpus, gpus, memory }: JobRequest): void {
  for (const [param, given] of Object.entries({ 'num-cpus': cpus, 'num-gpus': gpus, memory }))
    if (given !== undefined) Reflect.deleteProperty(group.rayStartParams ?? {}, param);
}

function setCluster(cluster: ClusterSpec, request: JobRequest): void {
  setWorkers(cluster, request);
  const { headGroupSpec: head, workerGroupSpecs: workers = [] } = cluster;
  cluster.rayVersion = rayVersionOf(request.image) ?? cluster.rayVersion;
  for (const group of workers.length > 0 ? workers : [head]) {
    setSize(group.template.spec, mainOf(group.template.spec), request);
    dropOverrides(group, request);
  }
  for (const { template } of [head, ...workers])
    setEnvironment(template.spec, mainOf(template.spec), request);
}

/** The default submitter has the head's image, but not its pull secret. */
function setSubmitter(spec: RayJobSpec, request: JobRequest, image: string | undefined): void {
  if (request.imagePullSecret && (spec.submissionMode ?? 'K8sJobMode') === 'K8sJobMode') {
    const resources = { requests: { cpu: '500m', memory: '200Mi' }, limits: { cpu: '1', memory: '1Gi' } };
    const containers = [{ name: SUBMITTER_CONTAINER, image, resources }];
    spec.submitterPodTemplate ??= { spec: { restartPolicy: 'Never', containers } };
  }
  const pod = spec.submitterPodTemplate?.spec;
  if (!pod) return;
  const main = mainOf(pod);
  setImage(pod, main, { ...request, image: !main.image || main.image === image ? request.image : undefined });
  // Ray reads a local working_dir or requirements file in the submitter.
  setEnvironment(pod, main, { command: [], code: request.imagePullSecret ? undefined : request.code });
}

function withPackages(runtimeEnvYAML: string | undefined, packages: readonly string[]): string | undefined {
  const { value = {}, error } = readRuntimeEnv(runtimeEnvYAML);
  const { pip = [] } = value;
  if (error) return runtimeEnvYAML;
  if (!Array.isArray(pip) || value.conda || value.uv)
    throw new UserError('--pip: spec.runtimeEnvYAML installs packages in another way; add them there');
  return stringify({ ...value, pip: [...(pip as unknown[]), ...packages] }, { version: '1.1' });
}

/** Changes `spec`. */
export function applyToRayJob(spec: RayJobSpec, request: JobRequest): void {
  const { command, retries, deadline, pip, code, slots } = request;
  if (slots !== undefined) throw new UserError('--slots is for an MPI job; add --mpi');
  if (command.length > 0) spec.entrypoint = command.map(shellQuote).join(' ');
  if (retries !== undefined) spec.backoffLimit = retries;
  if (deadline !== undefined) spec.activeDeadlineSeconds = deadline;
  if (pip) spec.runtimeEnvYAML = withPackages(spec.runtimeEnvYAML, pip);
  const [selected, cluster] = [selectedCluster(spec), spec.rayClusterSpec];
  if (selected === undefined) {
    const image = cluster && mainOf(cluster.headGroupSpec.template.spec).image;
    if (cluster) setCluster(cluster, request);
    return setSubmitter(spec, request, image);
  }
  const flag = FOR_OWN_PODS.find((key) => request[key] !== undefined)
    ?.replace(/[A-Z]/, '-$&')
    .toLowerCase();
  const whose = `the job runs on RayCluster ${selected}, whose pods are not its own`;
  if (flag) throw new UserError(`--${flag} cannot apply: ${whose}`);
  if (code && !spec.submitterPodTemplate)
    throw new UserError(
      `the folder cannot be shipped: ${whose}. Add --no-code, or a submitterPodTemplate and "working_dir: ." to runtimeEnvYAML`,
    );
  setSubmitter(spec, request, undefined);
}
