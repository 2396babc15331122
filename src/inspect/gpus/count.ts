import { isOfKind } from '../../api/kind.ts';
import type { Pod } from '../../api/objects.ts';
import { Claims } from '../../common/gpus/claims.ts';
import { gpusByPod } from '../../common/gpus/count.ts';
import { memoize } from '../../lib/memoize.ts';
import type { GpuShares } from '../../plan/controller.ts';
import type { ListQuery } from '../live/snapshot.ts';
import type { OwnerGraph } from '../owner-graph.ts';
import { type Planners, podsAmong } from '../planners.ts';

export function sharesOf({ controllers }: Planners): GpuShares[] {
  return controllers.flatMap(({ gpus }) => gpus?.shares ?? []);
}

export function deviceQueries(planners: Planners): ListQuery[] {
  return sharesOf(planners).map(({ devices }) => ({ kind: devices, isOptional: true }));
}

const counterFor = memoize((planners: Planners) =>
  memoize((graph: OwnerGraph) => {
    const all = graph.all();
    const pools = sharesOf(planners).map((shares) => {
      const devices = all.filter((each) => isOfKind(shares.devices, each));
      return { shares, devices: new Map(devices.map((each) => [each.metadata.name, each])) };
    });
    return gpusByPod(podsAmong(all), { claims: new Claims(all), pools });
  }),
);

/** The GPUs that each pod in the graph holds or asks for. */
export function gpusOfPods(graph: OwnerGraph, planners: Planners): ReadonlyMap<Pod, number> {
  return counterFor(planners)(graph);
}
