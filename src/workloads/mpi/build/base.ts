// What the children of both runtimes have in common.
import {
  compareText,
  type Container,
  type Draft,
  type EnvVar,
  type Labels,
  type Metadata,
  type Pod,
  type PodSpec,
  type PodTemplate,
} from '../../../api/objects.ts';
import { mount } from '../../../common/pods/edit.ts';
import { isRunning } from '../../../common/pods/state.ts';
import { configName, LABELS, launcherName, OPERATOR_NAMES, workerNames } from '../names.ts';
import type { Validated } from '../observe.ts';
import { type Desired, launcherRunsRanks, type RoleName } from '../validate.ts';

export const CONFIG_MOUNT = { name: 'mpi-job-config', mountPath: '/etc/mpi' };
export const HOSTFILE = `${CONFIG_MOUNT.mountPath}/hostfile`;

/** Without these, NVIDIA's runtime shows a container that asked for no GPU all of its node's. */
export const HIDE_GPUS: readonly EnvVar[] = [
  { name: 'NVIDIA_VISIBLE_DEVICES' },
  { name: 'NVIDIA_DRIVER_CAPABILITIES' },
];

/** Gives the main container these files of the job's ConfigMap. */
export function mountConfig(desired: Desired, spec: PodSpec, main: Container, keys: string[]): void {
  const items = keys.map((key) => ({ key, path: key, mode: key.endsWith('.sh') ? 0o555 : 0o444 }));
  mount(
    spec,
    main,
    { name: CONFIG_MOUNT.name, configMap: { name: configName(desired), items } },
    CONFIG_MOUNT,
  );
}

export function jobLabels({ name, version }: Desired): Labels {
  return { [LABELS.operator]: OPERATOR_NAMES[version], [LABELS.job]: name };
}

/** A copy of a role's template to build on, and its first container, which gets all that is injected. */
export function baseTemplate(desired: Desired, role: RoleName, roleLabels: Labels) {
  const { template, restartPolicy } = desired.roles[role];
  const { metadata, spec } = structuredClone(template);
  spec.restartPolicy = (restartPolicy === 'ExitCode' ? 'Never' : restartPolicy) as typeof spec.restartPolicy;
  const main: Container = spec.containers[0] ?? { name: '' };
  const labels = { ...metadata?.labels, ...jobLabels(desired), ...roleLabels };
  return { metadata: { labels, annotations: metadata?.annotations }, spec, main };
}

export const runsOwnCommand = ({ command, args }: Container): boolean =>
  Boolean(command?.length || args?.length);

export function childMetadata(desired: Desired, name: string): Metadata {
  return { name, labels: { app: desired.name }, ownerReferences: [desired.owner] };
}

export function podOf({ owner }: Desired, template: PodTemplate, name: string, more?: Labels): Draft<Pod> {
  const labels = { ...template.metadata?.labels, ...more };
  return { metadata: { ...template.metadata, name, labels, ownerReferences: [owner] }, spec: template.spec };
}

/** The names of the pods that run ranks: all for the hostfile, and those that are running for discover_hosts.sh. */
export function hostsOf(observed: Validated): Record<'wanted' | 'running', string[]> {
  const first = launcherRunsRanks(observed) ? [launcherName(observed)] : [];
  const running = observed.workers.filter(isRunning).map(({ metadata }) => metadata.name);
  return {
    wanted: [...first, ...workerNames(observed, observed.workerCount)],
    running: [...first, ...running.sort(compareText)],
  };
}
