import { type Cause, oneLine, withCause } from '../../../plan/cause.ts';
import type { Summary } from '../../../plan/controller.ts';
import type { RayJob, RayJobStatus } from './api.ts';

/** A cause takes the last line of `message` when Ray or a failure has written the rest. */
const CAUSE_PREFIX = 'Muster: ';
const CAUSE_LINE = new RegExp(`(^|\n)${CAUSE_PREFIX}[^\n]*$`);

export function isTerminal(jobStatus: string | undefined): boolean {
  return jobStatus === 'SUCCEEDED' || jobStatus === 'FAILED' || jobStatus === 'STOPPED';
}

export function isFinished({ jobDeploymentStatus }: RayJobStatus): boolean {
  return jobDeploymentStatus === 'Complete' || jobDeploymentStatus === 'Failed';
}

function messageWith(cause: Cause | undefined, status: RayJobStatus): string | undefined {
  const hasOwn = status.jobStatus || isFinished(status) || status.jobDeploymentStatus === 'Retrying';
  if (!hasOwn) return cause?.message;
  const lines = [status.message?.replace(CAUSE_LINE, ''), cause?.stuck && CAUSE_PREFIX + cause.message];
  return lines.filter(Boolean).join('\n') || undefined;
}

/** Upstream's CRDs have no conditions, so the cause goes into `message` too. */
export function report(
  { status = {}, metadata }: RayJob,
  cause: Cause | undefined,
  now: number,
): RayJobStatus {
  const conditions = withCause(status.conditions, cause, now);
  return {
    ...status,
    message: messageWith(cause, status),
    conditions: conditions.length > 0 ? conditions : undefined,
    observedGeneration: metadata.generation,
  };
}

export function summarize({ status = {} }: RayJob): Summary {
  const { jobDeploymentStatus, jobStatus, reason, message = '' } = status;
  const state = jobDeploymentStatus || 'New';
  if (state === 'Complete' && jobStatus === 'SUCCEEDED') return { state, outcome: 'succeeded' };
  if (isFinished(status)) {
    // Below its first line, Ray's message is the job's log, which ends with the error.
    const lines = message.trim().split('\n');
    const ends = oneLine(lines.length > 1 ? `${lines[0]} … ${lines.at(-1)}` : message);
    return {
      state,
      outcome: 'failed',
      cause: { reason: reason || (jobStatus === 'STOPPED' ? 'Stopped' : 'Failed'), message: ends },
    };
  }
  const told = jobStatus ? CAUSE_LINE.exec(message)?.[0].trim().slice(CAUSE_PREFIX.length) : message;
  return { state, cause: told ? { reason: reason || state, message: oneLine(told) } : undefined };
}

/** What outlasts an attempt. */
export function betweenAttempts({ startTime, succeeded, failed, conditions }: RayJobStatus): RayJobStatus {
  return { startTime, succeeded, failed, conditions };
}
