import { Option } from 'commander';
import { isDnsSubdomain } from '../model/names.ts';
import { UserError } from '../model/user-error.ts';
import { parseInitResources } from '../workloads/ray/cluster/wait-for-gcs.ts';
import {
  DEFAULT_GATES,
  DEFAULT_RAY_SETTINGS,
  type FeatureGates,
  type RaySettings,
} from '../workloads/ray/settings.ts';
import type { Settings } from './family.ts';
import { readRayConfig } from './ray-config.ts';

export function rayOptions(): Option[] {
  return [
    new Option('--config <file>', "KubeRay's Configuration file; what it sets replaces the flags"),
    new Option('--feature-gates <gates>', "KubeRay's feature gates, as Name=true,Other=false"),
    new Option('--enable-metrics [boolean]', 'serve the kuberay_* metrics (default: true)'),
    new Option(
      '--forced-cluster-upgrade [boolean]',
      'replace the outdated pods of every standalone RayCluster',
    ),
    new Option(
      '--wait-gcs-ready-resources <amounts>',
      "size of Ray workers' init container (default: cpu=200m,memory=256Mi)",
    ),
  ];
}

/** The spellings that Go accepts, since these settings come from KubeRay's deployments. */
function parseBoolean(text: string): boolean | undefined {
  if (/^(1|t|true)$/i.test(text)) return true;
  return /^(0|f|false)$/i.test(text) ? false : undefined;
}

/** A flag declared as `--name [boolean]`. */
export function booleanFlag(flag: string, value: unknown, fallback: boolean): boolean {
  if (typeof value !== 'string') return typeof value === 'boolean' ? value : fallback;
  const parsed = parseBoolean(value);
  if (parsed === undefined) throw new UserError(`${flag}: "${value}" is neither true nor false`);
  return parsed;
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
    gates[name] = booleanFlag(`--feature-gates ${name}`, value, false);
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
    metrics: booleanFlag('--enable-metrics', flags.enableMetrics, true),
    forcedClusterUpgrade: booleanFlag('--forced-cluster-upgrade', flags.forcedClusterUpgrade, false),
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
