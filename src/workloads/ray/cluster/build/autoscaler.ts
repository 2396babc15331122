import { roleBindings, roles, serviceAccounts } from '../../../../api/core-kinds.ts';
import { type Container, labelOf, type PodTemplate } from '../../../../api/objects.ts';
import { appendEnv, envFromField, isMounted, mount } from '../../../../common/pods/edit.ts';
import { type Action, keep } from '../../../../plan/actions.ts';
import type { Seen } from '../../../../plan/seen.ts';
import { APP_LABELS, clip, CLUSTER_LABEL, creationEvents } from '../../names.ts';
import { bashCommand, type RaySettings } from '../../settings.ts';
import type { ParsedCluster } from '../api/index.ts';
import { GCS_PORT, isRayAtLeast, portParam, rayContainer } from '../spec.ts';
import { addAuth, defaultAuthMode } from './auth.ts';
import { LOGS_PATH, LOGS_VOLUME, securityContextLike } from './sidecars.ts';

export const AUTOSCALER_CONTAINER = 'autoscaler';
export const AUTOSCALER_V2_ENV = 'RAY_enable_autoscaler_v2';
export const AUTOSCALER_COMMAND_ENV = 'KUBERAY_GEN_AUTOSCALER_START_CMD';

const START =
  'ray kuberay-autoscaler --cluster-name $(RAY_CLUSTER_NAME) --cluster-namespace $(RAY_CLUSTER_NAMESPACE)';
const SIZE = { cpu: '500m', memory: '512Mi' };

/** The ServiceAccount that the user chose for the head, if any. */
export function ownServiceAccount({ spec }: ParsedCluster): string | undefined {
  const pod = spec.headGroupSpec.template.spec;
  return pod.serviceAccountName || pod.serviceAccount || undefined;
}

/** Before 2.61 the autoscaler may lack the flag, and then looks for GCS on the default port. */
function startCommand({ spec }: ParsedCluster): string {
  const port = portParam(spec.headGroupSpec, 'port') ?? GCS_PORT;
  return port !== GCS_PORT && isRayAtLeast(spec, 61) ? `${START} --gcs-address 127.0.0.1:${port}` : START;
}

function sidecar(cluster: ParsedCluster, ray: Container, settings: RaySettings): Container {
  const start = startCommand(cluster);
  const options = structuredClone(cluster.spec.autoscalerOptions ?? {});
  return {
    name: AUTOSCALER_CONTAINER,
    image: options.image ?? ray.image,
    imagePullPolicy: (options.imagePullPolicy ?? 'IfNotPresent') as Container['imagePullPolicy'],
    command: options.command?.length ? options.command : bashCommand(settings),
    args: options.args?.length ? options.args : [start],
    env: [
      envFromField('RAY_CLUSTER_NAME', `metadata.labels['${CLUSTER_LABEL}']`),
      envFromField('RAY_CLUSTER_NAMESPACE', 'metadata.namespace'),
      envFromField('RAY_HEAD_POD_NAME', 'metadata.name'),
      { name: 'KUBERAY_CRD_VER', value: 'v1' },
      { name: AUTOSCALER_COMMAND_ENV, value: start },
      ...(options.env ?? []),
    ],
    envFrom: options.envFrom,
    resources: options.resources ?? { limits: SIZE, requests: SIZE },
    securityContext: options.securityContext ?? securityContextLike(ray),
    volumeMounts: options.volumeMounts,
  };
}

export function addAutoscaler(head: PodTemplate, cluster: ParsedCluster, settings: RaySettings): Container {
  const ray = rayContainer(head);
  const autoscaler = sidecar(cluster, ray, settings);
  addAuth(head.spec, autoscaler, cluster);
  defaultAuthMode(autoscaler, cluster);
  for (const container of [ray, autoscaler].filter((candidate) => !isMounted(candidate, LOGS_PATH)))
    mount(head.spec, container, LOGS_VOLUME, { mountPath: LOGS_PATH });
  head.spec.containers.push(autoscaler);
  head.spec.serviceAccountName = ownServiceAccount(cluster) ?? clip(cluster.metadata.name);
  return autoscaler;
}

/** Without a version, Ray chooses. */
export function addAutoscalerVersion(ray: Container, { spec }: ParsedCluster): void {
  const version = spec.enableInTreeAutoscaling && spec.autoscalerOptions?.version;
  if (version) appendEnv(ray, { name: AUTOSCALER_V2_ENV, value: String(version === 'v2') });
}

/** What lets the autoscaler read pods and edit its cluster. A running head keeps the binding that it started with. */
export function autoscalerAccess(cluster: ParsedCluster, hasHead: boolean, seen: Seen): Action[] {
  if (!cluster.spec.enableInTreeAutoscaling) return [];
  const { name, namespace } = cluster.metadata;
  const metadata = { name: clip(name), labels: { ...APP_LABELS, [CLUSTER_LABEL]: name } };
  // Long names can be clipped to the same one, and a Role serves one cluster only.
  const existing = seen.get(roles, metadata.name);
  const isTaken = existing && labelOf(existing, CLUSTER_LABEL) !== name;
  const grant = isTaken || seen.get(roles, name) ? { ...metadata, name } : metadata;
  const own = ownServiceAccount(cluster);
  // From Ray 2.60 the autoscaler deletes an idle cluster itself.
  const verbs = [
    'get',
    'patch',
    ...(cluster.spec.idleTerminationOptions?.policy === 'Delete' ? ['delete'] : []),
  ];
  const rules = [
    { apiGroups: [''], resources: ['pods'], verbs: ['get', 'list', 'watch', 'patch'] },
    { apiGroups: [''], resources: ['pods/resize'], verbs: ['patch'] },
    { apiGroups: ['ray.io'], resources: ['rayclusters'], resourceNames: [name], verbs },
  ];
  const binding = {
    metadata: grant,
    subjects: [{ kind: 'ServiceAccount', name: own ?? metadata.name, namespace }],
    roleRef: { apiGroup: roles.group, kind: roles.kind, name: grant.name },
  };
  const options = (child: string, owns?: string[]) => ({ shared: true, owns, ...creationEvents(child) });
  return [
    ...(own ? [] : [keep(serviceAccounts, { metadata }, options('ServiceAccount'))]),
    keep(roles, { metadata: grant, rules }, options('Role', ['rules'])),
    keep(roleBindings, binding, options('RoleBinding', hasHead ? [] : ['subjects'])),
  ];
}
