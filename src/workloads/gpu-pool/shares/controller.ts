import { leases, nodes, pods } from '../../../api/core-kinds.ts';
import { isTerminating } from '../../../api/objects.ts';
import type { Controller } from '../../../plan/controller.ts';
import { COMPONENT } from '../names.ts';
import { gpuNodes, gpus } from '../node/api.ts';
import { type GpuPool, gpuPools, schedulingConfigTemplates } from '../pool/api.ts';
import { signOfLaterVersion } from '../pool/later-version.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { observe } from './observe.ts';
import { type Notes, planShares } from './plan.ts';

/** The allocator. It is apart from the pool's own controller, so that no rollout delays a pod. */
export function sharesController(settings: GpuPoolSettings): Controller<GpuPool, Notes> {
  return {
    name: 'gpushares',
    kind: gpuPools,
    uses: [
      { kind: nodes, watch: 'all' },
      { kind: gpuNodes, watch: 'all' },
      { kind: gpuNodes, subresource: 'status', verbs: ['patch'] },
      { kind: gpus, watch: 'all' },
      { kind: gpus, subresource: 'status', verbs: ['patch'] },
      { kind: pods, watch: { label: COMPONENT }, verbs: ['patch', 'delete'] },
      { kind: leases, watch: 'ours', verbs: ['create', 'patch'] },
      { kind: schedulingConfigTemplates },
    ],
    // The pool's own controller goes first, since it tells a copy or a restored pool by its having no status.
    manages: (pool) => pool.status !== undefined && !isTerminating(pool),
    plan(pool, seen, notes) {
      const observed = observe(pool, seen, settings);
      return signOfLaterVersion(pool, observed.devices)
        ? {}
        : planShares(observed, settings.namespace, notes);
    },
    report: () => undefined,
  };
}
