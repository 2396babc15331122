// Runs a workload's planner once on the live objects, and carries nothing out.
import type { KubeObject } from '../../api/objects.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Cause } from '../../plan/cause.ts';
import type { Controller } from '../../plan/controller.ts';
import { type AnyResource, decide, type Decision } from '../../plan/decide.ts';
import { subjectOf } from '../../plan/refusals.ts';
import { resolveAction } from '../../plan/resolve.ts';
import { simulatedSeen } from '../../simulate/seen.ts';
import { summaryOf } from '../live/reported-status.ts';
import type { Snapshot } from '../live/snapshot.ts';

export interface Replan {
  cause?: Cause;
  /** What the planner needed and could not learn from here, which makes its cause unreliable. */
  unknown?: string;
  /** The first thing that an operator would do now, in words. */
  pending?: string;
}

/** Each of a plan's actions that would change something, in words. */
function* pendingActions(plan: Decision, controller: Controller, resource: KubeObject, snapshot: Snapshot) {
  for (const step of plan.steps ?? []) {
    for (const action of step) {
      let isUnknown = false;
      const { type } = resolveAction(action, {
        controller,
        resource,
        refresh: (target) => target,
        find(kind, name, namespace) {
          const live = snapshot.store.get(kind, name, namespace);
          isUnknown = !live && snapshot.lookUp(kind, name, namespace) !== undefined;
          return live;
        },
      });
      const { kind, name } = subjectOf(action);
      if (type === 'delete' || type === 'evict') yield `delete ${kind} ${name}`;
      // A correction of a kept object is left out: it may only show that the operator has other flags than this command.
      if (type === 'patch' && action.type !== 'keep') yield `update ${kind} ${name}`;
      if (type === 'create' && action.type === 'keep' && !isUnknown)
        yield action.draft.metadata.name ? `create ${kind} ${name}` : `create a ${kind}`;
    }
  }
}

/** Call it inside `Snapshot.resolve`. */
export function replan(
  workload: KubeObject,
  controller: Controller,
  snapshot: Snapshot,
  now: number,
): Replan {
  let unknown: string | undefined;
  const seen = simulatedSeen(snapshot.store, controller, workload, {
    now,
    refusals: [],
    serves: (kind, field) => snapshot.serves(kind, field),
    missed(kind, name, namespace) {
      const why = snapshot.lookUp(kind, name, namespace);
      if (why) throw new UserError((unknown = why));
    },
    answer(probe) {
      const answer = snapshot.answer(probe);
      const { pod, port } = probe.endpoint;
      if (answer?.ok === false)
        unknown = `port ${port} of pod ${pod.metadata.name} gave no answer: ${answer.error}`;
      return answer;
    },
  });
  const plan = decide(controller, workload, seen, undefined);
  if (unknown) return { unknown };
  if (plan.error !== undefined) return { cause: plan.cause };
  const planned: AnyResource = { ...workload, status: plan.status };
  const [before, after] = [workload, planned].map((each) => summaryOf(each, snapshot.planners).state);
  const [first] = pendingActions(plan, controller, workload, snapshot);
  return { cause: plan.cause, pending: first ?? (before === after ? undefined : `mark it ${after}`) };
}
