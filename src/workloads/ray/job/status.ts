import { type Cause, oneLine, reportStalled } from '../../../plan/cause.ts';
import type { Summary } from '../../../plan/controller.ts';
import type { RayJob, RayJobStatus } from './api.ts';

/** A cause takes the last line of `message` when Ray or a failure has written the rest. */
const CAUSE_PREFIX = 'Muster: ';
const CAUSE_LINE = new RegExp(`(^|\n)${CAUSE_PREFIX}[^\n]*$`);

/** Of the job in Ray. */
export function isTerminal(jobStatus: string | undefined): boolean {
  return jobStatus === 'SUCCEEDED' || jobStatus === 'FAILED' || jobStatus === 'STOPPED';
}

export function isJobFinished({ jobDeploymentStatus }: RayJobStatus): boolean {
  return jobDeploymentStatus === 'Complete' || jobDeploymentStatus === 'Failed';
}

function messageWith(cause: Cause | undefined, status: RayJobStatus): string | undefined {
  const hasOwn = status.jobStatus || isJobFinished(status) || status.jobDeploymentStatus === 'Retrying';
  if (!hasOwn) return cause?.message;
  const lines = [status.message?.replace(CAUSE_LINE, ''), cause?.stuck && CAUSE_PREFIX + cause.message];
  return lines.filter(Boolean).join('\n') || undefined;
}

/** Upstream's CRDs have no conditions, so the cause goes into `message` too. */
export function report(job: RayJob, cause: Cause | undefined, now: number): RayJobStatus {
  const status = { ...job.status, message: messageWith(cause, job.status ?? {}) };
  return { ...reportStalled({ status }, cause, now), observedGeneration: job.metadata.generation };
}

/** Below its first line, Ray's message is the job's log, which ends with the error. */
export function bothEnds(message: string): string {
  const lines = message.trim().split('\n');
  return oneLine(lines.length > 1 ? `${lines[0]} … ${lines.at(-1)}` : message);
}

export function summarize({ status = {} }: RayJob): Summary {
  const { jobDeploymentStatus, jobStatus, reason, message = '' } = status;
  const state = jobDeploymentStatus || 'New';
  if (state === 'Complete' && jobStatus === 'SUCCEEDED') return { state, outcome: 'succeeded' };
  if (isJobFinished(status)) {
    const cause = {
      reason: reason || (jobStatus === 'STOPPED' ? 'Stopped' : 'Failed'),
      message: bothEnds(message),
    };
    return { state, outcome: 'failed', cause };
  }
  const why = jobStatus ? CAUSE_LINE.exec(message)?.[0].trim().slice(CAUSE_PREFIX.length) : message;
  const cause = why ? { reason: reason || state, message: oneLine(why) } : undefined;
  return { state, cause, ...(state === 'ValidationFailed' && { invalid: true }) };
}

/** The part of the status that is kept from one attempt to the next. */
export function betweenAttempts({ startTime, succeeded, failed, conditions }: RayJobStatus): RayJobStatus {
  return { startTime, succeeded, failed, conditions };
}
