import { Option } from 'commander';
import { isDnsSubdomain } from '../../api/names.ts';
import type { Settings } from '../../common/family.ts';
import { UserError } from '../../lib/user-error.ts';
import { booleanOption, parseBoolean } from '../../operator/options.ts';
import { parseInitResources } from './cluster/wait-for-gcs.ts';
import { readRayConfig } from './config-file.ts';
import { DEFAULT_GATES, DEFAULT_RAY_SETTINGS, type FeatureGates, type RaySettings } from './settings.ts';

export function rayOptions(): Option[] {
  return [
    new Option('--config <file>', "KubeRay's Configuration file; what it sets replaces the flags"),
    new Option('--feature-gates <gates>', "KubeRay's feature gates, as Name=true,Other=false"),
    booleanOption('--enable-metrics', 'serve the kuberay_* metrics (default: true)'),
    booleanOption('--forced-cluster-upgrade', 'replace the outdated pods of every standalone RayCluster'),
    new Option(
      '--wait-gcs-ready-resources <amounts>',
      "size of Ray workers' init container (default: cpu=200m,memory=256Mi)",
    ),
  ];
}

/** As in KubeRay, only the opposite of the default has any effect. */
export function envSwitch({ env }: Settings, name: string, fallback: boolean): boolean {
  return env[name]?.toLowerCase() === String(!fallback) ? !fallback : fallback;
}

function parseGates(flag: unknown): FeatureGates {
  const gates: Record<string, boolean> = {};
  const pairs = typeof flag === 'string' ? flag.split(',').filter((pair) => pair.trim() !== '') : [];
  for (const pair of pairs) {
    const [name = '', value = ''] = pair.split('=').map((part) => part.trim());
    if (!Object.hasOwn(DEFAULT_GATES, name)) {
      throw new UserError(
        `--feature-gates: there is no "${name}"; choose from ${Object.keys(DEFAULT_GATES).join(', ')}`,
      );
    }
    const isOn = parseBoolean(value);
    if (isOn === undefined)
      throw new UserError(`--feature-gates ${name}: "${value}" is neither true nor false`);
    gates[name] = isOn;
  }
  return { ...DEFAULT_GATES, ...gates };
}

function initContainerResources(flag: unknown): RaySettings['initContainerResources'] {
  const amounts = typeof flag === 'string' ? parseInitResources(flag) : {};
  if (!amounts) throw new UserError('--wait-gcs-ready-resources: must be of the form cpu=500m,memory=512Mi');
  return { ...DEFAULT_RAY_SETTINGS.initContainerResources, ...amounts };
}

export function raySettings(settings: Settings): RaySettings {
  const config = readRayConfig(settings.flags.config);
  const flags = { ...settings.flags, ...config.flags };
  const clusterDomain = settings.env.CLUSTER_DOMAIN || DEFAULT_RAY_SETTINGS.clusterDomain;
  if (!isDnsSubdomain(clusterDomain.toLowerCase().replace(/\.$/, ''))) {
    throw new UserError(`CLUSTER_DOMAIN: "${clusterDomain}" is not a DNS name`);
  }
  return {
    ...config.pods,
    clusterDomain,
    gates: parseGates(flags.featureGates),
    metrics: flags.enableMetrics !== false,
    forcedClusterUpgrade: flags.forcedClusterUpgrade === true,
    initContainerResources: initContainerResources(flags.waitGcsReadyResources),
    injectInitContainer: envSwitch(settings, 'ENABLE_INIT_CONTAINER_INJECTION', true),
    injectProbes: envSwitch(settings, 'ENABLE_PROBES_INJECTION', true),
    redisCleanup: envSwitch(settings, 'ENABLE_GCS_FT_REDIS_CLEANUP', true),
    randomPodDelete: envSwitch(settings, 'ENABLE_RANDOM_POD_DELETE', false),
    ingressOnOpenShift: envSwitch(settings, 'USE_INGRESS_ON_OPENSHIFT', false),
    headClusterIp: envSwitch(settings, 'ENABLE_RAY_HEAD_CLUSTER_IP_SERVICE', false),
    loginShell: envSwitch(settings, 'ENABLE_LOGIN_SHELL', false),
    deterministicHeadName: envSwitch(settings, 'ENABLE_DETERMINISTIC_HEAD_POD_NAME', false),
  };
}
