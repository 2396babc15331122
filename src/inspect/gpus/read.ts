// Reads what `top` and `why` need from a cluster, as much of it as the user may see.
import { resourceClaims } from '../../common/gpus/claims.ts';
import type { ListQuery, Snapshot } from '../live/snapshot.ts';
import type { OwnerGraph } from '../owner-graph.ts';
import { podsAmong } from '../planners.ts';
import { Mirror } from '../status/mirror.ts';
import { ALL_PODS, gpuQueries, type GpuUsage, gpuUsage } from './usage.ts';

export interface SeenUsage extends GpuUsage {
  graph: OwnerGraph;
  seesAllPods: boolean;
}

export interface UsageOptions {
  now: number;
  /** Counts time from then on only. */
  from?: number;
  /** Also reads the workloads of other namespaces, so that their pods have the right holder. */
  namesAllHolders?: boolean;
  more?: readonly ListQuery[];
}

export async function readGpuUsage(
  snapshot: Snapshot,
  namespace: string | undefined,
  { namesAllHolders, more = [], ...times }: UsageOptions,
): Promise<SeenUsage> {
  const { planners } = snapshot;
  const others = namesAllHolders && namespace ? gpuQueries(planners) : [];
  const optional = [...others, ...more].map((query) => ({ ...query, isOptional: true }));
  const mirror = await Mirror.load(snapshot, [...optional, ...gpuQueries(planners, namespace)]);
  const graph = mirror.graph();
  const seesClaims =
    mirror.has({ kind: resourceClaims }) || !podsAmong(graph.all()).some(({ spec }) => spec.resourceClaims);
  const seesAllPods = mirror.has(ALL_PODS) && seesClaims;
  return { ...gpuUsage(graph, planners, { ...times, seesAllPods }), graph, seesAllPods };
}
