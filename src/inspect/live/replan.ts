// Runs a workload's planner once on the live objects, and carries nothing out.
import type { KubeObject } from '../../api/objects.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Action } from '../../plan/actions.ts';
import type { Cause } from '../../plan/cause.ts';
import type { Controller } from '../../plan/controller.ts';
import { type AnyResource, decide } from '../../plan/decide.ts';
import { subjectOf } from '../../plan/refusals.ts';
import { resolveAction } from '../../plan/resolve.ts';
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

function describeIfDue(
  action: Action,
  controller: Controller,
  resource: KubeObject,
  world: World,
): string | undefined {
  let isUnknown = false;
  const { type } = resolveAction(action, {
    controller,
    resource,
    refresh: (target) => target,
    find(kind, name, namespace) {
      const live = world.store.get(kind, name, namespace);
      isUnknown = !live && world.lookUp(kind, name, namespace) !== undefined;
      return live;
    },
  });
  const { kind, name } = subjectOf(action);
  if (type === 'delete' || type === 'evict') return `delete ${kind} ${name}`;
  // A correction of a kept object is left out: it may only show that the operator has other flags than this command.
  if (action.type !== 'keep') return type === 'patch' ? `update ${kind} ${name}` : undefined;
  if (type !== 'create' || isUnknown) return undefined;
  return action.draft.metadata.name ? `create ${kind} ${name}` : `create a ${kind}`;
}

function firstDue(
  steps: readonly Iterable<Action>[],
  controller: Controller,
  workload: KubeObject,
  world: World,
): string | undefined {
  for (const step of steps) {
    for (const action of step) {
      const due = describeIfDue(action, controller, workload, world);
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
    overdue:
      firstDue(steps, controller, workload, world) ?? (before === after ? undefined : `mark it ${after}`),
  };
}
