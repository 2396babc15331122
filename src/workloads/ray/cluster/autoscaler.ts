import { type Action, keep } from '../../../model/actions.ts';
import { roleBindings, roles, serviceAccounts } from '../../../model/core-kinds.ts';
import type { Container, PodTemplate } from '../../../model/objects.ts';
import { appendEnv, defaultMount, defaultVolume, envFromField, isMounted } from '../../../pods/edit.ts';
import { APP_LABELS, CLUSTER_LABEL } from '../labels.ts';
import { clip } from '../names.ts';
import { bashCommand, type RaySettings } from '../settings.ts';
import { defaultAuthMode } from './auth-default.ts';
import { addAuth } from './auth.ts';
import { creationEvents } from './events.ts';
import { rayContainer } from './groups.ts';
import type { Blueprint } from './resource.ts';

export const AUTOSCALER_CONTAINER = 'autoscaler';
export const AUTOSCALER_V2_ENV = 'RAY_enable_autoscaler_v2';
export const AUTOSCALER_COMMAND_ENV = 'KUBERAY_GEN_AUTOSCALER_START_CMD';

const START =
  'ray kuberay-autoscaler --cluster-name $(RAY_CLUSTER_NAME) --cluster-namespace $(RAY_CLUSTER_NAMESPACE)';
const SIZE = { cpu: '500m', memory: '512Mi' };
const LOGS = { name: 'ray-logs', mountPath: '/tmp/ray' };

/** The ServiceAccount that the user chose for the head, if any. */
export function ownServiceAccount({ spec }: Blueprint): string | undefined {
  const pod = spec.headGroupSpec.template.spec;
  return pod.serviceAccountName || pod.serviceAccount || undefined;
}

function sidecar(cluster: Blueprint, image: string | undefined, settings: RaySettings): Container {
  const options = structuredClone(cluster.spec.autoscalerOptions ?? {});
  return {
    name: AUTOSCALER_CONTAINER,
    image: options.image ?? image,
    imagePullPolicy: (options.imagePullPolicy ?? 'IfNotPresent') as Container['imagePullPolicy'],
    command: options.command?.length ? options.command : bashCommand(settings),
    args: options.args?.length ? options.args : [START],
    env: [
      envFromField('RAY_CLUSTER_NAME', `metadata.labels['${CLUSTER_LABEL}']`),
      envFromField('RAY_CLUSTER_NAMESPACE', 'metadata.namespace'),
      envFromField('RAY_HEAD_POD_NAME', 'metadata.name'),
      { name: 'KUBERAY_CRD_VER', value: 'v1' },
      { name: AUTOSCALER_COMMAND_ENV, value: START },
      ...(options.env ?? []),
    ],
    envFrom: options.envFrom,
    resources: options.resources ?? { limits: SIZE, requests: SIZE },
    securityContext: options.securityContext,
    volumeMounts: options.volumeMounts,
  };
}

export function addAutoscaler(head: PodTemplate, cluster: Blueprint, settings: RaySettings): void {
  const ray = rayContainer(head);
  const autoscaler = sidecar(cluster, ray.image, settings);
  addAuth(head.spec, autoscaler, cluster);
  defaultAuthMode(autoscaler, cluster);
  for (const container of [ray, autoscaler].filter((candidate) => !isMounted(candidate, LOGS.mountPath))) {
    defaultVolume(head.spec, { name: LOGS.name, emptyDir: {} });
    defaultMount(container, LOGS);
  }
  head.spec.containers.push(autoscaler);
  head.spec.serviceAccountName = ownServiceAccount(cluster) ?? clip(cluster.metadata.name);
}

/** Without a version, Ray chooses. */
export function addAutoscalerVersion(ray: Container, { spec }: Blueprint): void {
  const version = spec.enableInTreeAutoscaling && spec.autoscalerOptions?.version;
  if (version) appendEnv(ray, { name: AUTOSCALER_V2_ENV, value: String(version === 'v2') });
}

/** What lets the autoscaler read pods and edit its cluster. A running head keeps the binding that it started with. */
export function autoscalerAccess(cluster: Blueprint, hasHead: boolean): Action[] {
  const { name, namespace } = cluster.metadata;
  const metadata = { name: clip(name), labels: { ...APP_LABELS, [CLUSTER_LABEL]: name } };
  const own = ownServiceAccount(cluster);
  const rules = [
    { apiGroups: [''], resources: ['pods'], verbs: ['get', 'list', 'watch', 'patch'] },
    { apiGroups: [''], resources: ['pods/resize'], verbs: ['patch'] },
    { apiGroups: ['ray.io'], resources: ['rayclusters'], verbs: ['get', 'patch'] },
  ];
  const binding = {
    metadata,
    subjects: [{ kind: 'ServiceAccount', name: own ?? metadata.name, namespace }],
    roleRef: { apiGroup: roles.group, kind: roles.kind, name: metadata.name },
  };
  return [
    ...(own
      ? []
      : [keep(serviceAccounts, { metadata }, { shared: true, ...creationEvents('ServiceAccount') })]),
    keep(roles, { metadata, rules }, { shared: true, ...creationEvents('Role') }),
    keep(roleBindings, binding, {
      shared: true,
      owns: hasHead ? [] : ['subjects'],
      ...creationEvents('RoleBinding'),
    }),
  ];
}
