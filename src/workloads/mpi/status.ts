import { findCondition, isTrue, STALLED, withoutCondition } from '../../api/conditions.ts';
import type { Pod } from '../../api/objects.ts';
import { hasFailed, hasSucceeded, isRunning } from '../../common/pods/state.ts';
import { timestamp } from '../../lib/time.ts';
import { oneLine } from '../../plan/cause.ts';
import { type Event, normalEvent, type Summary, warningEvent } from '../../plan/controller.ts';
import { mergePlans } from '../../plan/merge.ts';
import type { MpiJob, MpiJobStatus, ReplicaStatus, Version } from './api.ts';
import type { MpiPlan, Notes } from './controller.ts';
import type { Validated } from './observe.ts';
import { INVALID_REASONS } from './validate.ts';

type ConditionType = 'Created' | 'Running' | 'Restarting' | 'Suspended' | 'Succeeded' | 'Failed';
type Status = MpiJobStatus | undefined;

const REPLACES: Partial<Record<ConditionType, ConditionType>> = {
  Running: 'Restarting',
  Restarting: 'Running',
};

/** The reason of `Suspended`, which is false, while the pods of a suspended job end. */
export const SUSPENDING = 'MPIJobSuspending';

export const hasCondition = (status: Status, type: ConditionType): boolean =>
  isTrue(status?.conditions, type);
export const hasEnded = (status: Status): boolean =>
  hasCondition(status, 'Succeeded') || hasCondition(status, 'Failed');
export const wasSuspended = (status: Status): boolean =>
  hasCondition(status, 'Suspended') || findCondition(status?.conditions, 'Suspended')?.reason === SUSPENDING;

/** The status that a pass will save, and the Events that announce its changes. */
export class StatusBuilder {
  readonly value: MpiJobStatus;
  readonly #events: Event[] = [];
  readonly #version: Version;
  readonly #now: string;
  #conditionChanged = false;

  constructor({ job, version, seen }: Validated) {
    this.value = { ...job.status };
    this.#version = version;
    this.#now = timestamp(seen.now);
  }

  has(type: ConditionType): boolean {
    return hasCondition(this.value, type);
  }

  /** Rewrites a condition only if its status or reason differs, and then puts it last, where `kubectl get` looks. */
  set(type: ConditionType, isSo: boolean, reason: string, text: string): void {
    const [status, message] = [isSo ? ('True' as const) : ('False' as const), oneLine(text)];
    const before = findCondition(this.value.conditions, type);
    if (before?.status === status && before.reason === reason) return;
    const lastTransitionTime = before?.status === status ? before.lastTransitionTime : this.#now;
    this.value.conditions = [
      ...withoutCondition(withoutCondition(this.value.conditions, type), REPLACES[type] ?? type),
      { type, status, reason, message, lastUpdateTime: this.#now, lastTransitionTime },
    ];
    this.#conditionChanged = true;
    const event = type === 'Failed' || type === 'Restarting' ? warningEvent : normalEvent;
    if (isSo || type === 'Suspended') this.#events.push(event(reason, message));
  }

  /** A v1 job that never ran gets no `Running` condition. */
  setNotRunning(reason: string, text: string): void {
    if (this.#version === 'v2beta1' || this.has('Running') || this.has('Restarting'))
      this.set('Running', false, reason, text);
  }

  /** Adds the status to a plan. A changed condition is saved before anything is done about it. */
  addTo(...parts: MpiPlan[]): MpiPlan {
    const commit = { status: this.#conditionChanged };
    return mergePlans<MpiJob, Notes>({ status: this.value, commit, events: this.#events }, ...parts);
  }
}

function countPods(pods: readonly Pod[]): ReplicaStatus {
  const count = (test: (pod: Pod) => boolean) => pods.filter(test).length || undefined;
  return { active: count(isRunning), succeeded: count(hasSucceeded), failed: count(hasFailed) };
}

export function replicaStatuses({ workers, launchers, launcherJob, attempt }: Validated) {
  const { succeeded, failed } = launcherJob?.status ?? {};
  const ofJob = launcherJob && { succeeded: succeeded || undefined, failed: failed || undefined };
  const Launcher = attempt.lost ? { failed: (failed ?? 0) + 1 } : { ...countPods(launchers), ...ofJob };
  return { Launcher, Worker: countPods(workers) };
}

export function summarize({ spec, status }: MpiJob): Summary {
  if (hasCondition(status, 'Succeeded')) return { state: 'Succeeded', outcome: 'succeeded', wantedPods: 0 };
  if (hasCondition(status, 'Failed')) {
    const { reason = 'MPIJobFailed', message = '' } = findCondition(status?.conditions, 'Failed') ?? {};
    return { state: 'Failed', outcome: 'failed', wantedPods: 0, cause: { reason, message } };
  }
  const latest = status?.conditions?.findLast(({ type, status }) => status === 'True' && type !== STALLED);
  const wantedPods = spec?.runPolicy?.suspend ? 0 : 1 + (spec?.mpiReplicaSpecs?.Worker?.replicas ?? 0);
  const stalled = findCondition(status?.conditions, STALLED);
  const invalid = Object.values(INVALID_REASONS).some((reason) => reason === stalled?.reason);
  return { state: latest?.type ?? 'New', wantedPods, ...(invalid && { invalid }) };
}
