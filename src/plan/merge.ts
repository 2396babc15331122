import { earliest } from '../lib/time.ts';
import type { Action } from './actions.ts';
import type { Commit, Plan } from './controller.ts';
import { subjectOf } from './refusals.ts';
import type { Refusal } from './seen.ts';

/**
 * One plan from its parts. Steps and Events follow each other, commits add up, and the earliest `wakeAt` wins.
 * For the status, the cause and the notes, the last part that has one wins.
 */
export function mergePlans<R, Notes>(
  first: Plan<R, Notes>,
  ...rest: readonly (NoInfer<Plan<R, Notes>> | false | undefined)[]
): Plan<R, Notes> {
  return rest.reduce<Plan<R, Notes>>(
    (plan, part) =>
      part
        ? {
            commit:
              plan.commit && part.commit
                ? mergeCommits(plan.commit, part.commit)
                : (part.commit ?? plan.commit),
            steps: [...(plan.steps ?? []), ...(part.steps ?? [])],
            events: [...(plan.events ?? []), ...(part.events ?? [])],
            wakeAt: earliest(plan.wakeAt, part.wakeAt),
            status: part.status ?? plan.status,
            cause: part.cause ?? plan.cause,
            notes: part.notes ?? plan.notes,
          }
        : plan,
    first,
  );
}

function mergeCommits(a: Commit, b: Commit): Commit {
  return {
    status: a.status || b.status,
    annotations: (a.annotations ?? b.annotations) && { ...a.annotations, ...b.annotations },
    addFinalizer: b.addFinalizer ?? a.addFinalizer,
  };
}

/** Actions of which each waits for the one before it. */
export type Chain = readonly Action[];

function keyOf(action: Action): string {
  const { kind, name } = subjectOf(action);
  return `${action.type} ${kind} ${name}`;
}

function zipped(chains: readonly Chain[]): Action[][] {
  const length = Math.max(0, ...chains.map((chain) => chain.length));
  return Array.from({ length }, (_, index) => chains.flatMap((chain) => chain[index] ?? []));
}

/**
 * The steps for chains that do not depend on each other. A refused action holds up every later step, so the
 * chains that have one go last.
 */
export function sideBySide(chains: readonly Chain[], refusals: readonly Refusal[]): Action[][] {
  const refused = new Set(refusals.map(({ action }) => keyOf(action)));
  const isHeldUp = (chain: Chain) => chain.some((action) => refused.has(keyOf(action)));
  return [...zipped(chains.filter((chain) => !isHeldUp(chain))), ...zipped(chains.filter(isHeldUp))];
}
