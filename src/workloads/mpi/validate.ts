import { isLabelValue, isServiceName, MAX_LABEL_LENGTH } from '../../api/names.ts';
import { annotationOf, type Problem } from '../../api/objects.ts';
import { bulkProblems, jsonSize, MAX_PODS_PER_WORKLOAD } from '../../common/validation.ts';
import { parseQuantity } from '../../lib/quantity.ts';
import { type Event, MULTI_KUEUE } from '../../plan/controller.ts';
import type { Blueprint } from './blueprint.ts';
import { ANNOTATIONS, workerName } from './names.ts';
import type { MpiJob } from './resource.ts';
import { type MpiJobSpec, type ReplicaSpec, SSH_DEFAULTS, type Version } from './schema.ts';
import { launcherHasGpu } from './v1/templates.ts';

const MANAGERS = ['kubeflow.org/mpi-operator', 'kubeflow.org/training-operator', MULTI_KUEUE];
const CLEAN_POD_POLICIES = ['None', 'Running', 'All'];
const RESTART_POLICIES = {
  v1: ['Never', 'OnFailure', 'Always', 'ExitCode'],
  v2beta1: ['Never', 'OnFailure'],
};
const MAX_CONFIG_MAP_BYTES = 2 ** 20;
const ROLES = 'spec.mpiReplicaSpecs';

export const NO_CONTAINER = 'must have at least one container';

function* oneOf(field: string, value: string | undefined, allowed: readonly string[]): Iterable<Problem> {
  if (value && !allowed.includes(value))
    yield { field, message: `must be one of ${allowed.join(', ')}, not "${value}"` };
}

function* notNegative(prefix: string, fields: Record<string, unknown> = {}): Iterable<Problem> {
  for (const [key, value] of Object.entries(fields)) {
    if (typeof value === 'number' && value < 0)
      yield { field: `${prefix}.${key}`, message: 'must be 0 or more' };
  }
}

const otherRoles = ({ mpiReplicaSpecs }: MpiJobSpec) =>
  Object.keys(mpiReplicaSpecs).filter((role) => role !== 'Launcher' && role !== 'Worker');

function* roleProblems(field: string, role: ReplicaSpec, version: Version): Iterable<Problem> {
  yield* oneOf(`${field}.restartPolicy`, role.restartPolicy, RESTART_POLICIES[version]);
  const listed = role.template?.spec?.containers;
  const containers = Array.isArray(listed) ? listed : [];
  const path = `${field}.template.spec.containers`;
  if (containers.length === 0) yield { field: path, message: NO_CONTAINER };
  for (const [index, container] of containers.entries()) {
    if (!container?.name) yield { field: `${path}[${index}].name`, message: 'is required' };
    if (version === 'v1' && !container?.image)
      yield { field: `${path}[${index}].image`, message: 'is required' };
  }
}

function* rolesProblems(spec: MpiJobSpec, version: Version): Iterable<Problem> {
  const { Launcher, Worker } = spec.mpiReplicaSpecs;
  for (const role of version === 'v1' ? otherRoles(spec) : [])
    yield { field: `${ROLES}.${role}`, message: 'is not a role; use Launcher or Worker' };

  if (Launcher) yield* roleProblems(`${ROLES}.Launcher`, Launcher, version);
  else yield { field: `${ROLES}.Launcher`, message: 'is required' };
  if ((Launcher?.replicas ?? 1) !== 1) yield { field: `${ROLES}.Launcher.replicas`, message: 'must be 1' };

  if (!Worker) return;
  yield* roleProblems(`${ROLES}.Worker`, Worker, version);
  const { replicas = 0 } = Worker;
  const least = version === 'v1' ? 0 : 1;
  if (replicas < least || replicas >= MAX_PODS_PER_WORKLOAD)
    yield {
      field: `${ROLES}.Worker.replicas`,
      message: `must be from ${least} to ${MAX_PODS_PER_WORKLOAD - 1}`,
    };
  else yield* bulkProblems(`${ROLES}.Worker.replicas`, replicas * jsonSize(Worker.template));
}

/** Counts only the hostfile, and each line as short as it can be, so that no job that could start is refused. */
function* hostfileProblems({ metadata }: MpiJob, spec: MpiJobSpec, version: Version): Iterable<Problem> {
  const { replicas = 0 } = spec.mpiReplicaSpecs.Worker ?? {};
  const rest = version === 'v1' ? ' slots=1' : `.${metadata.name}.${metadata.namespace}.svc:1`;
  const room = Math.floor(MAX_CONFIG_MAP_BYTES / `${workerName(metadata, 0)}${rest}\n`.length);
  if (replicas > room && replicas < MAX_PODS_PER_WORKLOAD)
    yield {
      field: `${ROLES}.Worker.replicas`,
      message: `makes a hostfile above the 1 MiB that a ConfigMap holds; ask for fewer, or shorten the job's name`,
    };
}

