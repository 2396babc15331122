import type { Container, PodSpec } from '../../../api/objects.ts';
import { defaultEnv, defaultMount, defaultVolume } from '../../../common/pods/edit.ts';
import type { Endpoint } from '../../../plan/probe.ts';
import { clip } from '../names.ts';
import type { RayClusterSpec } from './schema.ts';

export const TOKEN_KEY = 'auth_token';

const TOKEN_VOLUME = 'ray-token';

/** A stored cluster or a blueprint. */
export interface Secured {
  metadata: { name: string };
  spec: Pick<RayClusterSpec, 'authOptions'>;
}

/** Options without a mode ask for a token too, so that a cluster is never open by an omission. */
export function usesAuth({ authOptions }: Secured['spec']): boolean {
  return authOptions !== undefined && authOptions.mode !== 'disabled';
}

/** The Secret that holds the cluster's shared token, if it has one. */
export function tokenSecretName({ metadata, spec }: Secured): string | undefined {
  if (!usesAuth(spec) || spec.authOptions?.enableK8sTokenAuth) return undefined;
  return spec.authOptions?.secretName || clip(metadata.name);
}

export function dashboardToken(cluster: Secured): Endpoint['token'] {
  const secret = tokenSecretName(cluster);
  return secret === undefined ? undefined : { secret, key: TOKEN_KEY, header: 'x-ray-authorization' };
}

/** Gives a container of `pod`, be it a Ray node or a client, what it needs to be let in. Changes both. */
export function addAuth(pod: PodSpec, container: Container, cluster: Secured): void {
  if (!usesAuth(cluster.spec)) return;
  defaultEnv(container, { name: 'RAY_AUTH_MODE', value: 'token' });
  const name = tokenSecretName(cluster);
  if (name !== undefined) {
    defaultEnv(container, { name: 'RAY_AUTH_TOKEN', valueFrom: { secretKeyRef: { name, key: TOKEN_KEY } } });
    return;
  }
  defaultEnv(container, { name: 'RAY_ENABLE_K8S_TOKEN_AUTH', value: 'true' });
  defaultVolume(pod, {
    name: TOKEN_VOLUME,
    projected: { sources: [{ serviceAccountToken: { path: 'token' } }] },
  });
  defaultMount(container, {
    name: TOKEN_VOLUME,
    mountPath: '/var/run/secrets/ray.io/serviceaccount',
    readOnly: true,
  });
}
