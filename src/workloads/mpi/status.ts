import { type Condition, findCondition, isTrue, STALLED, withoutCondition } from '../../api/conditions.ts';
import type { Pod } from '../../api/objects.ts';
import { isRunning } from '../../common/pods/state.ts';
import { timestamp } from '../../lib/time.ts';
import { type Cause, oneLine, withCause } from '../../plan/cause.ts';
import type { Event, Summary } from '../../plan/controller.ts';
import { hasFailed, hasSucceeded } from './members.ts';
import type { MpiJob } from './resource.ts';
import type { Run } from './runtime.ts';
import type { MpiJobStatus, ReplicaStatus } from './schema.ts';

type Type = 'Created' | 'Running' | 'Restarting' | 'Suspended' | 'Succeeded' | 'Failed';

const REPLACES: Partial<Record<Type, Type>> = { Running: 'Restarting', Restarting: 'Running' };

export const holds = (status: MpiJobStatus | undefined, type: Type): boolean =>
  isTrue(status?.conditions, type);
export const hasEnded = (status: MpiJobStatus | undefined): boolean =>
  holds(status, 'Succeeded') || holds(status, 'Failed');

/** The reason of `Suspended`, which is false, while the pods of a suspended job end. */
export const SUSPENDING = 'MPIJobSuspending';
export const wasSuspended = (status: MpiJobStatus | undefined): boolean =>
  holds(status, 'Suspended') || findCondition(status?.conditions, 'Suspended')?.reason === SUSPENDING;

/** A status being moved on, and the events that tell of it. */
export class Progress {
  readonly status: MpiJobStatus;
  readonly events: Event[] = [];
  /** A condition changed, so the status must be saved before anything is done about it. */
  moved = false;
  readonly #now: string;

  constructor(status: MpiJobStatus | undefined, now: number) {
    this.status = { ...status };
    this.#now = timestamp(now);
  }

  /** Rewrites a condition only if its status or reason differs, and then puts it last, where `kubectl get` looks. */
  set(type: Type, isSo: boolean, reason: string, words: string): void {
    const [status, message] = [isSo ? ('True' as const) : ('False' as const), oneLine(words)];
    const before = findCondition(this.status.conditions, type);
    if (before?.status === status && before.reason === reason) return;
    const lastTransitionTime = before?.status === status ? before.lastTransitionTime : this.#now;
    const others = withoutCondition(withoutCondition(this.status.conditions, type), REPLACES[type] ?? type);
    this.status.conditions = [
      ...others,
      { type, status, reason, message, lastUpdateTime: this.#now, lastTransitionTime },
    ];
    this.moved = true;
    const isBad = type === 'Failed' || type === 'Restarting';
    if (isSo || type === 'Suspended')
      this.events.push({ type: isBad ? 'Warning' : 'Normal', reason, message });
  }

  holds(type: Type): boolean {
    return holds(this.status, type);
  }
}

function counted(pods: readonly Pod[]): ReplicaStatus {
  const count = (are: (pod: Pod) => boolean) => pods.filter(are).length || undefined;
  return { active: count(isRunning), succeeded: count(hasSucceeded), failed: count(hasFailed) };
}

export function replicaStatuses({ members, attempt }: Run): Record<'Launcher' | 'Worker', ReplicaStatus> {
  const { workers, launchers, launcherJob } = members;
  const { succeeded, failed } = launcherJob?.status ?? {};
  const ofJob = launcherJob && { succeeded: succeeded || undefined, failed: failed || undefined };
  const Launcher = attempt.lost ? { failed: (failed ?? 0) + 1 } : { ...counted(launchers), ...ofJob };
  return { Launcher, Worker: counted([...workers.values()]) };
}

export function report({ status }: MpiJob, cause: Cause | undefined, now: number): MpiJobStatus | undefined {
  const conditions = withCause(status?.conditions as Condition[] | undefined, cause, now);
  return conditions.length > 0 ? { ...status, conditions } : status && { ...status, conditions: undefined };
}

export function summarize({ spec, status }: MpiJob): Summary {
  if (holds(status, 'Succeeded')) return { state: 'Succeeded', outcome: 'succeeded', wantedPods: 0 };
  if (holds(status, 'Failed')) {
    const { reason = 'MPIJobFailed', message = '' } = findCondition(status?.conditions, 'Failed') ?? {};
    return { state: 'Failed', outcome: 'failed', wantedPods: 0, cause: { reason, message } };
  }
  const latest = status?.conditions?.findLast(({ type, status }) => status === 'True' && type !== STALLED);
  const wantedPods = spec?.runPolicy?.suspend ? 0 : 1 + (spec?.mpiReplicaSpecs?.Worker?.replicas ?? 0);
  return { state: latest?.type ?? 'New', wantedPods };
}
