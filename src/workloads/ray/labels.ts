// The labels and annotations that Ray's autoscaler, Kueue, dashboards and users' selectors know.

export const CLUSTER_LABEL = 'ray.io/cluster';
export const NODE_TYPE_LABEL = 'ray.io/node-type';
export const GROUP_LABEL = 'ray.io/group';
export const IDENTIFIER_LABEL = 'ray.io/identifier';
export const SERVE_LABEL = 'ray.io/serve';
export const ORIGIN_KIND_LABEL = 'ray.io/originated-from-crd';
export const ORIGIN_NAME_LABEL = 'ray.io/originated-from-cr-name';
export const APP_NAME_LABEL = 'app.kubernetes.io/name';
export const CREATED_BY_LABEL = 'app.kubernetes.io/created-by';

export const APP_LABELS = { [APP_NAME_LABEL]: 'kuberay', [CREATED_BY_LABEL]: 'kuberay-operator' };

/** The head's value of `ray.io/group`. */
export const HEAD_GROUP = 'headgroup';

export const NO_HEAD_RESTART_ANNOTATION = 'ray.io/disable-provisioned-head-restart';
export const VERSION_ANNOTATION = 'ray.io/kuberay-version';

/** No KubeRay release has this version, so KubeRay stamps our hashes anew rather than restarting anything. */
export const OPERATOR_VERSION = 'muster';

/** The labels on what a RayJob, a RayService or a cluster makes in its own name. */
export function originLabels(owner: { kind: string; metadata: { name: string } }): Record<string, string> {
  return { [ORIGIN_NAME_LABEL]: owner.metadata.name, [ORIGIN_KIND_LABEL]: owner.kind };
}
