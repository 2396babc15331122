import {
  annotationOf,
  type Container,
  type Labels,
  type Pod,
  type PodTemplate,
} from '../../../../api/objects.ts';
import { appendEnv, defaultEnv, envOf, mount } from '../../../../common/pods/edit.ts';
import type { ParsedCluster } from '../api/index.ts';
import {
  ADOPTED_STORAGE_ANNOTATION,
  FAULT_TOLERANCE_ANNOTATION,
  STORAGE_NAMESPACE_ANNOTATION,
} from '../names.ts';
import { rayContainer } from '../spec.ts';
import type { StartParams } from './start-command.ts';

const UID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

export function isFaultTolerant(cluster: ParsedCluster): boolean {
  return (
    cluster.spec.gcsFaultToleranceOptions !== undefined ||
    annotationOf(cluster, FAULT_TOLERANCE_ANNOTATION)?.toLowerCase() === 'true'
  );
}

export const usesRocksDb = ({ spec }: ParsedCluster) => spec.gcsFaultToleranceOptions?.backend === 'rocksdb';
export const usesRedis = (cluster: ParsedCluster) => isFaultTolerant(cluster) && !usesRocksDb(cluster);

export const ROCKSDB_VOLUME = 'gcs-storage';
export const ROCKSDB_PATH = '/data/gcs';
export const ROCKSDB_ENV = envOf({ RAY_gcs_storage: 'rocksdb', RAY_gcs_storage_path: ROCKSDB_PATH });

export function claimName({ metadata, spec }: ParsedCluster): string {
  return spec.gcsFaultToleranceOptions?.storage?.claimName || `${metadata.name}-gcs-pvc`;
}

export function addRocksDb(head: PodTemplate, cluster: ParsedCluster): void {
  const ray = rayContainer(head);
  const volume = { name: ROCKSDB_VOLUME, persistentVolumeClaim: { claimName: claimName(cluster) } };
  const { subPath } = cluster.spec.gcsFaultToleranceOptions?.storage ?? {};
  mount(head.spec, ray, volume, { mountPath: ROCKSDB_PATH, subPath });
  appendEnv(ray, ...ROCKSDB_ENV);
}

export function storageNamespace(cluster: ParsedCluster): string {
  return (
    cluster.spec.gcsFaultToleranceOptions?.externalStorageNamespace ||
    (annotationOf(cluster, STORAGE_NAMESPACE_ANNOTATION) ??
      annotationOf(cluster, ADOPTED_STORAGE_ANNOTATION) ??
      cluster.metadata.uid ??
      '')
  );
}

/** An adopted head keeps its state under an earlier cluster's UID, where the next head and the clean-up must find it. */
export function adoptedStorage(cluster: ParsedCluster, head: Pod | undefined): Labels | undefined {
  const { uid } = cluster.metadata;
  const inUse = (head && annotationOf(head, STORAGE_NAMESPACE_ANNOTATION)) ?? '';
  const isEarlier = storageNamespace(cluster) === uid && inUse !== uid && UID.test(inUse);
  return isEarlier ? { [ADOPTED_STORAGE_ANNOTATION]: inUse } : undefined;
}

/** They name variables for the shell to expand, so that no credential is in the pod's command. */
export function redisParams({ spec }: ParsedCluster): StartParams {
  const { redisUsername, redisPassword } = spec.gcsFaultToleranceOptions ?? {};
  return {
    ...(redisUsername && { 'redis-username': '$REDIS_USERNAME' }),
    ...(redisPassword && { 'redis-password': '$REDIS_PASSWORD' }),
  };
}

export function addRedisEnv(head: Container, cluster: ParsedCluster): void {
  defaultEnv(head, { name: 'RAY_external_storage_namespace', value: storageNamespace(cluster) });
  const options = cluster.spec.gcsFaultToleranceOptions;
  if (options) {
    appendEnv(head, { name: 'RAY_REDIS_ADDRESS', value: options.redisAddress });
    if (options.redisUsername) appendEnv(head, { name: 'REDIS_USERNAME', ...options.redisUsername });
    if (options.redisPassword) appendEnv(head, { name: 'REDIS_PASSWORD', ...options.redisPassword });
    return;
  }
  // The clean-up Job reads the password from the environment.
  const password = cluster.spec.headGroupSpec.rayStartParams?.['redis-password'];
  if (password !== undefined) defaultEnv(head, { name: 'REDIS_PASSWORD', value: password });
}
