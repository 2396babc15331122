import { isLabelValue, isServiceName, MAX_LABEL_LENGTH } from '../../api/names.ts';
import { annotationOf, type OwnerReference, ownerReferenceTo, type PodTemplate } from '../../api/objects.ts';
import { parseSpec } from '../../api/schema.ts';
import type { GangScheduler } from '../../common/gang/scheduler.ts';
import { checkRecovery } from '../../common/recovery/settings.ts';
import {
  invalidIfAny,
  jsonSize,
  MAX_PODS_PER_WORKLOAD,
  problemsOf,
  type Validation,
  type Validator,
} from '../../common/validation.ts';
import { invalid } from '../../plan/cause.ts';
import { type Event, MULTI_KUEUE, warningEvent } from '../../plan/controller.ts';
import {
  type MpiJob,
  mpiJobs,
  type MpiJobSpec,
  mpiJobSpec,
  type ReplicaSpec,
  SSH_DEFAULTS,
  type Version,
} from './api.ts';
import type { MpiSettings } from './index.ts';
import { ANNOTATIONS, workerName } from './names.ts';

const MANAGERS = ['kubeflow.org/mpi-operator', 'kubeflow.org/training-operator', MULTI_KUEUE];
const CLEAN_POD_POLICIES = ['None', 'Running', 'All'];
const RESTART_POLICIES = {
  v1: ['Never', 'OnFailure', 'Always', 'ExitCode'],
  v2beta1: ['Never', 'OnFailure'],
};
const MAX_CONFIG_MAP_BYTES = 2 ** 20;
const ROLES = 'spec.mpiReplicaSpecs';

/** The reason of `Stalled` while the spec is invalid. */
export const INVALID_REASONS = { v1: 'MPIJobFailedValidation', v2beta1: 'ValidationError' };

export type RoleName = 'launcher' | 'worker';

/** A job's spec with its defaults filled in: all that its children derive from. */
export interface Desired {
  job: MpiJob;
  name: string;
  namespace: string;
  version: Version;
  settings: MpiSettings;
  scheduler: GangScheduler;
  spec: MpiJobSpec;
  policy: Partial<NonNullable<MpiJobSpec['runPolicy']>>;
  slots: number;
  workerCount: number;
  /** A role that the job lacks has a template without containers. */
  roles: Record<RoleName, { restartPolicy: string; template: PodTemplate }>;
  owner: OwnerReference;
}

/** Kueue knows an owner by its version. Only a CRD that has `runtime` is sure to serve the job's own. */
export function ownerOf(job: MpiJob, version: Version): MpiJob {
  return job.spec?.runtime ? { ...job, apiVersion: `${mpiJobs.group}/${version}` } : job;
}

function desiredOf(job: MpiJob, spec: MpiJobSpec, version: Version, settings: MpiSettings): Desired {
  const { Launcher, Worker } = spec.mpiReplicaSpecs;
  const isV1 = version === 'v1';
  const cleanPodPolicy = spec.runPolicy?.cleanPodPolicy || (isV1 && spec.cleanPodPolicy) || 'None';
  const roleOf = (role: ReplicaSpec | undefined, restartPolicy: string) => ({
    restartPolicy: role?.restartPolicy || restartPolicy,
    template: role?.template ?? { spec: { containers: [] } },
  });
  return {
    job,
    name: job.metadata.name,
    namespace: job.metadata.namespace ?? '',
    version,
    settings,
    scheduler: settings.schedulers[version],
    spec,
    policy: { ...spec.runPolicy, cleanPodPolicy },
    slots: spec.slotsPerWorker ?? 1,
    workerCount: Worker?.replicas ?? 0,
    roles: { launcher: roleOf(Launcher, isV1 ? 'Never' : 'OnFailure'), worker: roleOf(Worker, 'Never') },
    owner: ownerReferenceTo(ownerOf(job, version)),
  };
}

