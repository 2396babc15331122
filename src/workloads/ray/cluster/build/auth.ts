import { configMaps } from '../../../../api/core-kinds.ts';
import type { Container, PodSpec } from '../../../../api/objects.ts';
import { defaultEnv, mount } from '../../../../common/pods/edit.ts';
import { type Action, keep } from '../../../../plan/actions.ts';
import type { Endpoint } from '../../../../plan/probe.ts';
import { clip } from '../../names.ts';
import type { RayClusterSpec } from '../api/index.ts';

export const TOKEN_KEY = 'auth_token';

const MODE = 'RAY_AUTH_MODE';
const TOKEN_PATH = '/var/run/secrets/ray.io/serviceaccount';

/** A stored or a parsed cluster. */
export interface ClusterAuth {
  metadata: { name: string };
  spec: Pick<RayClusterSpec, 'authOptions'>;
}

/** Options without a mode ask for a token too, so that a cluster is never open by an omission. */
export function usesAuth({ authOptions }: ClusterAuth['spec']): boolean {
  return authOptions !== undefined && authOptions.mode !== 'disabled';
}

/** The Secret that holds the cluster's shared token, if it has one. */
export function tokenSecretName({ metadata, spec }: ClusterAuth): string | undefined {
  if (!usesAuth(spec) || spec.authOptions?.enableK8sTokenAuth) return undefined;
  return spec.authOptions?.secretName || clip(metadata.name);
}

export function dashboardToken(cluster: ClusterAuth): Endpoint['token'] {
  const secret = tokenSecretName(cluster);
  return secret === undefined ? undefined : { secret, key: TOKEN_KEY, header: 'x-ray-authorization' };
}

/** Gives a container of `pod`, a Ray node or a client, the cluster's credentials. Changes both. */
export function addAuth(pod: PodSpec, container: Container, cluster: ClusterAuth): void {
  if (!usesAuth(cluster.spec)) return;
  defaultEnv(container, { name: MODE, value: 'token' });
  const name = tokenSecretName(cluster);
  if (name !== undefined) {
    defaultEnv(container, { name: 'RAY_AUTH_TOKEN', valueFrom: { secretKeyRef: { name, key: TOKEN_KEY } } });
    return;
  }
  defaultEnv(container, { name: 'RAY_ENABLE_K8S_TOKEN_AUTH', value: 'true' });
  const projected = { sources: [{ serviceAccountToken: { path: 'token' } }] };
  mount(pod, container, { name: 'ray-token', projected }, { mountPath: TOKEN_PATH, readOnly: true });
}

type Environment = Pick<Container, 'env' | 'envFrom'>;

const configMapName = (owner: string) => `${owner}-ray-defaults`;

function mayGetModeFromSource({ env = [], envFrom = [] }: Environment): boolean {
  return !env.some(({ name }) => name === MODE) && envFrom.some(({ prefix = '' }) => MODE.startsWith(prefix));
}

/**
 * From 2.61, Ray demands a token unless told not to. So in a cluster without auth this turns it off, unless the user sets
 * the mode. `env` would override the user's `envFrom`, so there the default is a first source: a ConfigMap of `owner`.
 */
export function defaultAuthMode(
  container: Container,
  cluster: ClusterAuth,
  owner = cluster.metadata.name,
): void {
  if (usesAuth(cluster.spec)) return;
  if (!mayGetModeFromSource(container)) return defaultEnv(container, { name: MODE, value: 'disabled' });
  const defaults = { configMapRef: { name: configMapName(owner), optional: true } };
  container.envFrom = [defaults, ...(container.envFrom ?? [])];
}

/** The ConfigMap of `defaultAuthMode`, if one of the containers needs it. Keep it before their pods. */
export function keepAuthDefault(
  containers: readonly Environment[],
  cluster: ClusterAuth,
  owner = cluster.metadata.name,
): Action[] {
  if (usesAuth(cluster.spec) || !containers.some(mayGetModeFromSource)) return [];
  const draft = { metadata: { name: configMapName(owner) }, data: { [MODE]: 'disabled' } };
  return [keep(configMaps, draft, { owns: ['data'] })];
}
