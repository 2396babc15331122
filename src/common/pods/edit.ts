import type { IVolume, IVolumeMount } from 'kubernetes-models/v1';
import type { Container, EnvVar, PodSpec } from '../../api/objects.ts';

// These change their first argument, so call them on a `structuredClone` of a template.

function findEnv(container: Pick<Container, 'env'>, name: string): EnvVar | undefined {
  return container.env?.findLast((variable) => variable.name === name);
}

export function appendEnv(container: Container, ...variables: readonly EnvVar[]): void {
  if (variables.length > 0) container.env = [...(container.env ?? []), ...variables];
}

/** Appends those that the user has not set. */
export function defaultEnv(container: Container, ...variables: readonly EnvVar[]): void {
  appendEnv(container, ...variables.filter(({ name }) => !findEnv(container, name)));
}

/** Appends, in place of any that the user has set. */
export function overrideEnv(container: Container, ...variables: readonly EnvVar[]): void {
  container.env = container.env?.filter((own) => !variables.some(({ name }) => name === own.name));
  appendEnv(container, ...variables);
}

export function envFromField(name: string, fieldPath: string): EnvVar {
  return { name, valueFrom: { fieldRef: { fieldPath } } };
}

/** Keeps the user's volume of that name, if there is one. */
export function defaultVolume(spec: PodSpec, volume: IVolume): void {
  if (!spec.volumes?.some(({ name }) => name === volume.name))
    spec.volumes = [...(spec.volumes ?? []), volume];
}

export function isMounted(container: Container, mountPath: string): boolean {
  return container.volumeMounts?.some((mount) => mount.mountPath === mountPath) ?? false;
}

/** Keeps the user's mount at that path, if there is one. */
export function defaultMount(container: Container, mount: IVolumeMount): void {
  if (!isMounted(container, mount.mountPath))
    container.volumeMounts = [...(container.volumeMounts ?? []), mount];
}

/** Stops the kubelet from expanding `$(NAME)` in text that goes into a command, an argument or an env value. */
export function literal(text: string): string {
  return text.replaceAll('$', () => '$$');
}
