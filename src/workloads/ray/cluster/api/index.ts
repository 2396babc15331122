import type { IIngressTLS } from 'kubernetes-models/networking.k8s.io/v1';
import type { IService } from 'kubernetes-models/v1';
import * as z from 'zod';
import { type Column, defineResource } from '../../../../api/crd.ts';
import { kindOf } from '../../../../api/kind.ts';
import { labelOf, type Metadata, type Resource } from '../../../../api/objects.ts';
import { core, dateTime, int32, optional, parseSpec, podTemplate } from '../../../../api/schema.ts';
import { managedBy } from '../../fields.ts';
import { ORIGIN_KIND_LABEL } from '../../names.ts';
import {
  authOptions,
  autoscalerOptions,
  faultToleranceOptions,
  historyServerOptions,
  idleTerminationOptions,
  keyedBy,
  labelRef,
  networkPolicy,
  tlsOptions,
} from './options.ts';

export const MAX_INT32 = 2 ** 31 - 1;

const nodeFields = {
  template: podTemplate().describe('The pod. Its first container runs Ray.'),
  rayStartParams: optional.stringMap('Flags for `ray start`, without the dashes. A shell reads the values.'),
  resources: optional.stringMap(
    "What Ray may schedule on each node, in place of the container's limits. The pod is unchanged.",
  ),
  labels: optional.stringMap('Labels for both the Ray node and its pod.'),
};

const headGroupSpec = z.object({
  ...nodeFields,
  serviceType: optional.string('The type of the head Service. By default it is headless.'),
  headService: core<Partial<Pick<IService, 'metadata' | 'spec'>>>('Service')
    .optional()
    .describe("A Service to base the head's on. Its selector is replaced."),
  enableIngress: optional.boolean('Exposes the dashboard by an Ingress, or on OpenShift a Route.'),
  ingressOptions: z
    .object({
      host: optional.string('The host to answer for. By default any.'),
      path: optional.string('The path to answer at. Default /.'),
      pathType: z
        .enum(['Exact', 'Prefix', 'ImplementationSpecific'])
        .optional()
        .describe('How the path is matched. Default Prefix.'),
      tls: z.array(core<IIngressTLS>('IngressTLS')).optional().describe('Certificates for the hosts.'),
    })
    .optional()
    .describe('Shapes the Ingress.'),
});

const workerGroupSpec = z.object({
  groupName: z.string().describe('Unique within the cluster.'),
  replicas: int32()
    .default(0)
    .describe('How many replicas to run, held between minReplicas and maxReplicas.'),
  minReplicas: int32().default(0).describe('The fewest replicas.'),
  maxReplicas: int32().default(MAX_INT32).describe('The most replicas.'),
  numOfHosts: int32().default(1).describe('Pods in each replica, which are made and replaced together.'),
  scaleStrategy: z
    .object({
      workersToDelete: z.array(z.string()).optional().describe('Names of worker pods to delete.'),
      scaleGate: z
        .array(z.object({ type: z.string().describe('Names the gate, and the controller that set it.') }))
        .meta(keyedBy('type'))
        .optional()
        .describe("Tells Ray's autoscaler that the group cannot grow for now."),
    })
    .optional()
    .describe("Which workers go when the group shrinks. Ray's autoscaler writes it."),
  suspend: optional.boolean("Deletes the group's pods until it is unset."),
  idleTimeoutSeconds: optional.int32("This group's own idle timeout, for autoscaler v2."),
  priority: int32().default(0).describe('Among groups that fit equally, autoscaler v2 grows the highest.'),
  labelRefs: z.array(labelRef).optional().describe("Labels of each pod's Node to put on its Ray node."),
  ...nodeFields,
});

export const rayClusterSpec = z.object({
  headGroupSpec: headGroupSpec.describe('The head node and its Service.'),
  workerGroupSpecs: z
    .array(workerGroupSpec)
    .meta(keyedBy('groupName'))
    .optional()
    .describe('Groups of identical workers.'),
  rayVersion: optional.string(
    'The version of Ray in the images, which decides the probes and the features allowed.',
  ),
  suspend: optional.boolean('Deletes every pod until it is unset. Services stay.'),
  idleSuspend: optional.boolean('As suspend, but set when the cluster has been idle. Unset it to resume.'),
  idleTerminationOptions: idleTerminationOptions
    .optional()
    .describe('Suspends or deletes the cluster once it has been idle for a while.'),
  managedBy: managedBy(),
  upgradeStrategy: z
    .object({
      type: z
        .enum(['Recreate', 'None'])
        .optional()
        .describe('Recreate replaces all pods at once; None, the default, leaves running pods alone.'),
    })
    .optional()
    .describe('What an edit of the spec does to running pods.'),
  enableInTreeAutoscaling: optional.boolean("Runs Ray's autoscaler beside the head."),
  autoscalerOptions: autoscalerOptions.optional().describe('Tunes the autoscaler and its sidecar.'),
  headServiceAnnotations: optional.stringMap('Annotations for the head Service.'),
  gcsFaultToleranceOptions: faultToleranceOptions
    .optional()
    .describe("Keeps the cluster's state in Redis or on a volume, so that it survives the loss of the head."),
  authOptions: authOptions.optional().describe('Makes Ray demand a token of its clients.'),
  tlsOptions: tlsOptions
    .optional()
    .describe('Mutual TLS between Ray nodes, with certificates from cert-manager.'),
  networkPolicy: networkPolicy.optional().describe("Isolates the cluster's pods with NetworkPolicies."),
  historyServerOptions: historyServerOptions.optional().describe('Collects data for a history server.'),
});

