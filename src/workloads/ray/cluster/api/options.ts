import type {
  INetworkPolicyEgressRule,
  INetworkPolicyIngressRule,
} from 'kubernetes-models/networking.k8s.io/v1';
import type * as k8s from 'kubernetes-models/v1';
import * as z from 'zod';
import type { EnvVar } from '../../../../api/objects.ts';
import { core, int32, optional, rules } from '../../../../api/schema.ts';

const texts = (description: string) => z.array(z.string()).optional().describe(description);
const env = (description: string) => z.array(core<EnvVar>('EnvVar')).optional().describe(description);
const resources = (description: string) =>
  core<k8s.IResourceRequirements>('ResourceRequirements').optional().describe(description);

/** For `.meta()` of a list that server-side apply merges item by item. */
export const keyedBy = (key: string) => ({
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': [key],
});

export const autoscalerOptions = z.object({
  version: z
    .enum(['v1', 'v2'])
    .optional()
    .describe('Which autoscaler runs. Unset, Ray chooses: v2 from 2.47.'),
  idleTimeoutSeconds: optional.int32('How long a worker may idle before it is removed. Default 60.'),
  upscalingMode: z
    .enum(['Default', 'Aggressive', 'Conservative'])
    .optional()
    .describe('Conservative limits pending workers to the size of the cluster; the others set no limit.'),
  image: optional.string("The sidecar's image. By default the head's."),
  imagePullPolicy: optional.string("The sidecar's pull policy. Default IfNotPresent."),
  resources: resources("The sidecar's resources. By default 500m of CPU and 512Mi of memory."),
  securityContext: core<k8s.ISecurityContext>('SecurityContext')
    .optional()
    .describe("The sidecar's security context."),
  command: texts("Replaces the sidecar's command."),
  args: texts("Replaces the sidecar's arguments. The usual line is in $KUBERAY_GEN_AUTOSCALER_START_CMD."),
  env: env("Added to the sidecar's environment."),
  envFrom: z
    .array(core<k8s.IEnvFromSource>('EnvFromSource'))
    .optional()
    .describe("Sources of the sidecar's environment."),
  volumeMounts: z
    .array(core<k8s.IVolumeMount>('VolumeMount'))
    .optional()
    .describe("Volumes of the head's template to mount in the sidecar."),
});

export const authOptions = z.object({
  mode: z.enum(['disabled', 'token']).optional().describe('Whether Ray demands a token. Unset means token.'),
  secretName: optional.string('A Secret with the token under auth_token. By default one is generated.'),
  enableK8sTokenAuth: optional.boolean(
    'Has Ray check Kubernetes ServiceAccount tokens instead of a shared one.',
  ),
});

const credential = (description: string) =>
  z
    .object({
      value: optional.string('The value itself.'),
      valueFrom: core<k8s.IEnvVarSource>('EnvVarSource').optional().describe('Where the value is kept.'),
    })
    .optional()
    .describe(description);

export const faultToleranceOptions = z.object({
  backend: z
    .enum(['redis', 'rocksdb'])
    .meta(rules({ rule: 'self == oldSelf', message: 'backend is immutable' }))
    .optional()
    .describe('Where the state is kept. Default redis; rocksdb is a volume on the head, from Ray 2.57.'),
  redisAddress: optional.string('host:port, or a redis:// or rediss:// URL.'),
  redisUsername: credential('The Redis user.'),
  redisPassword: credential("The Redis user's password."),
  externalStorageNamespace: optional.string(
    "Separates this cluster's keys from others'. By default the cluster's UID.",
  ),
  storage: z
    .object({
      claimName: optional.string('An existing PersistentVolumeClaim.'),
      size: optional.quantity('The size of a generated claim.'),
      storageClassName: optional.string('The class of a generated claim.'),
      accessModes: texts('The access modes of a generated claim.'),
      subPath: optional.string('A folder within the volume.'),
      deletionPolicy: z
        .enum(['DeleteWithCluster', 'Retain'])
        .optional()
        .describe('Whether a generated claim outlives the cluster.'),
    })
    .optional()
    .describe('The volume for rocksdb.'),
  activePassiveHeadOptions: z
    .object({
      enabled: optional.boolean('Asks for a standby head.'),
      leaseDurationSeconds: int32().min(1).default(15).describe('How long a standby waits to take over.'),
      renewDeadlineSeconds: int32().min(1).default(10).describe('How long the leader tries to renew.'),
      retryPeriodSeconds: int32().min(1).default(2).describe('The time between two tries.'),
    })
    .optional()
    .describe('Has no effect: a cluster has one head.'),
});

export const tlsOptions = z.object({
  enabled: optional.boolean('Whether Ray nodes demand certificates of each other.'),
});

const trafficRules = {
  ingressRules: z
    .array(core<INetworkPolicyIngressRule>('NetworkPolicyIngressRule'))
    .optional()
    .describe('Incoming traffic to allow.'),
  egressRules: z
    .array(core<INetworkPolicyEgressRule>('NetworkPolicyEgressRule'))
    .optional()
    .describe('Outgoing traffic to allow.'),
};

export const networkPolicy = z.object({
  mode: z
    .enum(['DenyAll', 'DenyAllIngress', 'DenyAllEgress'])
    .default('DenyAll')
    .describe('Which directions are closed.'),
  head: z.object(trafficRules).optional().describe('Exceptions for the head.'),
  worker: z.object(trafficRules).optional().describe('Exceptions for workers.'),
  workerGroups: z
    .array(z.object({ groupName: z.string().describe('The worker group.'), ...trafficRules }))
    .meta(keyedBy('groupName'))
    .optional()
    .describe('Exceptions for single groups, in place of those for all workers.'),
});

export const historyServerOptions = z.object({
  collectorOptions: z
    .object({
      image: optional.string("The collector's image."),
      imagePullPolicy: optional.string("The collector's pull policy."),
      resources: resources("The collector's resources."),
      env: env("The collector's environment."),
    })
    .optional()
    .describe("A sidecar that ships each node's logs and events."),
});

export const idleTerminationOptions = z.object({
  timeoutSeconds: int32().describe('How long the cluster may have no driver, job or Serve application.'),
  policy: z
    .enum(['Suspend', 'Delete'])
    .default('Suspend')
    .describe('Suspend sets idleSuspend; Delete deletes the RayCluster.'),
});

export const labelRef = z.object({
  name: optional.string("The label's key in Ray. By default the Node's."),
  valueFrom: z
    .object({
      nodeRef: z
        .object({ fieldPath: z.string().describe("Of the form metadata.labels['<key>'].") })
        .describe("A field of the pod's Node."),
    })
    .describe("Where the label's value comes from."),
});
