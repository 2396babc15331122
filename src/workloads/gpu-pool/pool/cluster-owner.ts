// A pool that TensorFusion made from a TensorFusionCluster. The reference stays, since a returning TensorFusion needs it.
import { whileTrue } from '../../../api/conditions.ts';
import { specHash } from '../../../api/hash.ts';
import { kindOf } from '../../../api/kind.ts';
import { annotationOf, type OwnerReference, type Resource } from '../../../api/objects.ts';
import { replacement } from '../../../lib/json.ts';
import { type Action, annotate, patch } from '../../../plan/actions.ts';
import type { Seen } from '../../../plan/seen.ts';
import { IS_DEFAULT } from '../names.ts';
import { API_VERSION } from '../schema.ts';
import { type GpuPool, gpuPools } from './api.ts';

type Cluster = Resource<
  { gpuPools?: { name?: string; isDefault?: boolean; specTemplate?: object }[] } | undefined,
  never
>;

export const tensorFusionClusters = kindOf<Cluster>(API_VERSION, 'TensorFusionCluster', {
  clusterScoped: true,
});

/** The hash of the pool's entry in the cluster, when Muster last looked. */
const FOLLOWED = 'muster.dev/cluster-entry';

function clusterOwnerOf({ metadata }: GpuPool): OwnerReference | undefined {
  return metadata.ownerReferences?.find(
    ({ apiVersion, kind }) => apiVersion === API_VERSION && kind === tensorFusionClusters.kind,
  );
}

/** Copies an edit of the cluster's entry to the pool. An edit of the pool itself stands until then. */
export function followCluster(pool: GpuPool, seen: Seen): Action[] {
  const owner = clusterOwnerOf(pool);
  const cluster = owner && seen.lookUp(tensorFusionClusters, owner.name);
  const entry = cluster?.spec?.gpuPools?.find(({ name }) => `${owner?.name}-${name}` === pool.metadata.name);
  if (!entry?.specTemplate) return [];
  const [hash, followed] = [specHash(entry), annotationOf(pool, FOLLOWED)];
  if (followed === hash) return [];
  if (followed === undefined) return [annotate(gpuPools, pool, { [FOLLOWED]: hash })];
  const annotations = { [FOLLOWED]: hash, [IS_DEFAULT]: String(entry.isDefault ?? false) };
  const changes = { metadata: { annotations }, spec: replacement(pool.spec, entry.specTemplate) };
  return [patch(gpuPools, pool, changes, { atVersion: true, events: { done: 'FollowedCluster' } })];
}

export function describeClusterOwner(pool: GpuPool): string | undefined {
  const owner = clusterOwnerOf(pool);
  const detach = `kubectl patch gpupool ${pool.metadata.name} --type=merge -p '{"metadata":{"ownerReferences":null}}'`;
  return (
    owner &&
    `Muster copies edits of this pool's entry in TensorFusionCluster ${owner.name}, but adds and removes no pool for it. Deleting the cluster or its CRD deletes the pool, unless you first run: ${detach}`
  );
}

export function ownedByCluster(pool: GpuPool) {
  const message = describeClusterOwner(pool);
  return { OwnedByCluster: whileTrue(message !== undefined && { reason: 'TensorFusionCluster', message }) };
}
