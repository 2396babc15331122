import { isDnsSubdomain, isLabelKey } from '../../api/names.ts';
import {
  checkedSetting,
  type Family,
  type Flag,
  flagText,
  parseBoolean,
  type Settings,
} from '../../common/family.ts';
import { warnsOfIgnoredEdits } from '../../common/finished-edits.ts';
import { GANG_FLAGS, gangSchedulerFor } from '../../common/gang/flags.ts';
import type { GangScheduler } from '../../common/gang/scheduler.ts';
import { withBadNodes } from '../../common/recovery/bad-nodes.ts';
import { RECOVERY_FLAGS, recoverySettings } from '../../common/recovery/settings.ts';
import { SECOND } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Controller } from '../../plan/controller.ts';
import { rayClusterDefinition } from './cluster/api/index.ts';
import { parseInitResources } from './cluster/build/health-checks.ts';
import { rayClusterController } from './cluster/controller.ts';
import { readRayConfig } from './config-file.ts';
import { rayCronJobDefinition } from './cron-job/api.ts';
import { rayCronJobController } from './cron-job/controller.ts';
import { RAY_DRAIN_RULES } from './drain.ts';
import { rayJobDefinition } from './job/api.ts';
import { rayJobController } from './job/controller.ts';
import type { RayJobSettings } from './job/observe.ts';
import { rayServiceDefinition } from './service/api.ts';
import { rayServiceController } from './service/controller.ts';
import { DEFAULT_GATES, DEFAULT_RAY_SETTINGS, type FeatureGates, type RaySettings } from './settings.ts';
import { withUnsupportedFields } from './unsupported-fields.ts';

const RAY_FLAGS: readonly Flag[] = [
  {
    usage: '--config <file>',
    description: "KubeRay's Configuration file; what it sets replaces the flags",
    type: 'file',
  },
  { usage: '--feature-gates <gates>', description: "KubeRay's feature gates, as Name=true,Other=false" },
  { usage: '--enable-metrics', description: 'serve the kuberay_* metrics (default: true)', type: 'boolean' },
  {
    usage: '--forced-cluster-upgrade',
    description: 'replace the outdated pods of every standalone RayCluster',
    type: 'boolean',
  },
  {
    usage: '--wait-gcs-ready-resources <amounts>',
    description: "size of Ray workers' init container (default: cpu=200m,memory=256Mi)",
  },
  {
    usage: '--expand-in-submitter',
    description:
      "let the submitter's shell expand every RayJob's entrypoint and runtime env, as KubeRay's does",
    type: 'boolean',
  },
  {
    usage: '--allowed-node-labels <keys>',
    description: "the Node labels that a Ray worker group's labelRefs may read (default: none)",
  },
  {
    usage: '--enable-node-event-forwarder',
    description: "repeat a Node's Events on the RayClusters that have pods there",
    type: 'boolean',
  },
  ...['sources', 'reasons', 'types'].map((what) => ({
    usage: `--node-event-forwarder-${what} <${what}>`,
    description: `repeat only Events of these ${what} (default: all)`,
  })),
];

/** As in KubeRay, only the opposite of the default has any effect. */
function envSwitch({ env }: Settings, name: string, fallback: boolean): boolean {
  return env[name]?.toLowerCase() === String(!fallback) ? !fallback : fallback;
}

