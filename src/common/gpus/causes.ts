// Gives each GPU that a workload holds a cause, from the stage of its pod and the phase of the workload.
import { type Condition, findCondition } from '../../api/conditions.ts';
import { pods } from '../../api/core-kinds.ts';
import { resourceNameOf } from '../../api/kind.ts';
import { createdAt, isTerminating, type KubeObject, type Pod } from '../../api/objects.ts';
import { sameJson } from '../../lib/json.ts';
import { parseTimestamp } from '../../lib/time.ts';
import type { Cause } from '../../plan/cause.ts';
import type { Controller } from '../../plan/controller.ts';
import {
  type Account,
  backdated,
  type ByCause,
  byCauseOf,
  type GpuCause,
  type Phase,
  recorded,
} from './account.ts';
import { isHolding, type Stage, stageOf, stagesOf } from './stages.ts';

/** Phases by a cause's reason, or else by a summary's state. */
const PHASES = new Map<string | undefined, Phase>([
  ['Hung', 'hung'],
  ['Recovering', 'recovering'],
  ['Restarting', 'recovering'],
  ['Retrying', 'recovering'],
  ['HeadDown', 'recovering'],
  ['WaitingForJobId', 'idle'],
  ['SubmitterFinishing', 'finished'],
  ['Suspending', 'finished'],
  ['Suspended', 'finished'],
]);
const RUNNING_STATES = new Set(['Running', 'Ready', 'Scaling']);
/** The planner does not yet know how the workload is doing. */
const UNDECIDED = new Set<string | undefined>(['AskingRay', 'LauncherExited', 'AttemptEnded']);
/** Some of the workload's pods cannot even be created. */
const PODS_MISSING = new Set<string | undefined>(['QuotaExceeded', 'GangPending']);
const MAX_REPLAYED = 200;

/** A workload's time is kept on the outermost resource of such a controller: on a RayJob, not on its cluster or schedule. */
export function keepsGpuTime({ kind, uses }: Controller): boolean {
  const watchesPods = uses.some((each) => each.watch && resourceNameOf(each.kind) === resourceNameOf(pods));
  return watchesPods && !kind.clusterScoped && kind.kind !== pods.kind;
}

/** A workload as its latest plan left it. */
export interface Planned {
  controller: Controller;
  workload: KubeObject & { status?: unknown };
  cause?: Cause;
}

/** All of a workload's pods, each with the GPUs that it asks for. */
export type GpusByPod = ReadonlyMap<Pod, number>;
type Stages = ReadonlyMap<Pod, Stage>;

export const isUndecided = ({ cause }: Planned): boolean => UNDECIDED.has(cause?.reason);

/** The phase, where the workload's status or cause says it outright. */
export function declaredPhase(planned: Planned): { phase: Phase; since?: number } | undefined {
  const { controller, workload, cause } = planned;
  const summary = controller.summarize?.(workload);
  if (isTerminating(workload) || summary?.outcome) return { phase: 'finished' };
  const phase = PHASES.get(cause?.reason) ?? PHASES.get(summary?.state);
  if (phase) return { phase, since: phase === 'hung' ? cause?.since : undefined };
  const { conditions } = (workload.status ?? {}) as { conditions?: Condition[] };
  const idle = findCondition(conditions, 'Idle');
  return idle?.status === 'True'
    ? { phase: 'idle', since: parseTimestamp(idle.lastTransitionTime) }
    : undefined;
}

const inStage = (stages: Stages, isWanted: (stage: Stage) => boolean) =>
  [...stages].flatMap(([pod, stage]) => (isWanted(stage) ? [pod] : []));
const isUnready = (stage: Stage) => stage !== 'ready' && stage !== 'leaving' && stage !== 'ended';

function podsAtWork({ controller, workload }: Planned, stages: Stages): readonly Pod[] | undefined {
  const ready = inStage(stages, (stage) => stage === 'ready');
  return controller.gpus?.atWork?.(workload, ready, inStage(stages, isUnready));
}

function phaseOf(planned: Planned, stages: Stages, before: Phase): Phase {
  const declared = declaredPhase(planned)?.phase;
  if (declared || isUndecided(planned)) return declared ?? before;
  const state = planned.controller.summarize?.(planned.workload).state ?? 'Running';
  if (podsAtWork(planned, stages)?.length ?? RUNNING_STATES.has(state)) return 'running';
  // All that it takes to run again after a failure is that failure's cost.
  return before === 'recovering' || before === 'hung' ? 'recovering' : 'starting';
}