/** In v1, a launcher does so if it has a GPU. */
export function launcherRunsRanks({ version, spec, roles }: Desired): boolean {
  if (version === 'v2beta1') return spec.runLauncherAsWorker ?? false;
  return roles.launcher.template.spec.containers.some(({ resources }) =>
    Object.keys(resources?.limits ?? {}).some((name) => name.includes('gpu')),
  );
}

/** Whether the launcher's command or environment, as the user wrote them, has this text. */
export function launcherMentions({ roles }: Desired, text: RegExp): boolean {
  const { command, args, env } = roles.launcher.template.spec?.containers?.[0] ?? {};
  return text.test(JSON.stringify([command, args, env]));
}

export const isElastic = (desired: Desired): boolean =>
  launcherMentions(desired, /discover_hosts\.sh|--host-discovery-script/);

const unknownRoles = ({ mpiReplicaSpecs }: MpiJobSpec) =>
  Object.keys(mpiReplicaSpecs).filter((role) => role !== 'Launcher' && role !== 'Worker');

function checkName(v: Validator, { name, version, workerCount }: Desired): void {
  const lastHost = workerName({ name }, Math.max(workerCount, 1) - 1);
  if (version === 'v1' && !isLabelValue(name)) {
    v.add('name', `must be at most ${MAX_LABEL_LENGTH} characters, since it goes in a label`);
  } else if (version === 'v2beta1' && !isServiceName(lastHost)) {
    const longest = MAX_LABEL_LENGTH - (lastHost.length - name.length);
    const rule = `at most ${longest} lower-case letters, digits and "-", starting with a letter`;
    v.add('name', `must be ${rule}, since ${lastHost} is a host name`);
  }
}

function checkRole(v: Validator, role: ReplicaSpec, version: Version): void {
  v.oneOf('restartPolicy', role.restartPolicy, RESTART_POLICIES[version]);
  const listed = role.template?.spec?.containers;
  const containers = Array.isArray(listed) ? listed : [];
  const field = 'template.spec.containers';
  if (containers.length === 0) v.add(field, 'must have at least one container', 'Required');
  for (const [index, container] of containers.entries()) {
    v.at(field, index).required('name', container?.name);
    if (version === 'v1') v.at(field, index).required('image', container?.image);
  }
}

function checkWorkerCount(v: Validator, desired: Desired): void {
  const { name, namespace, version, workerCount, spec } = desired;
  const [least, most] = [version === 'v1' ? 0 : 1, MAX_PODS_PER_WORKLOAD - 1];
  if (workerCount < least || workerCount > most) return v.add('replicas', `must be from ${least} to ${most}`);
  v.maxPodBytes('replicas', workerCount * jsonSize(spec.mpiReplicaSpecs.Worker?.template));
  // Counts only the hostfile, and each line as short as it can be, so that no job that could start is refused.
  const line = `${workerName(desired, 0)}${version === 'v1' ? ' slots=1' : `.${name}.${namespace}.svc:1`}\n`;
  const fix = "ask for fewer, or shorten the job's name";
  if (workerCount * line.length > MAX_CONFIG_MAP_BYTES)
    v.add('replicas', `makes a hostfile above the 1 MiB that a ConfigMap holds; ${fix}`);
}

function checkRoles(v: Validator, desired: Desired): void {
  const { spec, version } = desired;
  const { Launcher, Worker } = spec.mpiReplicaSpecs;
  if (version === 'v1')
    for (const role of unknownRoles(spec)) v.add(role, 'is not a role; use Launcher or Worker');
  v.required('Launcher', Launcher);
  if (Launcher) checkRole(v.at('Launcher'), Launcher, version);
  if ((Launcher?.replicas ?? 1) !== 1) v.add('Launcher.replicas', 'must be 1');
  if (!Worker) return;
  checkRole(v.at('Worker'), Worker, version);
  checkWorkerCount(v.at('Worker'), desired);
}

function checkNoneNegative(v: Validator, fields: Record<string, unknown> = {}): void {
  for (const [key, value] of Object.entries(fields)) if (typeof value === 'number') v.atLeast(key, value, 0);
}

