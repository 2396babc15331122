import { pods } from '../../../api/core-kinds.ts';
import { isLabelValue } from '../../../api/names.ts';
import { isTerminating } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { jsonSize, MAX_PODS_PER_WORKLOAD, problemsOf, type Validation } from '../../../common/validation.ts';
import { invalid } from '../../../plan/cause.ts';
import { CHILD_VERBS, type Controller, type Plan } from '../../../plan/controller.ts';
import { COMPONENT, defaultPool, removeFinalizer } from '../names.ts';
import { gpuPools } from '../pool/api.ts';
import { ADMITTED, rolloutStates } from '../rollout-state.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { poolShares } from '../shares/fractions.ts';
import { MAX_GPUS_PER_POD } from '../shares/placement.ts';
import { connections, type Workload, workloads, type WorkloadSpec, workloadSpec } from './api.ts';
import { inheritedRevisions, observe, type Observed, orphans } from './observe.ts';
import { planResize, planWorkers, whyNotPlaced } from './plan.ts';
import { report, statusOf, statusWhileInvalid, summarize, whyNoConfig } from './status.ts';

function validate({ metadata, spec = {} }: Workload): Validation<WorkloadSpec> {
  const problems = problemsOf((v) => {
    v.maxDepth('spec.autoScalingConfig', spec.autoScalingConfig);
    if (v.problems.length > 0) return;
    v.problems.push(...(parseSpec(workloadSpec, spec).problems ?? []));
    if (!isLabelValue(metadata.name))
      v.add('metadata.name', 'labels its workers, so it may have 63 characters');
    const replicas = spec.replicas ?? 0;
    if (replicas < 0 || replicas > MAX_PODS_PER_WORKLOAD)
      v.add('spec.replicas', `must be from 0 to ${MAX_PODS_PER_WORKLOAD}`);
    else v.maxPodBytes('spec.replicas', replicas * jsonSize(spec));
    if ((spec.gpuCount ?? 0) < 0) v.add('spec.gpuCount', 'may not be negative');
    if ((spec.gpuCount ?? 0) > MAX_GPUS_PER_POD) v.add('spec.gpuCount', `may be ${MAX_GPUS_PER_POD} at most`);
    for (const side of ['requests', 'limits'] as const)
      for (const [name, amount] of Object.entries(spec.resources?.[side] ?? {}))
        if (String(amount).startsWith('-')) v.add(`spec.resources.${side}.${name}`, 'may not be negative');
  });
  return problems.length > 0 ? { cause: invalid('InvalidSpec', problems) } : { desired: spec };
}

function plan(observed: Observed): Plan<Workload> {
  const { workload, wanted, seen } = observed;
  if (isTerminating(workload)) return { steps: [removeFinalizer(workloads, workload)] };
  const { desired, cause } = validate(workload);
  if (!desired) return { status: statusWhileInvalid(observed), cause };
  const resize = planResize(observed);
  if (resize) return { steps: [[resize]] };

  const status = statusOf(observed);
  const { poolName } = desired;
  const pool = poolName ? seen.get(gpuPools, poolName) : defaultPool(seen.list(gpuPools, 'all'));
  const state = pool && rolloutStates.worker.read(pool);
  if (!pool || !state)
    return {
      status,
      ...(pool && wanted === 0 ? whyNotPlaced(observed) : { cause: whyNoConfig(workload, pool) }),
    };
  const { revision, ...workers } = planWorkers(observed, pool, state);
  return { ...workers, status: { ...status, podTemplateHash: revision } };
}

export function workloadController(settings: GpuPoolSettings): Controller<Workload> {
  return {
    name: 'tensorfusionworkload',
    kind: workloads,
    uses: [
      { kind: gpuPools, watch: 'all', ignoresStatus: true },
      { kind: pods, watch: { label: COMPONENT }, verbs: CHILD_VERBS },
      { kind: connections, watch: 'all' },
      { kind: connections, subresource: 'status', verbs: ['patch'] },
      { kind: connections, subresource: 'finalizers', verbs: ['update'] },
    ],
    stateAnnotations: [ADMITTED, inheritedRevisions.key],
    orphans: (workload, seen) => orphans(observe(workload, seen, settings)),
    plan: (workload, seen) => plan(observe(workload, seen, settings)),
    report,
    summarize,
    gpus: { atWork: (_workload, ready) => ready, shares: poolShares },
  };
}