function heldIn(phase: Phase, planned: Planned, gpus: GpusByPod, stages: Stages): ByCause {
  const { cause } = planned;
  const narrowed = phase === 'running' && podsAtWork(planned, stages);
  const atWork = narrowed ? new Set(narrowed) : undefined;
  const waitsForOthers =
    PODS_MISSING.has(cause?.reason) || inStage(stages, isUnready).some((pod) => gpus.get(pod));
  const causeOf = (pod: Pod, stage: Stage): GpuCause => {
    if (phase === 'finished' || phase === 'hung' || phase === 'recovering') return phase;
    if (stage === 'leaving') return 'finished';
    if (stage === 'failing') return 'recovering';
    // A container that waits for a missing volume looks like one whose image is being pulled.
    if (stage === 'pulling' && !cause?.reason.startsWith('Missing')) return 'pullingImages';
    if (stage !== 'ready') return 'starting';
    if (phase !== 'starting' && (atWork?.has(pod) ?? true)) return phase;
    return waitsForOthers ? 'waitingForGang' : 'starting';
  };
  const held: ByCause = {};
  for (const [pod, stage] of stages) {
    const why = isHolding(stage) && causeOf(pod, stage);
    if (why) held[why] = (held[why] ?? 0) + (gpus.get(pod) ?? 0);
  }
  return byCauseOf((why) => held[why] ?? 0);
}

const presentStages = (gpus: GpusByPod): Stages =>
  new Map([...gpus.keys()].map((pod) => [pod, stageOf(pod)]));

/** It starts just before the workload did, so that pods of the same second count as news. */
export function newAccount(workload: KubeObject): Account {
  return { of: workload.metadata.uid, past: [], since: createdAt(workload) - 1, held: {}, phase: 'starting' };
}

/** The account with what the workload holds now. It is the same object if nothing has changed. */
export function updated(account: Account, planned: Planned, gpus: GpusByPod, now: number): Account {
  const stages = presentStages(gpus);
  const phase = phaseOf(planned, stages, account.phase);
  const next = recorded(account, now, heldIn(phase, planned, gpus, stages), phase);
  const began = phase === account.phase ? undefined : declaredPhase(planned)?.since;
  return began === undefined ? next : backdated(next, phase, began);
}

/** Like `updated`, after a time in which no operator looked. What changed meanwhile is dated by the pods' timestamps. */
export function caughtUp(stored: Account, planned: Planned, gpus: GpusByPod, now: number): Account {
  const present = updated(stored, planned, gpus, now);
  if (sameJson(present.held, stored.held)) return present;
  const histories = [...gpus.keys()].map((pod) => ({ pod, steps: stagesOf(pod) }));
  const stagesAt = (time: number): Stages =>
    new Map(
      histories.flatMap(({ pod, steps }) => {
        const step = steps.findLast(({ at }) => at <= time);
        return step ? [[pod, step.stage] as const] : [];
      }),
    );
  const steps = histories.flatMap((each) => each.steps).filter(({ at }) => stored.since < at && at < now);
  const times = [...new Set(steps.map(({ at }) => at))].sort((a, b) => a - b);
  const lastStop = steps.some(({ at, stage }) => at === times.at(-1) && /failing|ended/.test(stage));
  const stoppedAt = lastStop && /finished|recovering/.test(present.phase) ? times.at(-1) : undefined;
  const hasRun = present.phase !== 'starting' && present.phase !== 'recovering';

  let [account, phase] = [stored, stored.phase];
  let explained = heldIn(phase, planned, gpus, stagesAt(stored.since));
  const every = Math.ceil(times.length / MAX_REPLAYED);
  for (const time of times.filter((_, index) => (times.length - 1 - index) % every === 0)) {
    const stages = stagesAt(time);
    const isWhole = inStage(stages, isUnready).length === 0 && [...stages.values()].includes('ready');
    if (time === stoppedAt) phase = present.phase;
    else if (hasRun && isWhole && (phase === 'starting' || phase === 'recovering')) phase = 'running';
    const held = heldIn(phase, planned, gpus, stages);
    // A pod that is gone left no timestamp, so what was stored stands until the other pods show a change.
    if (!sameJson(held, explained)) account = recorded(account, time, held, phase);
    explained = held;
  }
  return updated(account, planned, gpus, now);
}
