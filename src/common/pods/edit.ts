import type { IResourceRequirements, IVolume, IVolumeMount } from 'kubernetes-models/v1';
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

export const envOf = (values: Record<string, string | number>): EnvVar[] =>
  Object.entries(values).map(([name, value]) => ({ name, value: String(value) }));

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

/** Adds a volume and mounts it. Keeps the user's volume of that name, and the user's mount at that path. */
export function mount(
  spec: PodSpec,
  container: Container,
  volume: IVolume,
  how: Omit<IVolumeMount, 'name'>,
): void {
  defaultVolume(spec, volume);
  if (!isMounted(container, how.mountPath))
    container.volumeMounts = [...(container.volumeMounts ?? []), { name: volume.name, ...how }];
}

/** Appends it, unless the user has one of that name. */
export function defaultInitContainer(spec: PodSpec, container: Container): void {
  if (!spec.initContainers?.some(({ name }) => name === container.name))
    spec.initContainers = [...(spec.initContainers ?? []), container];
}

/** Stops the kubelet from expanding `$(NAME)` in text that goes into a command, an argument or an env value. */
export function literal(text: string): string {
  return text.replaceAll('$', () => '$$');
}

type SecurityContext = Container['securityContext'];

/** The fields that Pod Security checks. An added container copies them, so that its pod stays at the same level. */
export function restrictionsOf(context: SecurityContext): NonNullable<SecurityContext> {
  const { runAsNonRoot, runAsUser, runAsGroup, seccompProfile, allowPrivilegeEscalation } = context ?? {};
  const capabilities = context?.capabilities?.drop && { drop: context.capabilities.drop };
  return { runAsNonRoot, runAsUser, runAsGroup, seccompProfile, allowPrivilegeEscalation, capabilities };
}

const NOBODY = 65_534;

/** For an added container whose image may run as root, which the kubelet refuses under `runAsNonRoot`. */
export function withNonRootUser(
  context: SecurityContext,
  { securityContext: ofPod }: PodSpec,
): SecurityContext {
  const hasUser = (context?.runAsUser ?? ofPod?.runAsUser) !== undefined;
  return (context?.runAsNonRoot ?? ofPod?.runAsNonRoot) && !hasUser
    ? { ...context, runAsUser: NOBODY }
    : context;
}

/** Fills in `defaults` only for a container that sets neither requests nor limits. */
export function defaultResources(container: Container, defaults: IResourceRequirements): void {
  const { requests, limits } = container.resources ?? {};
  const given = (list: typeof limits) => (Object.keys(list ?? {}).length > 0 ? list : undefined);
  container.resources = {
    ...container.resources,
    // A default could contradict the side that is given: a request above the user's limit, or the other way round.
    requests: given(requests) ?? (given(limits) ? undefined : defaults.requests),
    limits: given(limits) ?? (given(requests) ? undefined : defaults.limits),
  };
}
