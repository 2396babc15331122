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
  RayClusterMTLS: false,
  RayClusterNetworkPolicy: false,
  RayClusterHistoryServer: false,
  GCSFaultToleranceEmbeddedStorage: false,
  SidecarSubmitterRestart: false,
};

export type FeatureGates = Readonly<typeof DEFAULT_GATES>;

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
