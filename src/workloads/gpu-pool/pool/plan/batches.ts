// The batches of any component. A batch is opened in the pool's state before any target is touched, and each target
// that it admits is marked with the batch's number. So after a crash the batch is completed, never repeated:
//
//   open a batch ─▶ admit its targets ─▶ wait until all admitted so far are ready ─▶ close it ─▶ interval, window ─▶ …
import { oldestFirst } from '../../../../api/objects.ts';
import { nextToReplace } from '../../../../common/replicas.ts';
import type { Schedule } from '../../../../lib/cron.ts';
import { MINUTE, timestamp } from '../../../../lib/time.ts';
import type { Action } from '../../../../plan/actions.ts';
import { aboutOf, type Cause, listSome, stuck, type Wait, waiting } from '../../../../plan/cause.ts';
import { type Event, normalEvent } from '../../../../plan/controller.ts';
import type { ComponentName } from '../../config-hash.ts';
import { SKIP } from '../../names.ts';
import type { RolloutState } from '../../rollout-state.ts';
import type { Validated } from '../observe.ts';
import type { Target, Targets } from './targets.ts';

interface Rollout {
  name: ComponentName;
  state: RolloutState;
  targets: Targets;
  policy: Validated['policy'];
  /** Why no target may be replaced now, if none may. */
  pause: Cause | undefined;
  /** When the last batch of this rollout was closed. */
  closedAt: number | undefined;
  now: number;
}

/** What a pass changes. Unless it is `finished`, it has a cause. */
interface Change extends Wait, Partial<Pick<Rollout, 'state' | 'closedAt'>> {
  actions?: Action[];
  events?: Event[];
  /** Nothing is left that a rollout could replace, or is waiting for. */
  finished?: boolean;
}

function nameOf({ object: { kind, metadata } }: Target): string {
  return `${kind} ${metadata.namespace ? `${metadata.namespace}/` : ''}${metadata.name}`;
}

function whyWaiting(name: ComponentName, awaited: readonly Target[], isOverdue = false): Cause {
  const worst = awaited.find(({ cause }) => cause?.stuck) ?? awaited[0];
  const others = awaited.length > 1 ? ` and ${awaited.length - 1} more` : '';
  const waits = `waits for ${worst ? nameOf(worst) : 'nothing'}${others}${worst?.cause ? `: ${worst.cause.message}` : ''}`;
  const about = worst && aboutOf(worst.object);
  const next = `Revert or correct spec.componentConfig.${name}, repair what is named, or annotate it ${SKIP}=true.`;
  const overdue = `the ${name} rollout has outlasted maxDuration and ${waits}`;
  if (isOverdue) return stuck('BatchOverdue', overdue, { about, next });
  if (worst?.cause?.stuck) return stuck('RolloutBlocked', `the ${name} rollout ${waits}`, { about, next });
  return waiting('BatchInProgress', `the ${name} rollout ${waits}`, { about });
}

function whyLeftBehind(name: ComponentName, left: readonly Target[]): Cause | undefined {
  if (!left[0]) return undefined;
  const reasons = left.map(
    (target) => `${nameOf(target)} ${target.skipped ? `is annotated ${SKIP}` : (target.unreplaceable ?? '')}`,
  );
  const message = `still on an earlier ${name} config: ${listSome(reasons)}`;
  return (left.every(({ skipped }) => skipped) ? waiting : stuck)('TargetsLeftBehind', message, {
    about: aboutOf(left[0].object),
    next: 'Repair or recreate what is named. All else has been rolled.',
  });
}

const waitingForInterval = (name: ComponentName, until: number) =>
  waiting('WaitingForInterval', `the next ${name} batch is due at ${timestamp(until)}`);

/** The first moment, from `time` on, that lies in a minute which one of the windows matches. */
function nextOpening(windows: readonly Schedule[], time: number): number {
  if (windows.length === 0) return time;
  const minute = Math.floor(time / MINUTE) * MINUTE;
  return Math.max(time, Math.min(...windows.map((window) => window.next(minute - 1))));
}

/** The batch's `members` use up its size whether or not they are ready yet. */
function choose(outdated: readonly Target[], members: number, size: number): Target[] {
  const budget = { wanted: outdated.length, maxUnavailable: size - members };
  return nextToReplace(outdated, budget, ({ ready }) => ({ outdated: true, available: ready }));
}

