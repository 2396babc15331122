import { withCondition, withoutCondition } from '../../../api/conditions.ts';
import { pods } from '../../../api/core-kinds.ts';
import { canonical } from '../../../api/hash.ts';
import { isLabelValue } from '../../../api/names.ts';
import { annotationOf, isTerminating, type Pod, type Problem } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { replaceFinishedAt } from '../../../common/crash-backoff.ts';
import { whyAnyStuck } from '../../../common/pods/diagnosis.ts';
import { isAvailable } from '../../../common/pods/state.ts';
import { bulkProblems, depthProblems, jsonSize, MAX_PODS_PER_WORKLOAD } from '../../../common/validation.ts';
import { earliest } from '../../../lib/time.ts';
import { type Cause, invalid, stuck, waiting, withCause } from '../../../plan/cause.ts';
import type { Controller, Plan } from '../../../plan/controller.ts';
import type { Seen } from '../../../plan/seen.ts';
import { type GpuPool, gpuPools } from '../api/pool.ts';
import { connections, type Workload, workloads, workloadSpec, type WorkloadStatus } from '../api/workload.ts';
import { resize } from '../client/generated-workload.ts';
import { COMPONENT, released, tf } from '../labels.ts';
import {
  admissionOf,
  ADMITTED,
  formatAdmission,
  holds,
  type Ledger,
  ledgerOf,
  revisionFor,
} from '../ledger.ts';
import { orphansOfWorkload } from '../orphans.ts';
import { defaultPool, IS_DEFAULT } from '../pools.ts';
import { withUnsupported } from '../reports.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { type Crew, crewOf } from './crew.ts';
import {
  admissionOfWorkload,
  ADOPTED,
  adoptionsFor,
  configOfRevision,
  revisionsOf,
  specFingerprint,
  specOfRevision,
} from './revision.ts';
import { staffing } from './staffing.ts';
import { workerPod } from './worker-pod.ts';

function problemsOf({ metadata, spec = {} }: Workload): Problem[] {
  const tooDeep = depthProblems('spec.autoScalingConfig', spec.autoScalingConfig);
  if (tooDeep.length > 0) return tooDeep;
  const problems = [...(parseSpec(workloadSpec, spec).problems ?? [])];
  if (!isLabelValue(metadata.name))
    problems.push({ field: 'metadata.name', message: 'labels its workers, so it may have 63 characters' });
  if ((spec.replicas ?? 0) < 0 || (spec.replicas ?? 0) > MAX_PODS_PER_WORKLOAD)
    problems.push({ field: 'spec.replicas', message: `must be from 0 to ${MAX_PODS_PER_WORKLOAD}` });
  else problems.push(...bulkProblems('spec.replicas', (spec.replicas ?? 0) * jsonSize(spec)));
  if ((spec.gpuCount ?? 0) < 0) problems.push({ field: 'spec.gpuCount', message: 'may not be negative' });
  return problems;
}

function statusOf(workload: Workload, { workers, wanted, dedicated }: Crew, now: number): WorkloadStatus {
  const readyWorkers = workers.filter(isAvailable).length;
  const [phase, reason] = workers.some((pod) => pod.status?.phase === 'Failed')
    ? (['Failed', 'WorkerFailed'] as const)
    : readyWorkers >= (dedicated ? Math.min(wanted, 1) : wanted)
      ? (['Running', 'WorkloadReady'] as const)
      : (['Pending', 'WaitingForWorkers'] as const);
  const ready = {
    type: 'Ready',
    status: phase === 'Running',
    reason,
    message: `${readyWorkers} of ${wanted} workers are ready`,
  };
  const conditions = withCondition(workload.status?.conditions, ready, now);
  return { ...workload.status, phase, conditions, workerCount: workers.length, readyWorkers };
}

function unsupportedFields(workload: Workload): string[] {
  const autoscales = JSON.stringify(canonical(workload.spec?.autoScalingConfig ?? {})) !== '{}';
  return [
    ...(autoscales ? ['spec.autoScalingConfig'] : []),
    ...(annotationOf(workload, tf('disable-features')) ? [tf('disable-features')] : []),
  ];
}

function whyNoConfig({ spec }: Workload, pool: GpuPool | undefined): Cause {
  if (pool) {
    const { name } = pool.metadata;
    const tell = pool.spec?.componentConfig?.worker ? waiting : stuck;
    return tell('NoWorkerConfig', `GPUPool ${name} has yet to accept a spec.componentConfig.worker`, {
      about: { kind: 'GPUPool', name },
    });
  }
  const message = spec?.poolName
    ? `there is no GPUPool ${spec.poolName}`
    : `is required, since no GPUPool is annotated ${IS_DEFAULT}=true`;
  return invalid('PoolNotFound', [{ field: 'spec.poolName', message }]);
}

