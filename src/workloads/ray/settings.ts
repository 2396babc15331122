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

/** What the operator's flags, env and config file say about Ray clusters, whoever makes them. */
export interface RaySettings {
  gates: FeatureGates;
  clusterDomain: string;
  /** Whether the `kuberay_*` metrics are served. */
  metrics: boolean;
  forcedClusterUpgrade: boolean;
  injectInitContainer: boolean;
  initContainerResources: ResourceList;
  injectProbes: boolean;
  redisCleanup: boolean;
  /** Removes surplus workers even where Ray's autoscaler is meant to name them. */
  randomPodDelete: boolean;
  ingressOnOpenShift: boolean;
  headClusterIp: boolean;
  loginShell: boolean;
  deterministicHeadName: boolean;
  headSidecars: readonly Container[];
  workerSidecars: readonly Container[];
  defaultEnv: readonly EnvVar[];
  defaultPodLabels: Labels;
  defaultPodAnnotations: Labels;
}

export const DEFAULT_RAY_SETTINGS: RaySettings = {
  gates: DEFAULT_GATES,
  clusterDomain: 'cluster.local',
  metrics: true,
  forcedClusterUpgrade: false,
  injectInitContainer: true,
  initContainerResources: { cpu: '200m', memory: '256Mi' },
  injectProbes: true,
  redisCleanup: true,
  randomPodDelete: false,
  ingressOnOpenShift: false,
  headClusterIp: false,
  loginShell: false,
  deterministicHeadName: false,
  headSidecars: [],
  workerSidecars: [],
  defaultEnv: [],
  defaultPodLabels: {},
  defaultPodAnnotations: {},
};

/** The command of a container whose single argument is a shell line. */
export function bashCommand({ loginShell }: Pick<RaySettings, 'loginShell'>): string[] {
  return ['/bin/bash', loginShell ? '-cl' : '-c', '--'];
}

/** For a shell line. Some images have only `python3`. */
export const PYTHON = '"$(command -v python || echo python3)"';