function waitFor({ name, policy, pause, now }: Rollout, awaited: readonly Target[], since: number): Wait {
  const dueAt = since + policy.maxDuration;
  if (now < dueAt) return { cause: whyWaiting(name, awaited), wakeAt: dueAt };
  return { cause: whyWaiting(name, awaited, !pause) };
}

function continueBatch(rollout: Rollout, outdated: Target[], awaited: Target[], size: number): Change {
  const { name, state, targets, policy, pause, now } = rollout;
  const members = targets.all.filter((each) => isAdmitted(each, state) && each.batch === state.lastBatch);
  const chosen = choose(outdated, members.length, size);
  if (chosen.length > 0 && pause) return { cause: pause };
  if (chosen.length > 0)
    return { actions: targets.admit(chosen, state.lastBatch), cause: whyWaiting(name, chosen) };
  // Once full it takes no more, or deleting a broken member would hand the config to another target.
  if (awaited.length > 0)
    return { state: { ...state, open: 0 }, ...waitFor(rollout, awaited, state.lastBatch) };

  const closed = { ...state, open: undefined, entry: members.length > 0 ? state.target : state.entry };
  const cause = pause ?? waitingForInterval(name, now + policy.batchInterval);
  if (outdated.length > 0) return { state: closed, closedAt: now, cause };
  const event = normalEvent('RolloutFinished', `Rolled out ${name} config ${state.target}`);
  return { state: closed, finished: true, events: [event] };
}

function beginBatch(rollout: Rollout, outdated: Target[], awaited: Target[]): Change {
  const { name, state, targets, policy, pause, closedAt, now } = rollout;
  if (pause) return { cause: pause };
  const dueAt = closedAt === undefined ? undefined : closedAt + policy.batchInterval;
  if (awaited.length > 0) return waitFor(rollout, awaited, dueAt ?? state.lastBatch);
  if (dueAt !== undefined && now < dueAt) return { cause: waitingForInterval(name, dueAt), wakeAt: dueAt };
  const opensAt = nextOpening(policy.windows, now);
  if (now < opensAt) {
    const message = `the next ${name} batch waits for the maintenance window at ${timestamp(opensAt)}`;
    return { cause: waiting('OutsideMaintenanceWindow', message), wakeAt: opensAt };
  }

  const size = Math.ceil((policy.batchPercentage * targets.all.length) / 100);
  const batch = Math.max(now, state.lastBatch + 1);
  const chosen = choose(outdated, 0, size);
  const message = `Rolling ${name} config ${state.target} out to ${listSome(chosen.map(nameOf))}`;
  return {
    state: { ...state, lastBatch: batch, open: size },
    actions: targets.admit(chosen, batch),
    cause: whyWaiting(name, chosen),
    events: [normalEvent('BatchStarted', message)],
  };
}

/** Whether the current rollout, or else the last one, has admitted the target. */
function isAdmitted({ hash, batch }: Target, state: RolloutState): boolean {
  return hash === state.target && batch >= state.firstBatch;
}

export function planBatches(rollout: Rollout) {
  const { name, state, targets, pause, closedAt } = rollout;
  const select = (test: (target: Target) => boolean) =>
    targets.all.filter(test).sort((a, b) => oldestFirst(a.object, b.object));
  const behind = select(({ hash }) => hash !== state.target);
  const outdated = behind.filter(({ unreplaceable, skipped }) => !unreplaceable && !skipped);
  const awaited = select((each) => isAdmitted(each, state) && !each.ready && !each.skipped);

  let change: Change = { finished: true };
  if (state.open !== undefined) change = continueBatch(rollout, outdated, awaited, state.open);
  else if (outdated.length > 0) change = beginBatch(rollout, outdated, awaited);

  const { finished = false, actions = [] } = change;
  return {
    state,
    closedAt,
    ...change,
    ...(finished && { closedAt: undefined, cause: whyLeftBehind(name, behind) }),
    // `followUp` works from the state before this pass, so it would undo what a batch has just admitted.
    actions: actions.length > 0 ? actions : (targets.followUp?.({ rolling: !pause, finished }) ?? []),
    /** How many targets have the config. During a rollout, an admitted one counts once it is ready. */
    done: targets.all.length - behind.length - (finished ? 0 : awaited.length),
  };
}
