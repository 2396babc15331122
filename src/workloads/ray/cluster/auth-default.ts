// From 2.61, Ray demands a token unless it is told not to.
import { configMaps } from '../../../api/core-kinds.ts';
import type { Container } from '../../../api/objects.ts';
import { defaultEnv } from '../../../common/pods/edit.ts';
import { type Action, keep } from '../../../plan/actions.ts';
import { type Secured, usesAuth } from './auth.ts';

const MODE = 'RAY_AUTH_MODE';

type Environment = Pick<Container, 'env' | 'envFrom'>;

const configMapName = (owner: string) => `${owner}-ray-defaults`;

function mayGetModeFromSource({ env = [], envFrom = [] }: Environment): boolean {
  return !env.some(({ name }) => name === MODE) && envFrom.some(({ prefix = '' }) => MODE.startsWith(prefix));
}

/**
 * Turns Ray's auth off in a container of a cluster that has none, unless the user sets the mode. `env` would override
 * the user's `envFrom`, so there the default comes as the first source, from the ConfigMap that `owner` keeps.
 */
export function defaultAuthMode(container: Container, cluster: Secured, owner = cluster.metadata.name): void {
  if (usesAuth(cluster.spec)) return;
  if (!mayGetModeFromSource(container)) return defaultEnv(container, { name: MODE, value: 'disabled' });
  const defaults = { configMapRef: { name: configMapName(owner), optional: true } };
  container.envFrom = [defaults, ...(container.envFrom ?? [])];
}

/** The ConfigMap of `defaultAuthMode`, if one of the containers needs it. Keep it before their pods. */
export function keepAuthDefault(
  containers: readonly Environment[],
  cluster: Secured,
  owner = cluster.metadata.name,
): Action[] {
  if (usesAuth(cluster.spec) || !containers.some(mayGetModeFromSource)) return [];
  const draft = { metadata: { name: configMapName(owner) }, data: { [MODE]: 'disabled' } };
  return [keep(configMaps, draft, { owns: ['data'] })];
}
