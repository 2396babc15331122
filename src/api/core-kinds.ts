import type { IControllerRevision } from 'kubernetes-models/apps/v1';
import type { IJob } from 'kubernetes-models/batch/v1';
import type { ILease } from 'kubernetes-models/coordination.k8s.io/v1';
import type { IEndpointSlice } from 'kubernetes-models/discovery.k8s.io/v1';
import type { IIngress } from 'kubernetes-models/networking.k8s.io/v1';
import type { IRole, IRoleBinding } from 'kubernetes-models/rbac.authorization.k8s.io/v1';
import type * as core from 'kubernetes-models/v1';
import type { Kind } from './kind.ts';
import type { KubeObject, Pod, Stored } from './objects.ts';
import { abridgePods, trimPod } from './trim-pod.ts';

export type ConfigMap = Stored<core.IConfigMap>;
export type Job = Stored<IJob>;
export type Lease = Stored<ILease>;
export type Node = Stored<core.INode>;
export type Secret = Stored<core.ISecret>;
export type Service = Stored<core.IService>;

function builtIn<T extends KubeObject>(group: string, kind: string, plural: string): Kind<T> {
  return { group, version: 'v1', kind, plural };
}

const RBAC = 'rbac.authorization.k8s.io';

export const pods: Kind<Pod> = { ...builtIn<Pod>('', 'Pod', 'pods'), trim: trimPod, abridge: abridgePods };
export const services = builtIn<Service>('', 'Service', 'services');
export const configMaps = builtIn<ConfigMap>('', 'ConfigMap', 'configmaps');
export const serviceAccounts = builtIn<Stored<core.IServiceAccount>>('', 'ServiceAccount', 'serviceaccounts');
export const events = builtIn<Stored<core.IEvent>>('', 'Event', 'events');
export const jobs = builtIn<Job>('batch', 'Job', 'jobs');
export const roles = builtIn<Stored<IRole>>(RBAC, 'Role', 'roles');
export const roleBindings = builtIn<Stored<IRoleBinding>>(RBAC, 'RoleBinding', 'rolebindings');
export const ingresses = builtIn<Stored<IIngress>>('networking.k8s.io', 'Ingress', 'ingresses');
export const leases = builtIn<Lease>('coordination.k8s.io', 'Lease', 'leases');
export const endpointSlices = builtIn<Stored<IEndpointSlice>>(
  'discovery.k8s.io',
  'EndpointSlice',
  'endpointslices',
);
export const controllerRevisions = builtIn<Stored<IControllerRevision>>(
  'apps',
  'ControllerRevision',
  'controllerrevisions',
);

/** Planners see a Secret's keys, never its values. */
export const secrets: Kind<Secret> = {
  ...builtIn<Secret>('', 'Secret', 'secrets'),
  trim: (secret) => ({
    ...secret,
    data: Object.fromEntries(Object.keys(secret.data ?? {}).map((key) => [key, ''])),
  }),
};

export const nodes: Kind<Node> = {
  ...builtIn<Node>('', 'Node', 'nodes'),
  clusterScoped: true,
  trim: (node) => ({ ...node, status: { ...node.status, images: undefined } }),
};

export const namespaces: Kind = { ...builtIn('', 'Namespace', 'namespaces'), clusterScoped: true };

export const customResourceDefinitions: Kind = {
  ...builtIn('apiextensions.k8s.io', 'CustomResourceDefinition', 'customresourcedefinitions'),
  clusterScoped: true,
};
