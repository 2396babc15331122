import * as z from 'zod';
import type { Container, EnvVar } from '../../api/objects.ts';
import { fieldPath, stringMap } from '../../api/schema.ts';
import type { Settings } from '../../common/family.ts';
import { UserError } from '../../lib/user-error.ts';
import { parseYaml } from '../../lib/yaml.ts';

const text = z.string().optional();
const number = z.number().optional();
const boolean = z.boolean().optional();
const texts = z.array(z.string()).optional();
const named = <T>() =>
  z.array(z.looseObject({ name: z.string() }).transform((item) => item as T)).default([]);

const configuration = z.strictObject({
  apiVersion: z.literal('config.ray.io/v1alpha1'),
  kind: z.literal('Configuration'),
  metricsAddr: text,
  probeAddr: text,
  enableLeaderElection: boolean,
  leaderElectionNamespace: text,
  reconcileConcurrency: number,
  watchNamespace: text,
  logFile: text,
  logFileEncoder: text,
  logStdoutEncoder: text,
  batchScheduler: text,
  enableBatchScheduler: boolean,
  useKubernetesProxy: boolean,
  forcedClusterUpgrade: boolean,
  deleteRayJobAfterJobFinishes: boolean,
  enableMetrics: boolean,
  qps: number,
  burst: number,
  collectorImage: text,
  allowedNodeLabels: texts,
  nodeEventForwarder: z
    .strictObject({ enabled: boolean, sources: texts, reasons: texts, types: texts })
    .optional(),
  headSidecarContainers: named<Container>(),
  workerSidecarContainers: named<Container>(),
  defaultContainerEnvs: named<EnvVar>(),
  defaultPodLabels: stringMap().default({}),
  defaultPodAnnotations: stringMap().default({}),
});

function parseDocument(path: string, content: string): unknown {
  const { value, error } = parseYaml(content);
  if (error !== undefined) throw new UserError(`--config ${path}: ${error}`);
  // A key with no value, as a chart's template leaves it, is as good as absent.
  return Object.fromEntries(Object.entries(value ?? {}).filter(([, field]) => field !== null));
}

/** Reads KubeRay's Configuration file, if `--config` names one. */
export function readRayConfig({ flags: { config: path }, files }: Settings) {
  const file = typeof path === 'string' && path !== '' ? path : undefined;
  const result = configuration.safeParse(
    file
      ? parseDocument(file, files?.[file] ?? '')
      : { apiVersion: 'config.ray.io/v1alpha1', kind: 'Configuration' },
  );
  if (!result.success) {
    const issues = result.error.issues.map(({ path, message }) =>
      [fieldPath(path), message].filter(Boolean).join(': '),
    );
    throw new UserError(`--config ${file}: ${issues.join('; ')}`);
  }
  const {
    apiVersion,
    kind,
    probeAddr,
    logFile,
    // As in KubeRay, only the flags choose the log's format.
    logFileEncoder,
    logStdoutEncoder,
    headSidecarContainers: headSidecars,
    workerSidecarContainers: workerSidecars,
    defaultContainerEnvs: defaultEnv,
    defaultPodLabels,
    defaultPodAnnotations,
    collectorImage,
    allowedNodeLabels,
    nodeEventForwarder: forwarder,
    ...sameName
  } = result.data;
  const flags = Object.entries({
    ...sameName,
    healthProbeBindAddress: probeAddr,
    logFilePath: logFile,
    allowedNodeLabels: allowedNodeLabels?.join(),
    enableNodeEventForwarder: forwarder?.enabled,
    nodeEventForwarderSources: forwarder?.sources?.join(),
    nodeEventForwarderReasons: forwarder?.reasons?.join(),
    nodeEventForwarderTypes: forwarder?.types?.join(),
  });
  return {
    /** What the file says in place of flags, by their camel-cased names. */
    flags: Object.fromEntries(flags.filter(([, value]) => value !== undefined && value !== '')),
    pods: {
      headSidecars,
      workerSidecars,
      defaultEnv,
      defaultPodLabels,
      defaultPodAnnotations,
      collectorImage,
    },
  };
}
