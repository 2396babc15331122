// A workload's revisions and the state of its rollout, from the workload alone.
import { controllerOf, type KubeObject } from '../../api/objects.ts';
import {
  currentOf,
  HISTORY,
  type History,
  unpack,
  upToDate,
  withOutcome,
} from '../../common/rollout/history.ts';
import { historyLimit, isPaused, ROLLOUT_PAUSED } from '../../common/rollout/settings.ts';
import { roomForHistory } from '../../common/rollout/with-history.ts';
import { type FieldChange, fieldChanges } from '../../inspect/diff/impact.ts';
import { controllerFor, isManaged, type Planners, titleOf } from '../../inspect/planners.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Progress, Rollout } from '../../plan/rollout.ts';

/** Holds no text of a spec that could be a secret. */
export interface RevisionRow {
  number: number;
  /** Missing until the operator has saved the revision. */
  createdAt?: string;
  current: boolean;
  completed: boolean;
  /** The latest earlier revision with the same content, as after an undo. */
  sameAs?: number;
  changeCause?: string;
  /** From the revision listed before it. */
  changes: FieldChange[];
}

export interface RolloutStatus extends Pick<Progress, 'state' | 'message'> {
  revision: number;
  paused: boolean;
}

export function kindsWithRollouts({ controllers }: Planners): string[] {
  return [...new Set(controllers.filter(({ rollout }) => rollout).map(({ kind }) => kind.kind))];
}

export function hasRollouts(workload: KubeObject, planners: Planners): boolean {
  const rollout = controllerFor(planners, workload)?.rollout;
  return rollout !== undefined && rollout.applies?.(workload) !== false && isManaged(planners, workload);
}

/** Throws for a workload that has none, and says what to do instead. */
export function rolloutFor(workload: KubeObject, planners: Planners): Rollout {
  const rollout = controllerFor(planners, workload)?.rollout;
  if (rollout && hasRollouts(workload, planners)) return rollout;
  const [title, kinds] = [titleOf(workload), kindsWithRollouts(planners)];
  if (!rollout) throw new UserError(`${title} has no rollouts; these kinds do: ${kinds.join(', ')}`);
  if (!isManaged(planners, workload)) throw new UserError(`${title} is managed by another controller`);
  const owner = controllerOf(workload);
  const instead =
    owner && kinds.includes(owner.kind) ? `; use ${owner.kind.toLowerCase()}/${owner.name}` : '';
  const maker = owner ? `${owner.kind}/${owner.name}` : 'another workload';
  throw new UserError(`${title} was made by ${maker}, and has no rollouts of its own${instead}`);
}

/** As the operator has saved it, or is about to. */
export function historyOf(workload: KubeObject, rollout: Rollout): History {
  const options = { now: Date.now(), limit: historyLimit(workload), bytes: roomForHistory(workload) };
  return withOutcome(upToDate(HISTORY.read(workload), rollout, workload, options), rollout, workload);
}

/** Oldest first. */
export function revisionsOf(workload: KubeObject, planners: Planners): RevisionRow[] {
  const rollout = rolloutFor(workload, planners);
  const history = historyOf(workload, rollout);
  const [{ revisions }, contents] = [history, unpack(history)];
  const saved = new Set(HISTORY.read(workload)?.revisions.map(({ number }) => number));
  return revisions.map(({ number, hash, createdAt, completed = false, changeCause }, index) => {
    const [before, content] = [contents.get(revisions[index - 1]?.hash ?? ''), contents.get(hash)];
    // Both at the present size, since scaling is no part of a revision.
    const [from, to] = [before, content].map((each) => each && rollout.restore(workload, each));
    return {
      number,
      createdAt: saved.has(number) ? createdAt : undefined,
      current: index === revisions.length - 1,
      completed,
      sameAs: revisions.slice(0, index).findLast((earlier) => earlier.hash === hash)?.number,
      changeCause,
      changes: from && to ? fieldChanges(from, to, 'spec') : [],
    };
  });
}

export function rolloutOf(workload: KubeObject, planners: Planners): RolloutStatus {
  const rollout = rolloutFor(workload, planners);
  const { state, reason, message } = rollout.progress(workload);
  const paused = isPaused(workload);
  const known = { revision: currentOf(historyOf(workload, rollout)).number, paused };
  // A resume raises no generation.
  const isStale =
    (rollout.observedGeneration(workload) ?? 0) < (workload.metadata.generation ?? 0) ||
    (reason === ROLLOUT_PAUSED && !paused);
  if (isStale)
    return { ...known, state: 'Progressing', message: 'the operator has yet to act on the last edit' };
  return { ...known, state, message };
}
