import { isTerminating, type KubeObject } from '../api/objects.ts';
import { changes, type JsonObject } from '../lib/json.ts';
import { MINUTE } from '../lib/time.ts';
import { messageOf, UserError } from '../lib/user-error.ts';
import { type Cause, reportStalled, stuck } from './cause.ts';
import type { Commit, Controller, Plan } from './controller.ts';
import { causeOfRefusal } from './refusals.ts';
import type { Refusal, Seen } from './seen.ts';
import { planStoredState, withStoredState } from './stored-state.ts';

export type AnyResource = KubeObject & { status?: unknown };

/** A plan whose status has the cause written into it. */
export interface Decision extends Plan<KubeObject, unknown> {
  /** The refusal behind the cause. */
  refusal?: Refusal;
  /** What the planner threw. */
  error?: unknown;
}

export function causeOfError(error: unknown): Cause {
  if (error instanceof UserError) return stuck('RequestFailed', error.message);
  return stuck('InternalError', `Muster failed on this resource: ${messageOf(error)}`, {
    next: "Report this, with the operator's log.",
  });
}

/** The resource's status, with the cause written into it. */
export function reportCause(
  controller: Controller,
  resource: AnyResource,
  cause: Cause | undefined,
  now: number,
): unknown {
  return controller.report
    ? controller.report(resource, cause, now)
    : reportStalled(resource as { status?: object }, cause, now);
}

/** A planner that threw is tried again after this long. */
export const RETRY_AFTER_ERROR = MINUTE;

/** What a resource that was copied, restored or applied over orphans needs before its first plan. */
function planPreparation(controller: Controller, resource: AnyResource, seen: Seen): Decision | undefined {
  if (isTerminating(resource)) return undefined;
  const stored = planStoredState(controller, resource);
  if (stored) return stored;
  const adoptions = controller.orphans?.(resource, seen) ?? [];
  return adoptions.length > 0 ? { steps: [adoptions] } : undefined;
}

/** Runs a planner. If it throws, or an action was refused, that becomes the cause. */
export function decide(controller: Controller, resource: AnyResource, seen: Seen, notes: unknown): Decision {
  let plan: Decision;
  try {
    const first = planPreparation(controller, resource, seen);
    if (first && !(first.steps && seen.refusals[0])) return { ...first, notes };
    plan = first ?? controller.plan(resource, seen, notes);
  } catch (error) {
    plan = { error, cause: causeOfError(error), notes, wakeAt: seen.now + RETRY_AFTER_ERROR };
  }
  const refusal = plan.steps?.length ? seen.refusals[0] : undefined;
  const cause = refusal ? causeOfRefusal(refusal) : plan.cause;
  const planned: AnyResource = { ...resource, status: plan.status ?? resource.status };
  planned.status = reportCause(controller, planned, cause, seen.now);
  const commit = isTerminating(resource) ? plan.commit : withStoredState(controller, planned, plan.commit);
  return { ...plan, commit, refusal, cause, status: planned.status };
}

/** The merge patch for a commit's annotations and finalizer, or undefined if the resource has them. */
export function commitPatch(
  { annotations, addFinalizer }: Commit,
  resource: KubeObject,
): { metadata: JsonObject } | undefined {
  const held = resource.metadata.finalizers ?? [];
  const adds = addFinalizer && !held.includes(addFinalizer) && !isTerminating(resource);
  const patch = { metadata: { annotations, finalizers: adds ? [...held, addFinalizer] : undefined } };
  return changes(patch, resource) ? patch : undefined;
}
