import type { Container, EnvVar, Labels } from '../../api/objects.ts';
import type { ResourceList } from '../../lib/quantity.ts';

/** KubeRay's feature gates, with their defaults here. */
export const DEFAULT_GATES = {
  RayClusterStatusConditions: true,
  RayMultiHostIndexing: true,
  RayJobDeletionPolicy: true,
  RayServiceIncrementalUpgrade: true,
  RayCronJob: true,
  KubernetesWAS: false,
  // Off in KubeRay. These do nothing for a cluster that does not set their field.
  RayClusterMTLS: true,
  RayClusterNetworkPolicy: true,
  RayClusterHistoryServer: true,
  GCSFaultToleranceEmbeddedStorage: true,
  GCSFaultToleranceActivePassiveHead: true,
  NodeLabelDelivery: true,
  SidecarSubmitterRestart: false,
  RayNodeEventForwarder: false,
};

export type FeatureGates = Readonly<typeof DEFAULT_GATES>;

/** An empty list allows anything. */
export type NodeEventFilter = Readonly<Record<'sources' | 'reasons' | 'types', readonly string[]>>;

export const DEFAULT_RAY_SETTINGS = {
  gates: DEFAULT_GATES,
  clusterDomain: 'cluster.local',
  /** Whether the `kuberay_*` metrics are served. */
  metrics: true,
  forcedClusterUpgrade: false,
  injectInitContainer: true,
  initContainerResources: { cpu: '200m', memory: '256Mi' } as ResourceList,
  injectProbes: true,
  redisCleanup: true,
  /** Removes surplus workers even where Ray's autoscaler is meant to name them. */
  randomPodDelete: false,
  ingressOnOpenShift: false,
  headClusterIp: false,
  loginShell: false,
  deterministicHeadName: false,
  /** The keys of the Node labels that `labelRefs` may name. */
  allowedNodeLabels: [] as readonly string[],
  /** Which of a Node's Events are repeated on the clusters that have pods there. Undefined for none. */
  nodeEvents: undefined as NodeEventFilter | undefined,
  /** For a history collector that names none. */
  collectorImage: undefined as string | undefined,
  headSidecars: [] as readonly Container[],
  workerSidecars: [] as readonly Container[],
  defaultEnv: [] as readonly EnvVar[],
  defaultPodLabels: {} as Labels,
  defaultPodAnnotations: {} as Labels,
};

/** What the operator's flags, env and config file say about Ray clusters, whoever makes them. */
export type RaySettings = typeof DEFAULT_RAY_SETTINGS;

/** The command of a container whose single argument is a shell line. */
export function bashCommand({ loginShell }: Pick<RaySettings, 'loginShell'>): string[] {
  return ['/bin/bash', loginShell ? '-cl' : '-c', '--'];
}

/** For a shell line. Some images have only `python3`. */
export const PYTHON = '"$(command -v python || echo python3)"';
