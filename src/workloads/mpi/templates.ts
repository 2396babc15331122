// What the pods of both runtimes have in common.
import type { IKeyToPath, IVolume } from 'kubernetes-models/v1';
import type { Container, EnvVar, Labels, PodTemplate } from '../../api/objects.ts';
import type { Blueprint, Role } from './blueprint.ts';
import { configName, LABELS, OPERATOR_NAMES } from './names.ts';

export const CONFIG_MOUNT = { name: 'mpi-job-config', mountPath: '/etc/mpi' };
export const HOSTFILE = `${CONFIG_MOUNT.mountPath}/hostfile`;

export const envOf = (values: Record<string, string | number>): EnvVar[] =>
  Object.entries(values).map(([name, value]) => ({ name, value: String(value) }));

/** Without these, NVIDIA's runtime shows a container that asked for no GPU all of its node's. */
export const HIDE_GPUS: readonly EnvVar[] = [
  { name: 'NVIDIA_VISIBLE_DEVICES' },
  { name: 'NVIDIA_DRIVER_CAPABILITIES' },
];

export function configVolume(job: Blueprint, ...keys: string[]): IVolume {
  const items = keys.map((key): IKeyToPath => ({
    key,
    path: key,
    mode: key.endsWith('.sh') ? 0o555 : 0o444,
  }));
  return { name: CONFIG_MOUNT.name, configMap: { name: configName(job), items } };
}

export function jobLabels({ name, version }: Blueprint): Labels {
  return { [LABELS.operator]: OPERATOR_NAMES[version], [LABELS.job]: name };
}

/** A copy of a role's template to build on, and its first container, which gets all that is injected. */
export function startFrom(job: Blueprint, role: Role, labels: Labels): PodTemplate & { main: Container } {
  const { metadata, spec } = structuredClone(role.template);
  spec.restartPolicy = (
    role.restartPolicy === 'ExitCode' ? 'Never' : role.restartPolicy
  ) as typeof spec.restartPolicy;
  return {
    metadata: {
      labels: { ...metadata?.labels, ...jobLabels(job), ...labels },
      annotations: metadata?.annotations,
    },
    spec,
    main: spec.containers[0] ?? { name: '' },
  };
}

export const runsOwnCommand = ({ command, args }: Container): boolean =>
  Boolean(command?.length || args?.length);