function parseGates(flag: unknown): FeatureGates {
  const gates: Record<string, boolean> = {};
  for (const pair of flagText(flag)?.split(',').filter(flagText) ?? []) {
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

const listOf = (flag: unknown) => (flagText(flag) ?? '').split(',').flatMap((item) => flagText(item) ?? []);

function nodeEventFilter(flags: Settings['flags'], gates: FeatureGates): RaySettings['nodeEvents'] {
  if (!(flags.enableNodeEventForwarder ?? gates.RayNodeEventForwarder)) return undefined;
  const isType = (text: string) => text === 'Warning' || text === 'Normal';
  return {
    sources: listOf(flags.nodeEventForwarderSources),
    reasons: listOf(flags.nodeEventForwarderReasons),
    types: listOf(flags.nodeEventForwarderTypes).map((type) =>
      checkedSetting('--node-event-forwarder-types', type, isType, 'Warning or Normal'),
    ),
  };
}

export function raySettings(settings: Settings): RaySettings {
  const config = readRayConfig(settings);
  const flags = { ...settings.flags, ...config.flags };
  const domain = settings.env.CLUSTER_DOMAIN || DEFAULT_RAY_SETTINGS.clusterDomain;
  const isDomain = (text: string) => isDnsSubdomain(text.toLowerCase().replace(/\.$/, ''));
  const gates = parseGates(flags.featureGates);
  return {
    ...config.pods,
    clusterDomain: checkedSetting('CLUSTER_DOMAIN', domain, isDomain, 'a DNS name'),
    gates,
    allowedNodeLabels: listOf(flags.allowedNodeLabels).map((key) =>
      checkedSetting('--allowed-node-labels', key, isLabelKey, "a label's key"),
    ),
    nodeEvents: nodeEventFilter(flags, gates),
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

/** In milliseconds, from a variable in seconds. */
function envTimeout({ env }: Settings, name: string): number {
  const isSeconds = (text: string) => /^\d{1,9}$/.test(text);
  return Number(checkedSetting(name, env[name] || '300', isSeconds, 'a whole number of seconds')) * SECOND;
}

function rayJobSettings(given: Settings, ray: RaySettings, scheduler: GangScheduler): RayJobSettings {
  const { expandInSubmitter, deleteRayJobAfterJobFinishes } = given.flags;
  return {
    ...ray,
    scheduler,
    submitterGrace: envTimeout(given, 'RAYJOB_DEPLOYMENT_STATUS_TRANSITION_GRACE_PERIOD_SECONDS'),
    statusCheckTimeout: envTimeout(given, 'RAYJOB_STATUS_CHECK_TIMEOUT_SECONDS'),
    deletesJobOnShutdown:
      deleteRayJobAfterJobFinishes === true || envSwitch(given, 'DELETE_RAYJOB_CR_AFTER_JOB_FINISHES', false),
    expandsInSubmitter: expandInSubmitter === true,
    recovery: recoverySettings(given),
  };
}

// Asking Intl for the zone loads its data, which an operator without a RayCronJob never needs.
const timeZone = () => new Intl.DateTimeFormat().resolvedOptions().timeZone || 'UTC';

const DEFINITIONS = [rayClusterDefinition, rayJobDefinition, rayCronJobDefinition, rayServiceDefinition];

const READ_AFTER_THE_END = [
  'spec.shutdownAfterJobFinishes',
  'spec.ttlSecondsAfterFinished',
  'spec.deletionStrategy',
];

export const rayFamily: Family = {
  name: 'ray',
  onByDefault: true,
  definitions: DEFINITIONS,
  predecessors: [{ name: 'KubeRay', lease: 'ray-operator-leader' }],
  flags: [...RAY_FLAGS, ...GANG_FLAGS, ...RECOVERY_FLAGS],
  overrides: (settings) => readRayConfig(settings).flags,
  drainRules: RAY_DRAIN_RULES,
  controllers(settings) {
    const ray = raySettings(settings);
    const scheduler = gangSchedulerFor('ray', settings);
    const job = rayJobSettings(settings, ray, scheduler);
    return [
      rayClusterController(ray, scheduler),
      warnsOfIgnoredEdits(rayJobController(job), READ_AFTER_THE_END),
      ...(ray.gates.RayCronJob ? [rayCronJobController({ ...job, timeZone })] : []),
      rayServiceController({ ...ray, zeroDowntime: envSwitch(settings, 'ENABLE_ZERO_DOWNTIME', true) }),
    ].map((controller: Controller) =>
      withBadNodes(withUnsupportedFields(controller, DEFINITIONS), job.recovery),
    );
  },
};
