// Runs a workload's planner once on the live objects, and carries nothing out.
import { isTerminating, type KubeObject } from '../../api/objects.ts';
import { changes } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Action } from '../../plan/actions.ts';
import type { Cause } from '../../plan/cause.ts';
import type { Controller } from '../../plan/controller.ts';
import { type AnyResource, decide } from '../../plan/decide.ts';
import { subjectOf } from '../../plan/refusals.ts';
import { simulatedSeen } from '../../simulate/seen.ts';
import { summaryOf } from './standing.ts';
import type { World } from './world.ts';

export interface Replan {
  cause?: Cause;
  /** What the planner needed and could not learn from here, so that its cause is worth nothing. */
  blindness?: string;
  /** The first thing that an operator would do now, in words. */
  overdue?: string;
}

function describeIfDue(action: Action, workload: KubeObject, world: World): string | undefined {
  const { kind, name, namespace = workload.metadata.namespace } = subjectOf(action);
  if (action.type === 'call') return undefined;
  if (action.type === 'patch')
    return changes(action.patch, action.target) ? `update ${kind} ${name}` : undefined;
  if (action.type !== 'keep') return isTerminating(action.target) ? undefined : `delete ${kind} ${name}`;
  if (!action.draft.metadata.name) return `create a ${kind}`;
  const exists = world.store.get(action.kind, name, namespace) || world.lookUp(action.kind, name, namespace);
  return exists ? undefined : `create ${kind} ${name}`;
}

function firstDue(
  steps: readonly Iterable<Action>[],
  workload: KubeObject,
  world: World,
): string | undefined {
  for (const step of steps) {
    for (const action of step) {
      const due = describeIfDue(action, workload, world);
      if (due) return due;
    }
  }
  return undefined;
}

/** Call it inside `world.resolve`. */
export function replan(workload: KubeObject, controller: Controller, world: World, now: number): Replan {
  let blindness: string | undefined;
  const seen = simulatedSeen(world.store, controller, workload, {
    now,
    refusals: [],
    serves: (kind, field) => world.serves(kind, field),
    missed(kind, name, namespace) {
      const unknown = world.lookUp(kind, name, namespace);
      if (unknown) throw new UserError((blindness = unknown));
    },
    answer(probe) {
      const answer = world.answer(probe);
      const { pod, port } = probe.endpoint;
      if (answer?.ok === false)
        blindness = `port ${port} of pod ${pod.metadata.name} gave no answer: ${answer.error}`;
      return answer;
    },
  });
  const { cause, status, steps = [], error } = decide(controller, workload, seen, undefined);
  if (blindness) return { blindness };
  if (error !== undefined) return { cause };
  const planned: AnyResource = { ...workload, status };
  const [before, after] = [workload, planned].map((each) => summaryOf(each, world.planners).state);
  return {
    cause,
    overdue: firstDue(steps, workload, world) ?? (before === after ? undefined : `mark it ${after}`),
  };
}
