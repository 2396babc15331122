// The one rollout procedure. A batch is opened in the pool's ledger before any target is touched, and each target
// that it admits is marked with the batch's number. So after a crash the batch is completed, never repeated:
//
//   open a batch ─▶ admit its targets ─▶ wait until all admitted so far are ready ─▶ close it ─▶ interval, window ─▶ …
import { oldestFirst } from '../../../api/objects.ts';
import { nextToReplace } from '../../../common/replicas.ts';
import type { Action } from '../../../plan/actions.ts';
import type { Cause } from '../../../plan/cause.ts';
import type { Event } from '../../../plan/controller.ts';
import type { ComponentName } from '../config-hash.ts';
import type { Ledger } from '../ledger.ts';
import * as causes from './causes.ts';
import type { Fleet, Target } from './component.ts';
import { nextOpening, type Policy } from './policy.ts';

export interface Situation {
  component: ComponentName;
  ledger: Ledger;
  fleet: Fleet;
  policy: Policy;
  /** Why no target may be replaced now, if none may. */
  pause: Cause | undefined;
  /** When the last batch of this rollout was closed. */
  closedAt: number | undefined;
  now: number;
}

export interface Turn {
  ledger: Ledger;
  closedAt: number | undefined;
  actions: Action[];
  /** Nothing is left that a rollout could replace, or is waiting for. */
  finished: boolean;
  /** How many targets have the config; during a rollout, an admitted one counts once it is ready. */
  done: number;
  cause?: Cause;
  event?: Event;
  wakeAt?: number;
}

type Move = Partial<Omit<Turn, 'done'>>;

interface Census {
  /** Still to be admitted, oldest first. */
  outdated: Target[];
  /** Outdated, and not to be replaced. */
  left: Target[];
  /** Admitted by this rollout and not ready, oldest first. */
  awaited: Target[];
  /** Admitted by the batch that is open. */
  members: Target[];
}

function censusOf({ fleet, ledger }: Situation): Census {
  const sorted = (targets: Target[]) => targets.sort((a, b) => oldestFirst(a.object, b.object));
  const behind = sorted(fleet.targets.filter(({ config }) => config !== ledger.target));
  const admitted = fleet.targets.filter(
    ({ config, batch }) => config === ledger.target && batch >= ledger.firstBatch,
  );
  return {
    outdated: behind.filter(({ held, skipped }) => !held && !skipped),
    left: behind.filter(({ held, skipped }) => held || skipped),
    awaited: sorted(admitted.filter(({ ready, skipped }) => !ready && !skipped)),
    members: admitted.filter(({ batch }) => batch === ledger.lastBatch),
  };
}

/** The batch's members use up its size whether or not they are ready yet. */
function choose(outdated: readonly Target[], members: readonly Target[], size: number): Target[] {
  const all = [
    ...members.map((target) => ({ target, outdated: false, available: false })),
    ...outdated.map((target) => ({ target, outdated: true, available: target.ready })),
  ];
  return nextToReplace(all, { wanted: all.length, maxUnavailable: size }).map(({ target }) => target);
}

function waitFor(
  { component, policy, pause, now }: Situation,
  awaited: readonly Target[],
  since: number,
): Move {
  const dueAt = since + policy.maxDuration;
  const cause = causes.blocked(component, awaited, !pause && now >= dueAt);
  return { cause, wakeAt: now < dueAt ? dueAt : undefined };
}

function continueBatch(situation: Situation, { outdated, awaited, members }: Census, size: number): Move {
  const { component, ledger, fleet, pause, now } = situation;
  const chosen = choose(outdated, members, size);
  if (chosen.length > 0) {
    const actions = pause ? [] : fleet.admit(chosen, ledger.lastBatch);
    return { actions, cause: pause ?? causes.blocked(component, chosen, false) };
  }
  // Once full it takes no more, or deleting a broken member would hand the config to another target.
  if (awaited.length > 0)
    return { ledger: { ...ledger, open: 0 }, ...waitFor(situation, awaited, ledger.lastBatch) };
  const closed = { ...ledger, open: undefined, entry: members.length > 0 ? ledger.target : ledger.entry };
  if (outdated.length === 0)
    return { ledger: closed, finished: true, event: causes.rolloutFinished(component, ledger) };
  return {
    ledger: closed,
    closedAt: now,
    cause: pause ?? causes.resting(component, now + situation.policy.interval),
  };
}

function beginBatch(situation: Situation, { outdated, awaited }: Census): Move {
  const { component, ledger, fleet, policy, pause, closedAt, now } = situation;
  if (pause) return { cause: pause };
  const restedAt = closedAt === undefined ? undefined : closedAt + policy.interval;
  if (awaited.length > 0) return waitFor(situation, awaited, restedAt ?? ledger.lastBatch);
  if (restedAt !== undefined && now < restedAt)
    return { cause: causes.resting(component, restedAt), wakeAt: restedAt };
  const opensAt = nextOpening(policy, now);
  if (now < opensAt) return { cause: causes.outsideWindow(component, opensAt), wakeAt: opensAt };

  const size = Math.ceil((policy.percentage * fleet.targets.length) / 100);
  const batch = Math.max(now, ledger.lastBatch + 1);
  const chosen = choose(outdated, [], size);
  return {
    ledger: { ...ledger, lastBatch: batch, open: size },
    actions: fleet.admit(chosen, batch),
    cause: causes.blocked(component, chosen, false),
    event: causes.batchStarted(component, ledger, chosen),
  };
}

export function takeTurn(situation: Situation): Turn {
  const { component, ledger, fleet, pause, closedAt } = situation;
  const census = censusOf(situation);
  const { outdated, left, awaited } = census;
  let move: Move = { finished: true };
  if (ledger.open !== undefined) move = continueBatch(situation, census, ledger.open);
  else if (outdated.length > 0) move = beginBatch(situation, census);

  const { finished = false, actions = [] } = move;
  const turn = { ledger, closedAt, ...move, finished };
  return {
    ...turn,
    ...(finished && {
      closedAt: undefined,
      cause: left.length > 0 ? causes.leftBehind(component, left) : undefined,
    }),
    // What `upkeep` records would be at odds with a batch's own records of the same pass.
    actions: actions.length > 0 ? actions : (fleet.upkeep?.({ rolling: !pause, finished }) ?? []),
    done: fleet.targets.length - outdated.length - left.length - (finished ? 0 : awaited.length),
  };
}
