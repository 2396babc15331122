// Checks of mutual TLS, network policies, RocksDB, the history collector and idleness. `v` is at the cluster's spec.
import { isDnsLabel, isDnsSubdomain } from '../../../../api/names.ts';
import type { EnvVar } from '../../../../api/objects.ts';
import type { Validator } from '../../../../common/validation.ts';
import { parseQuantity } from '../../../../lib/quantity.ts';
import type { RaySettings } from '../../settings.ts';
import { originOf, type ParsedCluster, type RayClusterSpec } from '../api/index.ts';
import { COLLECTOR_CONTAINER, COLLECTOR_ENV } from '../build/collector.ts';
import { ROCKSDB_ENV, ROCKSDB_PATH, ROCKSDB_VOLUME } from '../build/fault-tolerance.ts';
import { TLS_CONTAINER, TLS_ENV, TLS_PATH, TLS_VOLUME, usesTls } from '../build/tls.ts';
import { checkContainerLacks, checkGate, checkGroupLacks, everyGroup } from './added.ts';

function checkTls(v: Validator, spec: RayClusterSpec, settings: RaySettings): void {
  if (!usesTls(spec)) return;
  checkGate(v, 'tlsOptions.enabled', 'RayClusterMTLS', settings);
  const added = {
    by: 'tlsOptions',
    env: TLS_ENV,
    volume: TLS_VOLUME,
    mountPath: TLS_PATH,
    container: TLS_CONTAINER,
  };
  for (const [atGroup, group] of everyGroup(v, spec)) checkGroupLacks(atGroup, group, added);
  checkContainerLacks(v.at('autoscalerOptions'), spec.autoscalerOptions ?? {}, added);
}

function checkNetworkPolicy(v: Validator, spec: RayClusterSpec, settings: RaySettings): void {
  if (!spec.networkPolicy) return;
  checkGate(v, 'networkPolicy', 'RayClusterNetworkPolicy', settings);
  const { mode, head, worker, workerGroups = [] } = spec.networkPolicy;
  const names = (spec.workerGroupSpecs ?? []).map(({ groupName }) => groupName);
  for (const [index, name] of names.entries()) {
    const message =
      'is part of the name of a NetworkPolicy, so it may have only lower-case letters, digits and "-"';
    if (!isDnsLabel(name)) v.at('workerGroupSpecs', index).add('groupName', message);
  }
  const at = v.at('networkPolicy');
  const open = (
    { DenyAll: undefined, DenyAllIngress: 'egressRules', DenyAllEgress: 'ingressRules' } as const
  )[mode];
  const checkRules = (path: string, rules: typeof head) => {
    if (open && rules?.[open]?.length)
      at.add(
        `${path}.${open}`,
        `have no effect, as ${mode} leaves that direction open; remove them or use DenyAll`,
      );
  };
  checkRules('head', head);
  checkRules('worker', worker);
  const unclaimed = new Set(names);
  for (const [index, rules] of workerGroups.entries()) {
    checkRules(`workerGroups[${index}]`, rules);
    if (!unclaimed.delete(rules.groupName))
      at.add(`workerGroups[${index}].groupName`, 'must name a worker group that no earlier entry names');
  }
}

const REDIS_FIELDS = ['redisAddress', 'redisUsername', 'redisPassword', 'externalStorageNamespace'] as const;
const ACCESS_MODES = ['ReadWriteOnce', 'ReadWriteOncePod', 'ReadWriteMany'];

function checkRocksDb(v: Validator, spec: RayClusterSpec, settings: RaySettings): void {
  const options = spec.gcsFaultToleranceOptions;
  if (options?.backend !== 'rocksdb') return;
  const at = v.at('gcsFaultToleranceOptions');
  checkGate(at, 'backend', 'GCSFaultToleranceEmbeddedStorage', settings);
  for (const field of REDIS_FIELDS)
    if (options[field]) at.add(field, 'is only for the redis backend; remove it');
  const { claimName, size, storageClassName, accessModes = [], subPath = '' } = options.storage ?? {};
  const atStorage = at.at('storage');
  if (claimName && !isDnsSubdomain(claimName))
    atStorage.add('claimName', 'must name a PersistentVolumeClaim');
  if (claimName && (size !== undefined || storageClassName !== undefined || accessModes.length > 0))
    atStorage.add('claimName', 'is used as it is; remove size, storageClassName and accessModes');
  if (size !== undefined && (parseQuantity(size)?.nanos ?? 0n) <= 0n)
    atStorage.add('size', 'must be a quantity above 0, such as 1Gi');
  for (const [index, mode] of accessModes.entries())
    atStorage.oneOf(`accessModes[${index}]`, mode, ACCESS_MODES);
  if (subPath.startsWith('/') || subPath.split('/').includes('..'))
    atStorage.add('subPath', 'must be a relative path without ".."');
  const added = {
    by: 'the rocksdb backend',
    env: ROCKSDB_ENV,
    volume: ROCKSDB_VOLUME,
    mountPath: ROCKSDB_PATH,
  };
  checkGroupLacks(v.at('headGroupSpec'), spec.headGroupSpec, added);
}

