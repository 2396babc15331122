// KubeRay's labels, annotations, names and Event reasons, on which Ray's autoscaler, Kueue and users rely.
import { MAX_LABEL_LENGTH } from '../../api/names.ts';
import type { KubeObject, Labels } from '../../api/objects.ts';
import type { Announced } from '../../plan/actions.ts';

const MAX_CLIPPED_LENGTH = 50;

/** KubeRay's way to shorten a name: it keeps the end, and makes it start with a letter. */
export function clip(name: string): string {
  return name.slice(-MAX_CLIPPED_LENGTH).replace(/^[^a-zA-Z]/, 'r');
}

export function clipLabel(value: string): string {
  return value.slice(-MAX_LABEL_LENGTH).replace(/^[^a-zA-Z0-9]/, 'r');
}

/** The value of `ray.io/identifier`. */
export function identifierOf(cluster: string, nodeType: NodeType): string {
  return clipLabel(`${cluster}-${nodeType}`);
}

export function podNamePrefix(stem: string, nodeType: NodeType): string {
  return `${stem.slice(0, MAX_CLIPPED_LENGTH)}-${nodeType}-`.toLowerCase();
}

export const headServiceNameOf = (owner: string): string => `${owner}-head-svc`;
export const serveServiceNameOf = (owner: string): string => `${owner}-serve-svc`;

export function serviceHost(service: string, namespace: string | undefined, clusterDomain: string): string {
  return `${service}.${namespace}.svc.${clusterDomain}`;
}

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

/** The values of `ray.io/node-type` on Ray's own pods. */
export type NodeType = 'head' | 'worker';

/** The head's value of `ray.io/group`. */
export const HEAD_GROUP = 'headgroup';

export const NO_HEAD_RESTART_ANNOTATION = 'ray.io/disable-provisioned-head-restart';
export const VERSION_ANNOTATION = 'ray.io/kuberay-version';

/** No KubeRay release has this version, so after a move back KubeRay overwrites our hashes and restarts nothing. */
export const OPERATOR_VERSION = 'muster';

/** The labels on what a RayJob, a RayService or a cluster makes in its own name. */
export function originLabels(owner: { kind: string; metadata: { name: string } }): Record<string, string> {
  return { [ORIGIN_NAME_LABEL]: owner.metadata.name, [ORIGIN_KIND_LABEL]: owner.kind };
}

/** Of the Service that follows a RayJob's or a RayService's head from one cluster to the next. */
export function headServiceLabels(owner: KubeObject): Labels {
  const identifier = identifierOf(owner.metadata.name, 'head');
  return { ...originLabels(owner), [NODE_TYPE_LABEL]: 'head', [IDENTIFIER_LABEL]: identifier };
}

/** KubeRay's event reasons for a child such as `HeadPod` or `Service`. */
export function creationEvents(child: string): Announced {
  return {
    events: {
      done: `Created${child}`,
      failed: `FailedToCreate${child}`,
      updated: `Updated${child}`,
      failedUpdate: `FailedToUpdate${child}`,
    },
  };
}

export function deletionEvents(child: string): Announced {
  return { events: { done: `Deleted${child}`, failed: `FailedToDelete${child}` } };
}

export function updateEvents(child: string): Announced {
  return { events: { done: `Updated${child}`, failed: `FailedToUpdate${child}` } };
}