function* mainContainerProblems({ mainContainer, mpiReplicaSpecs }: MpiJobSpec): Iterable<Problem> {
  const { containers, initContainers } = mpiReplicaSpecs.Worker?.template?.spec ?? {};
  const names = [containers ?? [], initContainers ?? []].flat().map((container) => container?.name);
  if (names.length > 0) yield* oneOf('spec.mainContainer', mainContainer, names);
}

function* nameProblems(name: string, spec: MpiJobSpec, version: Version): Iterable<Problem> {
  const field = 'metadata.name';
  const lastHost = workerName({ name }, Math.max(spec.mpiReplicaSpecs.Worker?.replicas ?? 0, 1) - 1);
  if (version === 'v1' && !isLabelValue(name)) {
    yield { field, message: `must be at most ${MAX_LABEL_LENGTH} characters, since it goes in a label` };
  } else if (version === 'v2beta1' && !isServiceName(lastHost)) {
    const longest = MAX_LABEL_LENGTH - (lastHost.length - name.length);
    const rule = `at most ${longest} lower-case letters, digits and "-", starting with a letter`;
    yield { field, message: `must be ${rule}, since ${lastHost} is a host name` };
  }
}

function* policyProblems({ runPolicy }: MpiJobSpec): Iterable<Problem> {
  const field = 'spec.runPolicy';
  yield* oneOf(`${field}.cleanPodPolicy`, runPolicy?.cleanPodPolicy, CLEAN_POD_POLICIES);
  yield* oneOf(`${field}.managedBy`, runPolicy?.managedBy, MANAGERS);
  yield* notNegative(field, runPolicy);
  yield* notNegative(`${field}.schedulingPolicy`, runPolicy?.schedulingPolicy);
  for (const [name, amount] of Object.entries(runPolicy?.schedulingPolicy?.minResources ?? {})) {
    if ((parseQuantity(amount)?.nanos ?? -1n) < 0n)
      yield {
        field: `${field}.schedulingPolicy.minResources.${name}`,
        message: 'must be a quantity of 0 or more',
      };
  }
}

export function* problemsOf(job: MpiJob, spec: MpiJobSpec, version: Version): Iterable<Problem> {
  yield* nameProblems(job.metadata.name, spec, version);
  yield* rolesProblems(spec, version);
  yield* hostfileProblems(job, spec, version);
  yield* notNegative('spec', { slotsPerWorker: spec.slotsPerWorker });
  yield* policyProblems(spec);
  for (const key of Object.values(ANNOTATIONS))
    yield* oneOf(`metadata.annotations.${key}`, annotationOf(job, key), ['true', 'false']);
  if (version !== 'v1') return;
  yield* mainContainerProblems(spec);
  if (!spec.runPolicy?.cleanPodPolicy)
    yield* oneOf('spec.cleanPodPolicy', spec.cleanPodPolicy, CLEAN_POD_POLICIES);
}

/** A write through v2beta1 gives a v1 job that version's defaults, which nobody asked for. */
function fieldsOfOtherVersion({ spec, version }: Blueprint): string[] {
  if (version === 'v2beta1')
    return (['cleanPodPolicy', 'mainContainer'] as const).filter((field) => spec[field]);
  const fields = Object.keys(SSH_DEFAULTS) as (keyof typeof SSH_DEFAULTS)[];
  return fields.filter((field) => (spec[field] ?? SSH_DEFAULTS[field]) !== SSH_DEFAULTS[field]);
}

/** Only a launcher that runs ranks sees NVIDIA's GPUs. */
function hiddenGpuWarning(job: Blueprint): string | undefined {
  const { limits, requests } = job.launcher.template.spec.containers[0]?.resources ?? {};
  const gpu = Object.keys({ ...limits, ...requests }).find((name) => name.startsWith('nvidia.com/'));
  if (!gpu || (job.version === 'v1' ? launcherHasGpu(job) : job.spec.runLauncherAsWorker)) return undefined;
  const fix = job.version === 'v1' ? 'give it a limit whose name has "gpu"' : 'set spec.runLauncherAsWorker';
  return `${ROLES}.Launcher asks for ${gpu}, but runs no ranks, so its GPUs are hidden from it; ${fix}, or remove the request`;
}

/** What is in a valid job and has no effect. */
export function warningsOf(job: Blueprint): Event[] {
  const { spec, version, launcher } = job;
  const ignored = [
    ...fieldsOfOtherVersion(job).map((field) => `spec.${field}`),
    ...otherRoles(spec).map((role) => `${ROLES}.${role}`),
  ];
  const warnings = ignored.map((field) => ({
    reason: 'FieldIgnored',
    message: `${field} has no effect on a ${version} job`,
  }));
  if (launcher.template.spec.restartPolicy) {
    warnings.push({
      reason: version === 'v1' ? 'SettedPodTemplateRestartPolicy' : 'SetPodTemplateRestartPolicy',
      message: `${ROLES}.Launcher.restartPolicy replaces the restartPolicy in its template`,
    });
  }
  const hidden = hiddenGpuWarning(job);
  if (hidden) warnings.push({ reason: 'LauncherGpuHidden', message: hidden });
  return warnings.map((warning) => ({ type: 'Warning', ...warning }));
}
