// Each GPU of a pool and its shares, for `muster status`.
import { isOfKind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import type { GpuShares } from '../../plan/controller.ts';
import type { OwnerGraph } from '../owner-graph.ts';
import { type Planners, podsAmong } from '../planners.ts';
import { type Paint, table } from '../terminal/text.ts';
import { sharesOf } from './count.ts';

export type SharedGpu = ReturnType<GpuShares['describe']>[number];

/** For a pool or one of its nodes. What stands for a node in a pool is named after that node. */
export function sharedGpusOf(workload: KubeObject, graph: OwnerGraph, planners: Planners): SharedGpu[] {
  const family = [workload, ...graph.descendantsOf(workload)];
  const names = new Set(family.flatMap(({ metadata }) => (metadata.namespace ? [] : metadata.name)));
  const all = graph.all();
  return sharesOf(planners).flatMap((shares) => {
    const devices = all.filter(
      (each) => isOfKind(shares.devices, each) && names.has(shares.nodeOf(each) ?? ''),
    );
    return devices.length > 0 ? shares.describe(devices, podsAmong(all)) : [];
  });
}

export function sharedGpuLines(gpus: readonly SharedGpu[], paint: Paint): string[] {
  const rows = gpus.flatMap(({ name, node, free, shares }) => {
    const [first = '-', ...others] = shares.map(({ pod, amount }) => `${pod} (${amount})`);
    return [[name, node, free, first], ...others.map((share) => ['', '', '', share])];
  });
  const painted = rows.map((row) => row.map((cell) => paint(undefined, cell)));
  return rows.length > 0 ? ['', ...table([['GPU', 'NODE', 'FREE', 'SHARES'], ...painted])] : [];
}
