import { findCondition } from '../../src/api/conditions.ts';
import { testBed, until } from './cluster.ts';
import { faultProxy } from './fault-proxy.ts';
import { flockController, flocks } from './flock.ts';

/** A test bed whose operator runs only Flocks, through a fault proxy. */
export async function flockBed({ flags, ...options } = {}) {
  const proxy = await faultProxy();
  const bed = await testBed({
    controllers: [flockController],
    flags: { controllers: '', kubeconfig: proxy.kubeconfig, ...flags },
    ...options,
  });
  const statusOf = async (name) => (await bed.get(flocks, name)).status;
  return Object.assign(bed, {
    proxy,
    statusOf,
    edit: (name, spec) => bed.patch(flocks, name, { spec }),
    untilReady: (name, count) => until(async () => (await statusOf(name))?.ready === count),
    untilStalled: (name) => until(async () => findCondition((await statusOf(name))?.conditions, 'Stalled')),
    podCreates: () => proxy.count('POST', /\/pods$/),
  });
}
