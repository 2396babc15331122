// What a workload's stored status says, and a few words on any object below it.
import { type Condition, findCondition, isTrue, STALLED } from '../../api/conditions.ts';
import { jobs, pods, services } from '../../api/core-kinds.ts';
import { isOfKind } from '../../api/kind.ts';
import { isTerminating, type KubeObject, type Pod } from '../../api/objects.ts';
import { containerStatuses, isReady, isRunning, restartCount } from '../../common/pods/state.ts';
import { isObject, valueAt } from '../../lib/json.ts';
import { type Cause, stuck, waiting } from '../../plan/cause.ts';
import type { Summary } from '../../plan/controller.ts';
import { refusalByMark, refusalByReason } from '../../plan/refusals.ts';
import { rayCronJobs } from '../../workloads/ray/cron-job/api.ts';
import { kueueWorkloads } from '../kueue.ts';
import { controllerFor, isWorkload, type Planners } from '../planners.ts';
import { counted } from '../terminal/text.ts';

export function summaryOf(workload: KubeObject, planners: Planners): Summary {
  const hasStatus = isObject(valueAt(workload, ['status']));
  const summary = controllerFor(planners, workload)?.summarize?.(workload) ?? {
    state: hasStatus ? 'Active' : 'New',
  };
  return isTerminating(workload) ? { ...summary, state: 'Deleting' } : summary;
}

export function conditionsOf(workload: KubeObject | undefined): Condition[] {
  return (valueAt(workload, ['status', 'conditions']) as Condition[] | undefined) ?? [];
}

export interface ReportedCause extends Cause {
  /** An action of the operator's failed, which running its planner here cannot show. */
  isRefusal?: boolean;
}

/** The cause that the operator last wrote: the condition `Stalled`, or else the kind's own field. */
export function reportedCause(workload: KubeObject, { cause, outcome }: Summary): ReportedCause | undefined {
  const conditions = conditionsOf(workload);
  const stalled = isTrue(conditions, STALLED) ? findCondition(conditions, STALLED) : undefined;
  const reported = stalled ?? cause;
  if (!reported) return undefined;
  const refusal = stalled ? refusalByReason(stalled) : refusalByMark(reported);
  if (refusal) return { ...refusal, isRefusal: true };
  return (stalled || outcome === 'failed' ? stuck : waiting)(reported.reason, reported.message);
}

/** An operator gives every workload a status at once, but for a RayCronJob, which has none until its first tick. */
export const needsStatus = (workload: KubeObject): boolean => workload.kind !== rayCronJobs.kind;

/** Proof, from the status alone, that no operator has acted on the present spec. */
export function whyStatusIsStale(workload: KubeObject): string | undefined {
  const status = valueAt(workload, ['status']);
  if (!isObject(status) || Object.keys(status).length === 0)
    return needsStatus(workload) ? 'it has no status' : undefined;
  const { generation = 0 } = workload.metadata;
  const { observedGeneration: observed } = status;
  // The API server counts a deletion as a generation, and no planner answers that with a status.
  if (typeof observed !== 'number' || observed >= generation || isTerminating(workload)) return undefined;
  return `its status is of generation ${observed}, and its spec of generation ${generation}`;
}

function podState(pod: Pod): string {
  const { phase = 'Pending', reason } = pod.status ?? {};
  if (isReady(pod)) return 'Ready';
  const reasons = containerStatuses(pod).map(
    ({ state }) =>
      state?.waiting?.reason ?? (state?.terminated?.exitCode ? state.terminated.reason : undefined),
  );
  return reason ?? reasons.find(Boolean) ?? (isRunning(pod) ? 'NotReady' : phase);
}

function stateOf(object: KubeObject, planners: Planners): string {
  if (isWorkload(planners, object)) return summaryOf(object, planners).state;
  if (isTerminating(object)) return 'Terminating';
  if (isOfKind(pods, object)) return podState(object);
  if (isOfKind(jobs, object)) {
    const ended = object.status?.conditions?.findLast(({ status }) => status === 'True');
    return ended?.type ?? (object.status?.active ? 'Running' : 'Pending');
  }
  if (isOfKind(kueueWorkloads, object)) {
    const types = ['Finished', 'Evicted', 'Admitted', 'QuotaReserved'];
    return types.find((type) => isTrue(object.status?.conditions, type)) ?? 'Pending';
  }
  const phase = valueAt(object, ['status', 'phase']);
  return typeof phase === 'string' ? phase : '';
}

function detailsOf(object: KubeObject): string[] {
  if (isOfKind(pods, object)) {
    const restarts = restartCount(object);
    const node = object.spec.nodeName;
    return [...(restarts > 0 ? [counted(restarts, 'restart')] : []), ...(node ? [`on ${node}`] : [])];
  }
  if (isOfKind(services, object)) {
    const ports = object.spec?.ports?.map(({ port }) => port) ?? [];
    return ports.length > 0 ? [`${ports.length > 1 ? 'ports' : 'port'} ${ports.join(' ')}`] : [];
  }
  if (isOfKind(kueueWorkloads, object)) return [`queue ${object.spec?.queueName}`];
  const [minMember, queue] = ['minMember', 'queue'].map((field) => valueAt(object, ['spec', field]));
  if (typeof minMember !== 'number') return [];
  const size = `needs ${counted(minMember, 'pod')} at once`;
  return typeof queue === 'string' ? [size, `queue ${queue}`] : [size];
}

export interface Description {
  kind: string;
  name: string;
  state: string;
  details: string[];
}

export function describeObject(object: KubeObject, planners: Planners): Description {
  const { kind, metadata } = object;
  return { kind, name: metadata.name, state: stateOf(object, planners), details: detailsOf(object) };
}