function checkStandbyHead(v: Validator, spec: RayClusterSpec, settings: RaySettings): void {
  const { activePassiveHeadOptions: options, backend } = spec.gcsFaultToleranceOptions ?? {};
  if (!options?.enabled) return;
  const at = v.at('gcsFaultToleranceOptions.activePassiveHeadOptions');
  checkGate(at, 'enabled', 'GCSFaultToleranceActivePassiveHead', settings);
  if (backend === 'rocksdb') at.add('enabled', 'is only for the redis backend; remove it');
  at.atLeast('renewDeadlineSeconds', options.renewDeadlineSeconds, options.retryPeriodSeconds + 1);
  at.atLeast('leaseDurationSeconds', options.leaseDurationSeconds, options.renewDeadlineSeconds + 1);
}

const AZURE_STRING = 'AZURE_STORAGE_CONNECTION_STRING';
const AZURE_URL = 'AZURE_STORAGE_ACCOUNT_URL';

/** What the collector's storage needs. Of each entry, one variable is enough. */
function neededBy(backend: string, azureMode = ''): string[][] {
  if (backend === 'GCS') return [['GCS_BUCKET']];
  if (backend === 'S3') return [['S3_REGION']];
  if (backend === 'ALIYUNOSS') return [['OSS_BUCKET'], ['OSS_ENDPOINT'], ['OSS_REGION']];
  if (backend !== 'AZUREBLOB') return [];
  if (azureMode === 'connection_string') return [[AZURE_STRING]];
  return azureMode === 'workload_identity' || azureMode === 'default'
    ? [[AZURE_URL]]
    : [[AZURE_STRING, AZURE_URL]];
}

function checkCollectorEnv(v: Validator, env: readonly EnvVar[]): void {
  const given = new Map(
    env.filter(({ value, valueFrom }) => value || valueFrom).map((each) => [each.name, each]),
  );
  const backend = given.get('STORAGE_BACKEND')?.value?.toUpperCase();
  if (!backend) return v.add('env', 'needs STORAGE_BACKEND with a literal value, such as S3');
  for (const names of neededBy(backend, given.get('AZURE_STORAGE_AUTH_MODE')?.value?.toLowerCase()))
    if (!names.some((name) => given.has(name))) v.add('env', `needs ${names.join(' or ')} for ${backend}`);
}

function checkCollector(v: Validator, spec: RayClusterSpec, settings: RaySettings): void {
  if (!spec.historyServerOptions) return;
  const by = 'historyServerOptions';
  checkGate(v, by, 'RayClusterHistoryServer', settings);
  const at = v.at(by, 'collectorOptions');
  const options = spec.historyServerOptions.collectorOptions;
  if (!options) return at.add('', "is required: give the collector's image and env");
  at.required('image', options.image || settings.collectorImage);
  at.oneOf('imagePullPolicy', options.imagePullPolicy, ['Always', 'IfNotPresent', 'Never']);
  checkContainerLacks(at, options, { by: 'the operator', env: COLLECTOR_ENV.map((name) => ({ name })) });
  checkCollectorEnv(at, options.env ?? []);
  for (const [atGroup, group] of everyGroup(v, spec))
    checkGroupLacks(atGroup, group, { by, container: COLLECTOR_CONTAINER });
}

function checkIdleness(v: Validator, cluster: ParsedCluster): void {
  const { idleTerminationOptions: options } = cluster.spec;
  const origin = originOf(cluster);
  for (const field of ['idleTerminationOptions', 'idleSuspend'] as const)
    if (cluster.spec[field] && origin !== 'RayCluster')
      v.add(field, `is not for the cluster of a ${origin}; remove it`);
  v.atLeast('idleTerminationOptions.timeoutSeconds', options?.timeoutSeconds, 0);
}

export function checkFeatures(v: Validator, cluster: ParsedCluster, settings: RaySettings): void {
  for (const check of [checkTls, checkNetworkPolicy, checkRocksDb, checkStandbyHead, checkCollector])
    check(v, cluster.spec, settings);
  checkIdleness(v, cluster);
}
