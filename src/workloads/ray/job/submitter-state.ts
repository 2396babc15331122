// How the submitter is doing, be it a Job or a container in the head pod.
import type { Cause } from '../../../model/cause.ts';
import { type Job, jobs, pods } from '../../../model/core-kinds.ts';
import type { Pod } from '../../../model/objects.ts';
import { isOwnedBy } from '../../../model/ownership.ts';
import type { Seen } from '../../../model/seen.ts';
import { parseTimestamp } from '../../../model/time.ts';
import { whyAnyStuck } from '../../../pods/stuck.ts';
import type { RayJob } from './schema.ts';

export const SUBMITTER_CONTAINER = 'ray-job-submitter';
export const JOB_ID_ENV = 'RAY_JOB_SUBMISSION_ID';

export interface Submitter {
  /** Missing for a sidecar. */
  job?: Job;
  active: boolean;
  endedAt?: number;
  /** Why it failed, if it did. */
  failure?: string;
  stuck?: Cause;
}

export function findSubmitterJob({ metadata }: RayJob, seen: Seen, confirm: boolean): Submitter | undefined {
  const job = confirm ? seen.lookUp(jobs, metadata.name) : seen.get(jobs, metadata.name);
  if (!job || !isOwnedBy(job, metadata)) return undefined;
  const end = job.status?.conditions?.find(
    ({ type, status }) => status === 'True' && (type === 'Complete' || type === 'Failed'),
  );
  const endedAt = parseTimestamp(end?.lastTransitionTime);
  if (end?.type === 'Complete') return { job, active: false, endedAt };
  const stuck = whyAnyStuck(seen.list(pods, { owner: job.metadata.uid }));
  if (!end) return { job, active: true, stuck };
  const details = [end.message || end.reason, stuck?.message].filter(Boolean).join('; ');
  return { job, active: false, endedAt, failure: `the submitter Job failed: ${details}` };
}

export function sidecarOf(head: Pod | undefined): Submitter | undefined {
  if (!head) return undefined;
  const exit = head.status?.containerStatuses?.find(({ name }) => name === SUBMITTER_CONTAINER)?.state
    ?.terminated;
  if (!exit) return { active: true };
  const failure = `container ${SUBMITTER_CONTAINER} of pod ${head.metadata.name} exited with code ${exit.exitCode}`;
  return {
    active: false,
    endedAt: parseTimestamp(exit.finishedAt),
    failure: exit.exitCode ? failure : undefined,
  };
}
