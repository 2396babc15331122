// What a workload's stored status says, and what is evident from the objects below it.
import { type Condition, findCondition, isTrue, STALLED } from '../../api/conditions.ts';
import { isTerminating, type KubeObject } from '../../api/objects.ts';
import { isObject, valueAt } from '../../lib/json.ts';
import { type Cause, stuck, waiting } from '../../plan/cause.ts';
import type { Summary } from '../../plan/controller.ts';
import { refusalByMark, refusalByReason } from '../../plan/refusals.ts';
import { controllerFor, type Planners } from '../planners.ts';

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

/** A sure sign, from the status alone, that no operator has acted on the present spec. */
export function whyUnattended(workload: KubeObject): string | undefined {
  const status = valueAt(workload, ['status']);
  if (!isObject(status) || Object.keys(status).length === 0) return 'it has no status';
  const { generation = 0 } = workload.metadata;
  const { observedGeneration: observed } = status;
  // The API server counts a deletion as a generation, and no planner answers that with a status.
  if (typeof observed !== 'number' || observed >= generation || isTerminating(workload)) return undefined;
  return `its status is of generation ${observed}, and its spec of generation ${generation}`;
}