/** Its admitted config; for a workload that is new to Muster or to the pool, the one that it starts from. */
function admission(
  workload: Workload,
  workers: readonly Pod[],
  ledger: Ledger,
): { hash: string; batch: number } {
  const revisionOf = revisionsOf(workload);
  const running = workers.map((pod) => configOfRevision(revisionOf(pod)) ?? ledger.inherited);
  const { hash = running.find(Boolean), batch = 0 } = admissionOfWorkload(workload, workers, ledger) ?? {};
  return hash !== undefined && (holds(ledger, hash) || running.includes(hash))
    ? { hash, batch }
    : { hash: ledger.entry, batch: 0 };
}

function plan(workload: Workload, seen: Seen, { schedulerName }: GpuPoolSettings): Plan<Workload> {
  if (isTerminating(workload)) return { steps: [released(workloads, workload)] };
  const crew = crewOf(workload, seen);
  const status = statusOf(workload, crew, seen.now);
  const problems = problemsOf(workload);
  if (problems.length > 0) {
    // Its workers are left alone, and still counted.
    const isIdle = !status.readyWorkers && status.phase === 'Running';
    const conditions = withoutCondition(status.conditions, 'Ready');
    return {
      status: isIdle ? { ...status, phase: 'Pending', conditions } : status,
      cause: invalid('InvalidSpec', problems),
    };
  }
  const resizing = resize(workload, seen);
  if (resizing) return { steps: [[resizing]] };

  status.conditions = withUnsupported(status.conditions, unsupportedFields(workload), seen.now);
  const poolName = workload.spec?.poolName;
  const pool = poolName ? seen.get(gpuPools, poolName) : defaultPool(seen.list(gpuPools, 'all'));
  const ledger = pool && ledgerOf(pool, 'worker');
  if (!pool || !ledger)
    return { status, cause: pool && crew.wanted === 0 ? undefined : whyNoConfig(workload, pool) };

  const { hash, batch } = admission(workload, crew.workers, ledger);
  const fingerprint = specFingerprint(workload);
  const current = `${hash}-${fingerprint}`;
  const revisionOf = revisionsOf(workload);
  const isOutdated = (pod: Pod) => {
    const revision = revisionOf(pod) ?? current;
    // A config that the ledger no longer holds could not be built again, so it is no reason to replace a pod.
    return (
      specOfRevision(revision) !== fingerprint || (configOfRevision(revision) !== hash && holds(ledger, hash))
    );
  };
  const actions = staffing(workload, crew, {
    isOutdated,
    percentage: pool.spec?.nodeManagerConfig?.nodePoolRollingUpdatePolicy?.batchPercentage ?? 100,
    build: () => workerPod(workload, pool, revisionFor(ledger, hash), schedulerName),
    now: seen.now,
  });

  const serving = crew.workers.filter((pod) => isAvailable(pod) && !isOutdated(pod)).length;
  const short = waiting('WaitingForWorkers', `${serving} of ${crew.wanted} workers are ready and current`);
  const annotations = {
    ...(admissionOf(workload)?.hash !== hash && { [ADMITTED]: formatAdmission(hash, batch) }),
    [ADOPTED]: adoptionsFor(workload, crew.workers, current),
  };
  return {
    commit: { annotations },
    steps: [actions],
    status: { ...status, podTemplateHash: current },
    cause: whyAnyStuck(crew.workers) ?? (serving < crew.wanted ? short : undefined),
    wakeAt: earliest(
      ...crew.workers.map(replaceFinishedAt).filter((at) => at !== undefined && at > seen.now),
    ),
  };
}

export function workloadController(settings: GpuPoolSettings): Controller<Workload> {
  return {
    name: 'tensorfusionworkload',
    kind: workloads,
    uses: [
      { kind: gpuPools, watch: 'all' },
      { kind: pods, watch: { label: COMPONENT }, verbs: ['create', 'patch', 'delete'] },
      { kind: connections, watch: 'all' },
      { kind: connections, subresource: 'status', verbs: ['patch'] },
      { kind: connections, subresource: 'finalizers', verbs: ['update'] },
    ],
    stateAnnotations: [ADMITTED, ADOPTED],
    orphans: orphansOfWorkload,
    plan: (workload, seen) => plan(workload, seen, settings),
    report: ({ status }, cause, now) => ({
      phase: 'Pending',
      workerCount: 0,
      ...status,
      conditions: withCause(status?.conditions, cause, now),
    }),
    summarize: ({ spec, status }) => ({ state: status?.phase ?? 'Pending', wantedPods: spec?.replicas }),
  };
}
