import type { IService } from 'kubernetes-models/v1';
import * as z from 'zod';
import type { Condition } from '../../../api/conditions.ts';
import type { ResourceDefinition } from '../../../api/crd.ts';
import type { Kind } from '../../../api/kind.ts';
import type { Resource } from '../../../api/objects.ts';
import { conditions, core, dateTime, int32, int64 } from '../../../api/schema.ts';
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
export const NOT_APPLIED = 'SpecNotApplied';

export const INITIALIZING = 'Initializing';
export const TIMED_OUT = 'InitializingTimeout';
export const SERVICE_RUNNING = 'Running';

const clusterUpgradeOptions = z.object({
  gatewayClassName: z.string().describe('The class of the Gateway that splits the traffic.'),
  maxSurgePercent: int32()
    .default(100)
    .describe("By how much the two clusters' capacities may together exceed 100 percent."),
  stepSizePercent: int32().describe('How much of the traffic moves in one step. At most maxSurgePercent.'),
  intervalSeconds: int32().describe('The least time between two steps of traffic.'),
});

const withoutEffect = () =>
  int32().optional().describe('Has no effect: bad health never replaces a cluster.');

export const rayServiceSpec = z.object({
  rayClusterConfig: rayClusterSpec.describe('The cluster to serve from. Most edits roll out a new one.'),
  serveConfigV2: z
    .string()
    .optional()
    .describe("Ray Serve's multi-application config, as YAML. Edits are applied to the running cluster."),
  serveService: core<Partial<Pick<IService, 'metadata' | 'spec'>>>('Service')
    .optional()
    .describe('A Service to base the serve Service on. Its selector is replaced.'),
  upgradeStrategy: z
    .object({
      type: z
        .string()
        .optional()
        .describe(`NewCluster, the default, moves all traffic at once; ${INCREMENTAL} in steps; None never.`),
      clusterUpgradeOptions: clusterUpgradeOptions.optional().describe('The pace of an incremental upgrade.'),
    })
    .optional()
    .describe('How an edit of rayClusterConfig is rolled out.'),
  excludeHeadPodFromServeSvc: z.boolean().optional().describe('Sends requests only to workers.'),
  rayClusterDeletionDelaySeconds: int32()
    .min(0)
    .optional()
    .describe('How long a replaced cluster lives on, to finish its requests. Default 60.'),
  suspend: z.boolean().optional().describe('Deletes all that the service owns, until it is unset.'),
  managedBy: managedBy(),
  serviceUnhealthySecondThreshold: withoutEffect(),
  deploymentUnhealthySecondThreshold: withoutEffect(),
});

const health = {
  status: z.string().optional().describe("Ray's word for its state."),
  message: z.string().optional().describe("Ray's explanation."),
  healthLastUpdateTime: dateTime().optional().describe('Not set. KubeRay 1.1 wrote it.'),
};

const applicationStatus = z.object({
  ...health,
  serveDeploymentStatuses: z
    .record(z.string(), z.object(health))
    .optional()
    .describe("The application's deployments, by name."),
});

const clusterEntry = z.object({
  rayClusterName: z.string().optional().describe("The cluster's name."),
  rayClusterStatus: rayClusterStatus.optional().describe("A copy of the cluster's status."),
  applicationStatuses: z
    .record(z.string(), applicationStatus)
    .optional()
    .describe('The Serve applications, by name.'),
  targetCapacity: int32().optional().describe("The percentage of each deployment's replicas that it runs."),
  trafficRoutedPercent: int32().optional().describe("Its share of the Gateway's traffic."),
  lastTrafficMigratedTime: dateTime().optional().describe('When that share last changed.'),
});

export const rayServiceStatus = z.object({
  serviceStatus: z.string().optional().describe('Running while the Ready condition is true.'),
  numServeEndpoints: int32().optional().describe('How many ready pods take requests.'),
  activeServiceStatus: clusterEntry.optional().describe('The cluster that serves.'),
  pendingServiceStatus: clusterEntry.optional().describe('Its replacement, or the first cluster.'),
  conditions: conditions().optional().describe('The present state of the service.'),
  observedGeneration: int64().optional().describe('The generation of the spec that this status describes.'),
  lastUpdateTime: dateTime().optional().describe('When this status last changed.'),
});

export type StoredServiceSpec = z.input<typeof rayServiceSpec>;
export type RayServiceSpec = z.output<typeof rayServiceSpec>;
export type RayServiceStatus = z.output<typeof rayServiceStatus>;
export type ClusterEntry = z.output<typeof clusterEntry>;
export type ApplicationStatus = z.output<typeof applicationStatus>;
export type UpgradeOptions = z.output<typeof clusterUpgradeOptions>;

export type RayService = Resource<StoredServiceSpec, RayServiceStatus>;

export const rayServices: Kind<RayService> = {
  group: 'ray.io',
  version: 'v1',
  kind: 'RayService',
  plural: 'rayservices',
};

const version = { spec: rayServiceSpec, status: rayServiceStatus };

export const rayServiceDefinition: ResourceDefinition = {
  kind: rayServices,
  description: 'Ray Serve applications, on a Ray cluster that is replaced without dropping requests.',
  categories: ['all'],
  versions: [
    {
      name: 'v1',
      ...version,
      columns: [
        { name: 'service status', type: 'string', jsonPath: '.status.serviceStatus' },
        { name: 'num serve endpoints', type: 'string', jsonPath: '.status.numServeEndpoints' },
      ],
    },
    {
      name: 'v1alpha1',
      ...version,
      deprecationWarning: 'ray.io/v1alpha1 RayService is deprecated; use ray.io/v1',
    },
  ],
};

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

const api = { group: GATEWAY_GROUP, version: 'v1' };

export const gateways: Kind<Gateway> = { ...api, kind: 'Gateway', plural: 'gateways' };
export const httpRoutes: Kind<HttpRoute> = { ...api, kind: 'HTTPRoute', plural: 'httproutes' };
