import { nodes, pods } from '../../../api/core-kinds.ts';
import { isTerminating } from '../../../api/objects.ts';
import { whyPaused } from '../../../common/rollout/settings.ts';
import { withHistory } from '../../../common/rollout/with-history.ts';
import { mostSerious } from '../../../plan/cause.ts';
import { CHILD_VERBS, type Controller, type Plan } from '../../../plan/controller.ts';
import { mergePlans } from '../../../plan/merge.ts';
import { COMPONENT_NAMES } from '../config-hash.ts';
import { COMPONENT, OPTED_IN, POOL, removeFinalizer } from '../names.ts';
import { gpuNodes, gpus } from '../node/api.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { connections, workloads } from '../workload/api.ts';
import { type GpuPool, gpuPools, SCALED_OWNERS, schedulingConfigTemplates } from './api.ts';
import { followCluster, tensorFusionClusters } from './cluster-owner.ts';
import { whyIncompatible } from './later-version.ts';
import { copyState, observe, type Observed, orphans, POOL_STATE, stateIn } from './observe.ts';
import { FORMER_ENDPOINT_ACCESS, planFormerEndpoints } from './plan/former-endpoint.ts';
import { misplacedNodes, planMembership } from './plan/membership.ts';
import { planRollout } from './plan/rollout.ts';
import { poolRollout } from './rollout.ts';
import { report, statusOf, summarize, whyNotRunning } from './status.ts';
import { holdOf, takenOver, whyHeld } from './takeover.ts';
import { validate } from './validate.ts';

function plan(observed: Observed): Plan<GpuPool> {
  const { pool, nodes, seen } = observed;
  if (isTerminating(pool))
    return { steps: [removeFinalizer(gpuPools, pool)], status: { ...pool.status, phase: 'Destroying' } };

  // This puts back the state that `kubectl replace` has dropped.
  const annotations = stateIn(pool.metadata.annotations);
  const { desired, cause: whyInvalid } = validate(pool);
  const followed = followCluster(pool, seen);
  if (!desired)
    return { commit: { annotations }, steps: [followed], status: statusOf(observed), cause: whyInvalid };

  const { canPlaceNodes } = desired;

  const misplaced = canPlaceNodes ? misplacedNodes(observed) : [];
  const hold = holdOf(observed, misplaced);
  const heldNodes = misplaced.filter(({ metadata }) => hold?.misplaced.includes(metadata.name));
  const leaving = misplaced.filter((node) => !heldNodes.includes(node));
  const membership = canPlaceNodes ? planMembership(observed, leaving) : [];
  const rollouts = COMPONENT_NAMES.flatMap(
    (name) =>
      planRollout(
        name,
        { ...observed, ...desired },
        whyInvalid ?? (hold && whyHeld(name)) ?? whyPaused(pool),
      ) ?? [],
  );

  const merged = mergePlans<GpuPool, never>(
    { commit: { annotations } },
    { commit: { annotations: hold ? takenOver.write(hold) : { [takenOver.key]: null } } },
    ...rollouts,
  );
  return {
    ...merged,
    steps: [
      copyState(merged.commit?.annotations, nodes),
      // One step, so that a refused eviction holds up neither the other rollouts nor the nodes.
      [
        ...rollouts.flatMap(({ actions }) => actions),
        ...membership,
        ...planFormerEndpoints(observed),
        ...followed,
      ],
    ],
    status: statusOf(observed, { canPlaceNodes, heldNodes, rollouts }),
    cause: mostSerious([
      whyInvalid,
      whyIncompatible(pool, seen.list(gpus, { label: POOL, value: pool.metadata.name })),
      ...rollouts.map(({ cause }) => cause),
      whyNotRunning(observed),
    ]),
  };
}

export function poolController(settings: GpuPoolSettings): Controller<GpuPool> {
  return withHistory(poolRollout, {
    name: 'gpupool',
    kind: gpuPools,
    uses: [
      { kind: nodes, watch: 'all', verbs: ['patch'] },
      { kind: gpuNodes, watch: 'all', verbs: CHILD_VERBS },
      { kind: workloads, watch: 'all', verbs: ['patch'] },
      { kind: connections, watch: 'all' },
      { kind: pods, watch: { label: COMPONENT } },
      { kind: pods, watch: OPTED_IN },
      { kind: pods, subresource: 'eviction', verbs: ['create'] },
      { kind: gpus, watch: 'all' },
      ...FORMER_ENDPOINT_ACCESS,
      ...[...SCALED_OWNERS, tensorFusionClusters, schedulingConfigTemplates].map((kind) => ({ kind })),
    ],
    stateAnnotations: POOL_STATE,
    orphans,
    plan: (pool, seen) => plan(observe(pool, seen, settings)),
    report,
    summarize,
  });
}
