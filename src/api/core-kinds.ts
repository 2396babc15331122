import type { IControllerRevision } from 'kubernetes-models/apps/v1';
import type { IJob } from 'kubernetes-models/batch/v1';
import type { ILease } from 'kubernetes-models/coordination.k8s.io/v1';
import type { IEndpointSlice } from 'kubernetes-models/discovery.k8s.io/v1';
import type { IIngress } from 'kubernetes-models/networking.k8s.io/v1';
import type { IRole, IRoleBinding } from 'kubernetes-models/rbac.authorization.k8s.io/v1';
import type * as core from 'kubernetes-models/v1';
import { kindOf } from './kind.ts';
import type { Pod, Stored } from './objects.ts';
import { abridgePods, trimPod } from './trim-pod.ts';

export type ConfigMap = Stored<core.IConfigMap>;
export type Event = Stored<core.IEvent>;
export type Job = Stored<IJob>;
export type Lease = Stored<ILease>;
export type Node = Stored<core.INode>;
export type Secret = Stored<core.ISecret>;
export type Service = Stored<core.IService>;

const RBAC = 'rbac.authorization.k8s.io/v1';

export const pods = kindOf<Pod>('v1', 'Pod', { trim: trimPod, abridge: abridgePods });
export const services = kindOf<Service>('v1', 'Service');
export const configMaps = kindOf<ConfigMap>('v1', 'ConfigMap');
export const serviceAccounts = kindOf<Stored<core.IServiceAccount>>('v1', 'ServiceAccount');
export const events = kindOf<Event>('v1', 'Event');
export const jobs = kindOf<Job>('batch/v1', 'Job');
export const roles = kindOf<Stored<IRole>>(RBAC, 'Role');
export const roleBindings = kindOf<Stored<IRoleBinding>>(RBAC, 'RoleBinding');
export const ingresses = kindOf<Stored<IIngress>>('networking.k8s.io/v1', 'Ingress', { plural: 'ingresses' });
export const leases = kindOf<Lease>('coordination.k8s.io/v1', 'Lease');
export const endpointSlices = kindOf<Stored<IEndpointSlice>>('discovery.k8s.io/v1', 'EndpointSlice');
export const controllerRevisions = kindOf<Stored<IControllerRevision>>('apps/v1', 'ControllerRevision');

/** Planners see a Secret's keys, never its values. */
export const secrets = kindOf<Secret>('v1', 'Secret', {
  trim: (secret) => ({
    ...secret,
    data: Object.fromEntries(Object.keys(secret.data ?? {}).map((key) => [key, ''])),
  }),
});

export const nodes = kindOf<Node>('v1', 'Node', {
  clusterScoped: true,
  trim: (node) => ({ ...node, status: { ...node.status, images: undefined } }),
});

export const namespaces = kindOf('v1', 'Namespace', { clusterScoped: true });

export const customResourceDefinitions = kindOf('apiextensions.k8s.io/v1', 'CustomResourceDefinition', {
  clusterScoped: true,
});
