// What the autoscaler and the history collector have in common.
import type { Container, PodSpec } from '../../../../api/objects.ts';
import { isMounted, mount, restrictionsOf } from '../../../../common/pods/edit.ts';

export const LOGS_PATH = '/tmp/ray';
export const LOGS_VOLUME = { name: 'ray-logs', emptyDir: {} };

/** The privileges of Ray's own container are not passed on. */
export function securityContextLike({ securityContext }: Container): Container['securityContext'] {
  const context = securityContext && restrictionsOf(securityContext);
  return context?.allowPrivilegeEscalation ? { ...context, allowPrivilegeEscalation: undefined } : context;
}

/** Gives a sidecar whatever Ray has at its folder of logs, which by default becomes an emptyDir. */
export function shareLogs(pod: PodSpec, ray: Container, sidecar: Container): void {
  if (!isMounted(ray, LOGS_PATH)) mount(pod, ray, LOGS_VOLUME, { mountPath: LOGS_PATH });
  const logs = ray.volumeMounts?.filter(({ mountPath }) => mountPath === LOGS_PATH) ?? [];
  sidecar.volumeMounts = [...(sidecar.volumeMounts ?? []), ...structuredClone(logs)];
}
