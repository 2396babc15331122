import type { IService } from 'kubernetes-models/v1';
import * as z from 'zod';
import type { Condition } from '../../../api/conditions.ts';
import { defineResource } from '../../../api/crd.ts';
import { kindOf } from '../../../api/kind.ts';
import type { Resource } from '../../../api/objects.ts';
import { core, int32, optional } from '../../../api/schema.ts';
import { rayClusterSpec, rayClusterStatus } from '../cluster/api/index.ts';
import { managedBy } from '../fields.ts';

export const INCREMENTAL = 'NewClusterWithIncrementalUpgrade';
/** All of the traffic, or of a cluster's capacity, in percent. */
export const FULL = 100;
export const STRATEGIES = ['NewCluster', INCREMENTAL, 'None'];

// Condition types, then two reasons and a `serviceStatus`.
export const READY = 'Ready';
export const UPGRADING = 'UpgradeInProgress';
export const ROLLING_BACK = 'RollbackInProgress';
export const SUSPENDING = 'Suspending';
export const SUSPENDED = 'Suspended';
/** Present while the active cluster does not yet run the spec. The name is that of kstatus, which Flux reads. */
export const RECONCILING = 'Reconciling';
export const NOT_APPLIED = 'SpecNotApplied';

export const INITIALIZING = 'Initializing';
export const TIMED_OUT = 'InitializingTimeout';
export const SERVICE_RUNNING = 'Running';

const clusterUpgradeOptions = z.object({
  gatewayClassName: optional.string('The class of the Gateway that is made to split the traffic.'),
  gatewayRef: z
    .object({
      name: z.string().describe("The Gateway's name."),
      namespace: optional.string("Its namespace. By default the service's."),
      sectionName: optional.string('The listener to attach to. By default all that allow it.'),
      port: int32().min(1).max(65_535).optional().describe('The port of the listeners to attach to.'),
    })
    .optional()
    .describe('An existing Gateway, in place of gatewayClassName. It is never changed.'),
  maxSurgePercent: int32()
    .default(100)
    .describe("By how much the two clusters' capacities may together exceed 100 percent."),
  stepSizePercent: int32().describe('How much of the traffic moves in one step. At most maxSurgePercent.'),
  intervalSeconds: int32().describe('The least time between two steps of traffic.'),
});

const withoutEffect = () => optional.int32('Has no effect: bad health never replaces a cluster.');

export const rayServiceSpec = z.object({
  rayClusterConfig: rayClusterSpec.describe('The cluster to serve from. Most edits roll out a new one.'),
  serveConfigV2: optional.string(
    "Ray Serve's multi-application config, as YAML. Edits are applied to the running cluster.",
  ),
  serveService: core<Partial<Pick<IService, 'metadata' | 'spec'>>>('Service')
    .optional()
    .describe('A Service to base the serve Service on. Its selector is replaced.'),
  upgradeStrategy: z
    .object({
      type: optional.string(
        `NewCluster, the default, moves all traffic at once; ${INCREMENTAL} in steps; None never.`,
      ),
      clusterUpgradeOptions: clusterUpgradeOptions.optional().describe('The pace of an incremental upgrade.'),
    })
    .optional()
    .describe('How an edit of rayClusterConfig is rolled out.'),
  excludeHeadPodFromServeSvc: optional.boolean('Sends requests only to workers.'),
  rayClusterDeletionDelaySeconds: int32()
    .min(0)
    .optional()
    .describe('How long a replaced cluster lives on, to finish its requests. Default 60.'),
  suspend: optional.boolean('Deletes all that the service owns, until it is unset.'),
  managedBy: managedBy(),
  serviceUnhealthySecondThreshold: withoutEffect(),
  deploymentUnhealthySecondThreshold: withoutEffect(),
});

const health = {
  status: optional.string("Ray's word for its state."),
  message: optional.string("Ray's explanation."),
  healthLastUpdateTime: optional.dateTime('Not set. KubeRay 1.1 wrote it.'),
};

const applicationStatus = z.object({
  ...health,
  serveDeploymentStatuses: z
    .record(z.string(), z.object(health))
    .optional()
    .describe("The application's deployments, by name."),
});

const clusterEntry = z.object({
  rayClusterName: optional.string("The cluster's name."),
  rayClusterStatus: rayClusterStatus.optional().describe("A copy of the cluster's status."),
  applicationStatuses: z
    .record(z.string(), applicationStatus)
    .optional()
    .describe('The Serve applications, by name.'),
  targetCapacity: optional.int32("The percentage of each deployment's replicas that it runs."),
  trafficRoutedPercent: optional.int32("Its share of the Gateway's traffic."),
  lastTrafficMigratedTime: optional.dateTime('When that share last changed.'),
});

export const rayServiceStatus = z.object({
  serviceStatus: optional.string('Running while the Ready condition is true.'),
  numServeEndpoints: optional.int32('How many ready pods take requests.'),
  activeServiceStatus: clusterEntry.optional().describe('The cluster that serves.'),
  pendingServiceStatus: clusterEntry.optional().describe('Its replacement, or the first cluster.'),
  conditions: optional.conditions('The present state of the service.'),
  observedGeneration: optional.int64('The generation of the spec that this status describes.'),
  lastUpdateTime: optional.dateTime('When this status last changed.'),
});

export type StoredServiceSpec = z.input<typeof rayServiceSpec>;
export type RayServiceSpec = z.output<typeof rayServiceSpec>;
export type RayServiceStatus = z.output<typeof rayServiceStatus>;
export type ClusterEntry = z.output<typeof clusterEntry>;
export type ApplicationStatus = z.output<typeof applicationStatus>;
export type UpgradeOptions = z.output<typeof clusterUpgradeOptions>;

export type RayService = Resource<StoredServiceSpec, RayServiceStatus>;

export const rayServices = kindOf<RayService>('ray.io/v1', 'RayService');

export const rayServiceDefinition = defineResource(rayServices, {
  description: 'Ray Serve applications, on a Ray cluster that is replaced without dropping requests.',
  categories: ['all'],
  deprecated: { name: 'v1alpha1' },
  spec: rayServiceSpec,
  status: rayServiceStatus,
  columns: [
    ['service status', 'string', '.status.serviceStatus'],
    ['num serve endpoints', 'string', '.status.numServeEndpoints'],
  ],
});

export const GATEWAY_GROUP = 'gateway.networking.k8s.io';

interface Reference {
  group?: string;
  kind?: string;
  namespace?: string;
  name: string;
}

export interface Backend extends Reference {
  port?: number;
  weight?: number;
}

export type Gateway = Resource<
  { gatewayClassName: string; listeners: object[] },
  { conditions?: Condition[] }
>;

export type HttpRoute = Resource<
  { parentRefs?: Reference[]; rules?: { matches?: object[]; backendRefs?: Backend[] }[] },
  { parents?: { parentRef: Reference; conditions?: Condition[] }[] }
>;

export const gateways = kindOf<Gateway>(`${GATEWAY_GROUP}/v1`, 'Gateway');
export const httpRoutes = kindOf<HttpRoute>(`${GATEWAY_GROUP}/v1`, 'HTTPRoute');
