import { setConditions, withoutCondition } from '../../../api/conditions.ts';
import { annotationOf } from '../../../api/objects.ts';
import { hasFailed, isAvailable } from '../../../common/pods/state.ts';
import { aboutOf, type Cause, invalid, stuck, waiting } from '../../../plan/cause.ts';
import type { Summary } from '../../../plan/controller.ts';
import { reportWith, unsupported } from '../conditions.ts';
import { tf, whyNoPool } from '../names.ts';
import type { GpuPool } from '../pool/api.ts';
import type { Workload, WorkloadStatus } from './api.ts';
import { usesAutoscaling } from './hand-back.ts';
import type { Observed } from './observe.ts';

function statusOfWorkers({ workload, workers, wanted, dedicated, seen }: Observed): WorkloadStatus {
  const readyWorkers = workers.filter(isAvailable).length;
  const [phase, reason] = workers.some(hasFailed)
    ? (['Failed', 'WorkerFailed'] as const)
    : readyWorkers >= (dedicated ? Math.min(wanted, 1) : wanted)
      ? (['Running', 'WorkloadReady'] as const)
      : (['Pending', 'WaitingForWorkers'] as const);
  const message = `${readyWorkers} of ${wanted} workers are ready`;
  const Ready = { status: phase === 'Running', reason, message };
  const conditions = setConditions(workload.status?.conditions, { Ready }, seen.now);
  return { ...workload.status, phase, conditions, workerCount: workers.length, readyWorkers };
}

/** Its workers are left alone, and still counted. With none ready, it is not Running. */
export function statusWhileInvalid(observed: Observed): WorkloadStatus {
  const status = statusOfWorkers(observed);
  if (status.readyWorkers || status.phase !== 'Running') return status;
  return { ...status, phase: 'Pending', conditions: withoutCondition(status.conditions, 'Ready') };
}

export function statusOf(observed: Observed): WorkloadStatus {
  const { workload, seen } = observed;
  const fields = [tf('disable-features')].filter((key) => annotationOf(workload, key));
  if (usesAutoscaling(workload.spec)) fields.unshift('spec.autoScalingConfig');
  const status = statusOfWorkers(observed);
  return { ...status, conditions: setConditions(status.conditions, unsupported(fields), seen.now) };
}

export function whyNoConfig({ spec }: Workload, pool: GpuPool | undefined): Cause {
  if (pool) {
    const about = aboutOf(pool);
    const message = `GPUPool ${about.name} has yet to accept a spec.componentConfig.worker`;
    return (pool.spec?.componentConfig?.worker ? waiting : stuck)('NoWorkerConfig', message, { about });
  }
  return invalid('PoolNotFound', [{ field: 'spec.poolName', message: whyNoPool(spec?.poolName) }]);
}

export const report = reportWith<WorkloadStatus>({ phase: 'Pending', workerCount: 0 });

export function summarize({ spec, status }: Workload): Summary {
  return { state: status?.phase ?? 'Pending', wantedPods: spec?.replicas };
}