function checkRunPolicy(v: Validator, { runPolicy }: MpiJobSpec): void {
  v.oneOf('cleanPodPolicy', runPolicy?.cleanPodPolicy, CLEAN_POD_POLICIES);
  v.oneOf('managedBy', runPolicy?.managedBy, MANAGERS);
  checkNoneNegative(v, runPolicy);
  checkNoneNegative(v.at('schedulingPolicy'), runPolicy?.schedulingPolicy);
  v.quantities('schedulingPolicy.minResources', runPolicy?.schedulingPolicy?.minResources);
}

function checkV1Fields(v: Validator, spec: MpiJobSpec): void {
  const { containers, initContainers } = spec.mpiReplicaSpecs.Worker?.template?.spec ?? {};
  const names = [containers ?? [], initContainers ?? []].flat().map((container) => container?.name);
  if (names.length > 0) v.oneOf('mainContainer', spec.mainContainer, names);
  if (!spec.runPolicy?.cleanPodPolicy) v.oneOf('cleanPodPolicy', spec.cleanPodPolicy, CLEAN_POD_POLICIES);
}

/** A spec that fits its schema has a `desired` even if it has problems, so that its job can still be stopped. */
export function validate(job: MpiJob, version: Version, settings: MpiSettings): Validation<Desired> {
  const { spec, problems: malformed } = parseSpec(mpiJobSpec, job.spec);
  if (!spec) return { cause: invalid(INVALID_REASONS[version], malformed) };
  const desired = desiredOf(job, spec, version, settings);
  const problems = problemsOf((v) => {
    checkName(v.at('metadata'), desired);
    checkRoles(v.at(ROLES), desired);
    v.atLeast('spec.slotsPerWorker', spec.slotsPerWorker, 0);
    checkRunPolicy(v.at('spec.runPolicy'), spec);
    for (const key of Object.values(ANNOTATIONS))
      v.oneOf(`metadata.annotations.${key}`, annotationOf(job, key), ['true', 'false']);
    checkRecovery(v, job);
    if (version === 'v1') checkV1Fields(v.at('spec'), spec);
  });
  return { desired, cause: invalidIfAny(INVALID_REASONS[version], problems) };
}

/** A write through v2beta1 gives a v1 job that version's defaults, which nobody asked for. */
function fieldsOfOtherVersion({ spec, version }: Desired): string[] {
  if (version === 'v2beta1')
    return (['cleanPodPolicy', 'mainContainer'] as const).filter((field) => spec[field]);
  const fields = Object.keys(SSH_DEFAULTS) as (keyof typeof SSH_DEFAULTS)[];
  return fields.filter((field) => (spec[field] ?? SSH_DEFAULTS[field]) !== SSH_DEFAULTS[field]);
}

/** A warning for each field of a valid spec that has no effect. */
export function* ignoredFields(desired: Desired): Iterable<Event> {
  const { spec, version, roles } = desired;
  const isV1 = version === 'v1';
  const ignored = (field: string) =>
    warningEvent('FieldIgnored', `${field} has no effect on a ${version} job`);
  for (const field of fieldsOfOtherVersion(desired)) yield ignored(`spec.${field}`);
  for (const role of unknownRoles(spec)) yield ignored(`${ROLES}.${role}`);

  const { restartPolicy, containers } = roles.launcher.template.spec;
  if (restartPolicy) {
    const reason = isV1 ? 'SettedPodTemplateRestartPolicy' : 'SetPodTemplateRestartPolicy';
    yield warningEvent(reason, `${ROLES}.Launcher.restartPolicy replaces the restartPolicy in its template`);
  }
  const { limits, requests } = containers[0]?.resources ?? {};
  const gpu = Object.keys({ ...limits, ...requests }).find((name) => name.startsWith('nvidia.com/'));
  if (gpu && !launcherRunsRanks(desired)) {
    const fix = isV1 ? 'give it a limit whose name has "gpu"' : 'set spec.runLauncherAsWorker';
    const message = `${ROLES}.Launcher asks for ${gpu}, but runs no ranks, so its GPUs are hidden from it; ${fix}, or remove the request`;
    yield warningEvent('LauncherGpuHidden', message);
  }
}
