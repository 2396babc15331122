// How the submitter is doing, be it a Job or a container in the head pod.
import { type Job, jobs, pods } from '../../../api/core-kinds.ts';
import { isOwnedBy, type Pod } from '../../../api/objects.ts';
import { whyAnyStuck } from '../../../common/pods/diagnosis.ts';
import { parseTimestamp } from '../../../lib/time.ts';
import { type Cause, stuck } from '../../../plan/cause.ts';
import type { Seen } from '../../../plan/seen.ts';
import type { RayJob } from './api.ts';
import { NOT_AUTHENTICATED } from './build/submitter-script.ts';

export const SUBMITTER_CONTAINER = 'ray-job-submitter';
export const JOB_ID_ENV = 'RAY_JOB_SUBMISSION_ID';

export interface Submitter {
  /** Missing for a sidecar. */
  job?: Job;
  /** The Job's pods. */
  pods?: readonly Pod[];
  /** The Job has had a pod, or has ended. */
  started?: boolean;
  active: boolean;
  endedAt?: number;
  /** Why it failed, if it did. */
  failure?: string;
  stuck?: Cause;
}

const TOKEN_REFUSED =
  "Ray refused the submitter's token; its RAY_AUTH_MODE and RAY_AUTH_TOKEN must match the head's";

function tokenRefusal(pod: Pod): Cause | undefined {
  const isRefused = pod.status?.containerStatuses?.some(
    ({ state, lastState }) => (state?.terminated ?? lastState?.terminated)?.exitCode === NOT_AUTHENTICATED,
  );
  const next = 'Correct or remove those variables in spec.submitterPodTemplate.';
  return isRefused ? stuck('TokenRefused', TOKEN_REFUSED, { next }) : undefined;
}

export function findSubmitterJob({ metadata }: RayJob, seen: Seen, confirm: boolean): Submitter | undefined {
  const job = confirm ? seen.lookUp(jobs, metadata.name) : seen.get(jobs, metadata.name);
  if (!job || !isOwnedBy(job, metadata)) return undefined;
  const end = job.status?.conditions?.find(
    ({ type, status }) => status === 'True' && (type === 'Complete' || type === 'Failed'),
  );
  const endedAt = parseTimestamp(end?.lastTransitionTime);
  const own = seen.list(pods, { owner: job.metadata.uid });
  const { active, failed, succeeded } = job.status ?? {};
  const found = { job, pods: own, started: Boolean(end || own.length || active || failed || succeeded) };
  if (end?.type === 'Complete') return { ...found, active: false, endedAt };
  const cause = own.map(tokenRefusal).find(Boolean) ?? whyAnyStuck(own);
  if (!end) return { ...found, active: true, stuck: cause };
  const details = [end.message || end.reason, cause?.message].filter(Boolean).join('; ');
  return { ...found, active: false, endedAt, failure: `the submitter Job failed: ${details}` };
}

export function sidecarOf(head: Pod | undefined): Submitter | undefined {
  if (!head) return undefined;
  const exit = head.status?.containerStatuses?.find(({ name }) => name === SUBMITTER_CONTAINER)?.state
    ?.terminated;
  if (!exit) return { active: true };
  const failure =
    exit.exitCode === NOT_AUTHENTICATED
      ? TOKEN_REFUSED
      : `container ${SUBMITTER_CONTAINER} of pod ${head.metadata.name} exited with code ${exit.exitCode}`;
  return {
    active: false,
    endedAt: parseTimestamp(exit.finishedAt),
    failure: exit.exitCode ? failure : undefined,
  };
}
