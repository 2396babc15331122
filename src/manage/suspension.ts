// What suspending and resuming mean for each kind.
import { isOfKind } from '../api/kind.ts';
import { annotationOf, controllerOf, type KubeObject, labelOf } from '../api/objects.ts';
import { JOB_LABEL, kueueWorkloads, QUEUE_LABEL } from '../inspect/kueue.ts';
import { summaryOf } from '../inspect/live/reported-status.ts';
import { isWorkload, type Planners } from '../inspect/planners.ts';
import { counted } from '../inspect/terminal/text.ts';
import { valueAt } from '../lib/json.ts';
import { UserError } from '../lib/user-error.ts';
import { type ModelServing, modelServings } from '../workloads/model-serving/api.ts';
import { mpiJobs } from '../workloads/mpi/api.ts';
import { rayClusters } from '../workloads/ray/cluster/api/index.ts';
import { rayCronJobs } from '../workloads/ray/cron-job/api.ts';
import { type RayJob, rayJobs, selectedCluster } from '../workloads/ray/job/api.ts';
import { rayServices } from '../workloads/ray/service/api.ts';
import { referenceTo } from './names.ts';

/** A ModelServing has no field for it, so it is scaled to 0, and this keeps how many groups it had. */
const SUSPENDED_REPLICAS = 'muster.dev/suspended-replicas';

export interface Suspension {
  isSuspended: boolean;
  /** A merge patch. */
  patch: object;
  effect: string;
}

const JOB_EFFECTS = [
  'Its pods are deleted, and work that it has not saved is lost.',
  'It starts again from the top of its command, on new pods.',
] as const;

function byField(workload: KubeObject, suspend: boolean, path: string[], effects: readonly [string, string]) {
  return {
    isSuspended: valueAt(workload, path) === true,
    patch: path.reduceRight<unknown>((value, key) => ({ [key]: value }), suspend) as object,
    effect: effects[suspend ? 0 : 1],
  };
}

function ofRayJob(job: RayJob, suspend: boolean): Suspension {
  const { spec = {}, metadata } = job;
  const refuse = (why: string) => new UserError(`${referenceTo(job)} cannot be suspended, since ${why}`);
  if (suspend && selectedCluster(spec) !== undefined)
    throw refuse('its cluster is not its own; delete the job to stop it');
  if (suspend && spec.deletionStrategy?.deletionRules)
    throw refuse('that takes spec.shutdownAfterJobFinishes, in place of its deletionRules');
  if (suspend && !spec.shutdownAfterJobFinishes) {
    const command = `kubectl patch ${referenceTo(job)} -n ${metadata.namespace} --type=merge -p '{"spec":{"shutdownAfterJobFinishes":true}}'`;
    throw refuse(
      `it is set to keep its cluster. To let it delete the cluster, also when it ends: ${command}`,
    );
  }
  return byField(job, suspend, ['spec', 'suspend'], JOB_EFFECTS);
}

function ofRayCluster(cluster: KubeObject, suspend: boolean): Suspension {
  const effects = [
    'Its pods are deleted, with all that runs in them.',
    'Its pods start again, with an empty Ray.',
  ] as const;
  const own = byField(cluster, suspend, ['spec', 'suspend'], effects);
  const isIdle = !suspend && valueAt(cluster, ['spec', 'idleSuspend']) === true;
  return isIdle ? { ...own, isSuspended: true, patch: { spec: { suspend, idleSuspend: null } } } : own;
}

function ofModelServing(serving: ModelServing, suspend: boolean): Suspension {
  const replicas = Number(valueAt(serving, ['spec', 'replicas']) ?? 1);
  const before = Number(/^[1-9]\d{0,8}$/.exec(annotationOf(serving, SUSPENDED_REPLICAS) ?? '')?.[0] ?? 1);
  const annotations = { [SUSPENDED_REPLICAS]: suspend ? String(replicas) : null };
  return {
    isSuspended: replicas === 0,
    patch: { metadata: { annotations }, spec: { replicas: suspend ? 0 : before } },
    effect: suspend
      ? `It is scaled from ${counted(replicas, 'group')} to 0, and stops serving. An autoscaler may scale it up again.`
      : `It is scaled to ${counted(before, 'group')}.`,
  };
}

function ofKind(workload: KubeObject, suspend: boolean): Suspension | undefined {
  if (isOfKind(rayJobs, workload)) return ofRayJob(workload, suspend);
  if (isOfKind(mpiJobs, workload))
    return byField(workload, suspend, ['spec', 'runPolicy', 'suspend'], JOB_EFFECTS);
  if (isOfKind(rayClusters, workload)) return ofRayCluster(workload, suspend);
  if (isOfKind(modelServings, workload)) return ofModelServing(workload, suspend);
  if (isOfKind(rayServices, workload)) {
    const effects = [
      'Its clusters and Services are deleted, and it stops serving.',
      'It starts a new cluster.',
    ] as const;
    return byField(workload, suspend, ['spec', 'suspend'], effects);
  }
  const effects = [
    'It starts no new job. Jobs that exist go on.',
    'It starts jobs on its schedule again.',
  ] as const;
  return isOfKind(rayCronJobs, workload)
    ? byField(workload, suspend, ['spec', 'suspend'], effects)
    : undefined;
}

/** Kueue sets `suspend` itself, and would undo the edit at once. */
function refuseIfQueued(workload: KubeObject, suspend: boolean): void {
  const queue = labelOf(workload, QUEUE_LABEL);
  const isKueues = [rayJobs, mpiJobs, rayClusters, rayServices].some(({ kind }) => kind === workload.kind);
  if (!queue || !isKueues) return;
  const { namespace, uid } = workload.metadata;
  const found = `$(kubectl get workloads.${kueueWorkloads.group} -n ${namespace} -l ${JOB_LABEL}=${uid} -o name)`;
  throw new UserError(
    `Kueue decides when ${referenceTo(workload)} runs, through queue ${queue}. To ${suspend ? 'hold it back' : 'queue it again'}: ` +
      `kubectl patch ${found} -n ${namespace} --type=merge -p '{"spec":{"active":${!suspend}}}'`,
  );
}

/** Throws if the workload cannot be suspended, or resumed, and says what to do instead. */
export function suspensionOf(workload: KubeObject, suspend: boolean, planners: Planners): Suspension {
  const [it, verb] = [referenceTo(workload), suspend ? 'suspend' : 'resume'];
  const isJob = isOfKind(rayJobs, workload) || isOfKind(mpiJobs, workload);
  if (isJob && summaryOf(workload, planners).outcome)
    throw new UserError(
      `${it} has ended, so there is nothing to ${verb}; to run it again: muster rerun ${it}`,
    );
  const owner = controllerOf(workload);
  if (owner && workload.kind === rayClusters.kind && isWorkload(planners, owner))
    throw new UserError(
      `${it} belongs to ${referenceTo({ ...owner, metadata: owner })}; ${verb} that instead`,
    );
  refuseIfQueued(workload, suspend);
  const suspension = ofKind(workload, suspend);
  if (suspension) return suspension;
  const instead =
    workload.kind === 'GPUPool'
      ? `; for its rollout, use: muster rollout ${suspend ? 'pause' : 'resume'} ${it}`
      : '';
  throw new UserError(`a ${workload.kind} cannot be suspended${instead}`);
}
