// The launcher's batch Job. It never gets the TTL: Kubernetes could then delete it before its result is on the
// MPIJob.
import { isTrue } from '../../../api/conditions.ts';
import { type Job, jobs } from '../../../api/core-kinds.ts';
import { specHash } from '../../../api/hash.ts';
import {
  annotationOf,
  isOwnedBy,
  isTerminating,
  type Labels,
  type Pod,
  type PodTemplate,
} from '../../../api/objects.ts';
import { isFinished, isReady } from '../../../common/pods/state.ts';
import { type Action, keep, patch, remove } from '../../../plan/actions.ts';
import { type Blueprint, childMetadata } from '../blueprint.ts';
import { launchesLate } from '../gang.ts';
import { allWorkers } from '../members.ts';
import { launcherName, TAKEN } from '../names.ts';
import { secondsUsed, storedLedger } from '../retries.ts';
import type { PlacedRun, Run, Steps } from '../runtime.ts';

const FIXED_PART = 'muster.dev/launcher-template';
const KUBERNETES_BACKOFF_LIMIT = 6;
const LIMITS = ['suspend', 'backoffLimit', 'activeDeadlineSeconds', 'ttlSecondsAfterFinished'].map(
  (field) => `spec.${field}`,
);
/** What Kubernetes lets change in the template of a suspended Job, which is all that Kueue edits. */
const PLACEMENT = [
  'metadata.labels',
  'metadata.annotations',
  'spec.nodeSelector',
  'spec.tolerations',
  'spec.schedulingGates',
].map((path) => `spec.template.${path}`);

/** Of what was built, so a new Muster may change it; but it is only ever compared on a Job without pods. */
function fixedPartOf({
  spec: { nodeSelector, tolerations, schedulingGates, ...fixed },
}: PodTemplate): string {
  return specHash(fixed);
}

/** Kubernetes adds these to a Job's template, and refuses to have them removed. */
function generatedLabels(live: Job | undefined): Labels {
  const labels = Object.entries(live?.spec?.template.metadata?.labels ?? {});
  return Object.fromEntries(
    labels.filter(([key]) => /^(batch\.kubernetes\.io\/)?(controller-uid|job-name)$/.test(key)),
  );
}

export const backoffLimitOf = ({ policy }: Blueprint): number =>
  policy.backoffLimit ?? KUBERNETES_BACKOFF_LIMIT;

export function keepLauncher(run: PlacedRun, suspend: boolean, owns = LIMITS): Action {
  const { job, members, templates } = run;
  const { metadata, spec } = templates.launcher;
  const labels = { ...metadata?.labels, ...generatedLabels(members.launcherJob) };
  // A Job that replaces one that lost a worker has what that one left of the limits.
  const ledger = storedLedger(run);
  const deadline = job.policy.activeDeadlineSeconds;
  const draft = {
    metadata: {
      ...childMetadata(job, launcherName(job)),
      annotations: { [FIXED_PART]: fixedPartOf(templates.launcher) },
    },
    spec: {
      suspend,
      backoffLimit: Math.max(backoffLimitOf(job) - ledger.count, 0),
      activeDeadlineSeconds: deadline && Math.max(deadline - secondsUsed(job, ledger), 1),
      podReplacementPolicy: 'Failed' as const,
      template: { metadata: { ...metadata, labels }, spec },
    },
  };
  return keep(jobs, draft, { owns, events: { ...TAKEN.events, failed: 'MPIJobFailed' } });
}

export const suspendLauncher = (live: Job): Action => patch(jobs, live, { spec: { suspend: true } });

function resume(run: PlacedRun, live: Job): Steps {
  const isLeft = (pod: Pod) => isOwnedBy(pod, live.metadata) && !isFinished(pod);
  if (run.members.all.some(isLeft)) return [];
  if (annotationOf(live, FIXED_PART) !== fixedPartOf(run.templates.launcher)) return [[remove(jobs, live)]];
  // The template of a Job that has a start time cannot change.
  const restart = patch(jobs, live, { status: { startTime: null } }, { subresource: 'status' });
  return [[restart], [keepLauncher(run, false, [...LIMITS, ...PLACEMENT])]];
}

export function launch(run: PlacedRun): Steps {
  const { job, members } = run;
  const live = members.launcherJob;
  if (live && !live.spec?.suspend) return [[keepLauncher(run, false)]];
  if (members.leftOver.length > 0) return [];
  if (launchesLate(job) && !allWorkers(job, members, isReady)) return [];
  return live ? resume(run, live) : [[keepLauncher(run, false)]];
}

/** A job that failed by a worker must not have its launcher try on. */
export function windUp({ members }: Run, isExpired: boolean): Steps {
  const live = members.launcherJob;
  if (!live || isTerminating(live)) return [];
  if (isExpired) return [[remove(jobs, live)]];
  const hasEnded = isTrue(live.status?.conditions, 'Complete') || isTrue(live.status?.conditions, 'Failed');
  return hasEnded ? [] : [[suspendLauncher(live)]];
}
