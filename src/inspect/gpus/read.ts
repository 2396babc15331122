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

/** And their claims, without which what they hold is not known. */
export function seesAllPods(mirror: Pick<Mirror, 'has'>, graph: OwnerGraph): boolean {
  const seesClaims =
    mirror.has({ kind: resourceClaims }) || !podsAmong(graph.all()).some(({ spec }) => spec.resourceClaims);
  return mirror.has(ALL_PODS) && seesClaims;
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
  const seen = { seesAllPods: seesAllPods(mirror, graph) };
  return { ...gpuUsage(graph, planners, { ...times, ...seen }), graph, ...seen };
}
