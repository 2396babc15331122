import { withCondition } from '../../../api/conditions.ts';
import { nodes, pods } from '../../../api/core-kinds.ts';
import { isTerminating, type Problem } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { earliest } from '../../../lib/time.ts';
import { invalid, mostSerious, withCause } from '../../../plan/cause.ts';
import type { Controller, Plan } from '../../../plan/controller.ts';
import type { Seen } from '../../../plan/seen.ts';
import { gpuNodes } from '../api/node.ts';
import { type GpuPool, gpuPools, poolSpec } from '../api/pool.ts';
import { connections, workloads } from '../api/workload.ts';
import { OPTED_IN } from '../client/pods.ts';
import { COMPONENT, released } from '../labels.ts';
import { discoveryOf, discoveryProblems } from '../node/discovery.ts';
import { orphansOfPool } from '../orphans.ts';
import { defaultPool, poolNameOf } from '../pools.ts';
import { justTakenOver } from '../rollout/causes.ts';
import { client } from '../rollout/client.ts';
import type { Component, Estate } from '../rollout/component.ts';
import { hypervisor } from '../rollout/hypervisor.ts';
import { policyOf } from '../rollout/policy.ts';
import { SCALED_OWNERS } from '../rollout/replacements.ts';
import { configProblems, planRollout } from '../rollout/rollout.ts';
import { worker } from '../rollout/worker.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { membershipProblems, misplacedIn, planMembership } from './membership.ts';
import { copyState, POOL_STATE, stateIn, withState } from './state-copy.ts';
import { poolConditions, summarize, totalsOf, whyNotRunning } from './status.ts';
import { TAKEN_OVER, takeoverOf } from './takeover.ts';

const COMPONENTS: readonly Component[] = [hypervisor, worker, client];

function estateOf(pool: GpuPool, seen: Seen, settings: GpuPoolSettings): Estate {
  const { name } = pool.metadata;
  const fallback = defaultPool(seen.list(gpuPools, 'all'))?.metadata.name;
  return {
    pool,
    settings,
    seen,
    nodes: seen.list(gpuNodes, 'all').filter((node) => poolNameOf(node) === name && !isTerminating(node)),
    workloads: seen
      .list(workloads, 'all')
      .filter((each) => (each.spec?.poolName || fallback) === name && !isTerminating(each)),
  };
}

function problemsOfDiscovery(pool: GpuPool): Problem[] {
  const config = discoveryOf(pool);
  return (config ? discoveryProblems(config) : []).map(({ field, message }) => ({
    field: `spec.componentConfig.nodeDiscovery.${field}`,
    message,
  }));
}

function plan(stored: GpuPool, seen: Seen, settings: GpuPoolSettings): Plan<GpuPool> {
  const pool = withState(stored, seen.list(gpuNodes, 'all'));
  if (isTerminating(pool))
    return { steps: [released(gpuPools, pool)], status: { ...pool.status, phase: 'Destroying' } };
  const estate = estateOf(pool, seen, settings);
  const notRunning = whyNotRunning(estate);
  const parsed = parseSpec(poolSpec, pool.spec ?? {});
  const unplaceable = parsed.problems ?? membershipProblems(pool);
  const phase =
    unplaceable.length > 0 && estate.nodes.length === 0 ? 'Pending' : notRunning ? 'Updating' : 'Running';
  const status = { ...pool.status, ...totalsOf(estate.nodes), phase } as const;
  const state = stateIn(pool.metadata.annotations);
  if (parsed.problems)
    return {
      commit: { annotations: state },
      status: { ...status, conditions: poolConditions(estate, notRunning, []) },
      cause: invalid('InvalidSpec', parsed.problems),
    };

  const policy = policyOf(parsed.spec);
  const faults = COMPONENTS.map((component) => configProblems(component, estate));
  const problems = [...unplaceable, ...faults.flat(), ...problemsOfDiscovery(pool), ...policy.problems];
  const invalidity = problems.length > 0 ? invalid('InvalidSpec', problems) : undefined;

  const misplaced = unplaceable.length > 0 ? [] : misplacedIn(estate);
  const takeover = takeoverOf(estate, misplaced);
  const spared = misplaced.filter(({ metadata }) => takeover?.misplaced.includes(metadata.name));
  const leaving = misplaced.filter((node) => !spared.includes(node));
  const rollouts = COMPONENTS.flatMap((component, index) => {
    const hold = invalidity ?? (takeover && justTakenOver(component.name));
    return planRollout(component, estate, { policy, hold, invalid: Boolean(faults[index]?.length) }) ?? [];
  });

  const annotations: Record<string, string | null> = {
    ...state,
    [TAKEN_OVER]: takeover ? JSON.stringify(takeover) : null,
  };
  const componentStatus = { ...pool.status?.componentStatus };
  let conditions = poolConditions(estate, notRunning, spared);
  for (const rollout of rollouts) {
    Object.assign(annotations, rollout.annotations);
    Object.assign(componentStatus, rollout.status);
    conditions = withCondition(conditions, rollout.condition, seen.now);
  }
  const membership = unplaceable.length > 0 ? [] : planMembership(estate, leaving);
  return {
    commit: { annotations },
    steps: [
      copyState(stateIn(annotations), estate.nodes),
      // One step, so that a refused eviction holds up neither the other rollouts nor the nodes.
      [...rollouts.flatMap(({ actions }) => actions), ...membership],
    ],
    status: { ...status, componentStatus, conditions },
    cause: mostSerious([invalidity, ...rollouts.map(({ cause }) => cause), notRunning]),
    events: rollouts.flatMap(({ event }) => event ?? []),
    wakeAt: earliest(...rollouts.map(({ wakeAt }) => wakeAt)),
  };
}

export function poolController(settings: GpuPoolSettings): Controller<GpuPool> {
  return {
    name: 'gpupool',
    kind: gpuPools,
    uses: [
      { kind: nodes, watch: 'all', verbs: ['patch'] },
      { kind: gpuNodes, watch: 'all', verbs: ['create', 'patch', 'delete'] },
      { kind: workloads, watch: 'all', verbs: ['patch'] },
      { kind: connections, watch: 'all' },
      { kind: pods, watch: { label: COMPONENT } },
      { kind: pods, watch: OPTED_IN },
      { kind: pods, subresource: 'eviction', verbs: ['create'] },
      ...SCALED_OWNERS.map((kind) => ({ kind })),
    ],
    stateAnnotations: POOL_STATE,
    orphans: orphansOfPool,
    plan: (pool, seen) => plan(pool, seen, settings),
    report: ({ status }, cause, now) => ({
      phase: 'Pending',
      componentStatus: {},
      ...totalsOf([]),
      ...status,
      conditions: withCause(status?.conditions, cause, now),
    }),
    summarize,
  };
}