const total = (what: string) => optional.quantity(`${what} that the head and the wanted workers ask for.`);

export const rayClusterStatus = z.object({
  state: optional.string(
    'The last of ready and suspended that was reached. Conditions tell the present health.',
  ),
  reason: optional.string('Why the cluster is stuck, while it is.'),
  stateTransitionTimes: z
    .record(z.string(), dateTime())
    .optional()
    .describe('When each state was last entered.'),
  conditions: optional.conditions('The present state of the cluster.'),
  desiredWorkerReplicas: optional.int32('Worker pods wanted.'),
  minWorkerReplicas: optional.int32('The fewest worker pods that the groups allow.'),
  maxWorkerReplicas: optional.int32('The most worker pods that the groups allow.'),
  availableWorkerReplicas: optional.int32('Worker pods that are running.'),
  readyWorkerReplicas: optional.int32('Worker pods that are ready.'),
  desiredCPU: total('CPUs'),
  desiredMemory: total('Memory'),
  desiredGPU: total('GPUs'),
  desiredTPU: total('TPUs'),
  endpoints: optional.stringMap("The head Service's node ports, or else target ports, by name."),
  head: z
    .object({
      podName: optional.string("The head pod's name."),
      podIP: optional.string("The head pod's address."),
      serviceName: optional.string("The head Service's name."),
      serviceIP: optional.string("The head Service's address, or the pod's if it is headless."),
    })
    .optional()
    .describe('Where the head is.'),
  observedGeneration: optional.int64('The generation of the spec that this status describes.'),
  lastUpdateTime: dateTime().meta({ nullable: true }).optional().describe('When this status last changed.'),
});

/** As stored, where an older CRD may have left defaults out. */
export type StoredClusterSpec = z.input<typeof rayClusterSpec>;
export type RayClusterSpec = z.output<typeof rayClusterSpec>;
export type RayClusterStatus = z.output<typeof rayClusterStatus>;
export type HeadGroup = RayClusterSpec['headGroupSpec'];
export type WorkerGroup = z.output<typeof workerGroupSpec>;

export type RayCluster = Resource<StoredClusterSpec, RayClusterStatus>;

/** All that a cluster's children are built from. The cluster need not exist yet, as when a RayJob is validated. */
export interface ParsedCluster {
  metadata: Metadata & { name: string };
  spec: RayClusterSpec;
}

export type ClusterDraft = { metadata: ParsedCluster['metadata']; spec: StoredClusterSpec };

/** Undefined for a spec that is malformed, which the cluster's own status reports. */
export function parseCluster({ metadata, spec: stored }: ClusterDraft): ParsedCluster | undefined {
  const { spec } = parseSpec(rayClusterSpec, stored);
  return spec && { metadata, spec };
}

export const rayClusters = kindOf<RayCluster>('ray.io/v1', 'RayCluster');

/** OpenShift's counterpart of an Ingress. */
export const routes = kindOf<Resource<object, unknown>>('route.openshift.io/v1', 'Route');

/** The kind that the user wrote. */
export function originOf(cluster: { metadata: Metadata }): 'RayJob' | 'RayService' | 'RayCluster' {
  const kind = labelOf(cluster, ORIGIN_KIND_LABEL);
  return kind === 'RayJob' || kind === 'RayService' ? kind : 'RayCluster';
}

const columns: Column[] = [
  ['desired workers', 'integer', '.status.desiredWorkerReplicas'],
  ['available workers', 'integer', '.status.availableWorkerReplicas'],
  ['cpus', 'string', '.status.desiredCPU'],
  ['memory', 'string', '.status.desiredMemory'],
  ['gpus', 'string', '.status.desiredGPU'],
  ['tpus', 'string', '.status.desiredTPU', 'wide'],
  ['status', 'string', '.status.state'],
  ['age', 'date', '.metadata.creationTimestamp'],
  ['head pod IP', 'string', '.status.head.podIP', 'wide'],
  ['head service IP', 'string', '.status.head.serviceIP', 'wide'],
];

export const rayClusterDefinition = defineResource(rayClusters, {
  description: 'A Ray cluster: one head pod, and groups of worker pods that join it.',
  categories: ['all'],
  deprecated: { name: 'v1alpha1', columns },
  spec: rayClusterSpec,
  status: rayClusterStatus,
  columns,
});
