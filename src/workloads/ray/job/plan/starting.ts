// From a new RayJob to one whose cluster is ready and whose submitter exists.
import { generatedName } from '../../../../api/names.ts';
import { annotationOf, isTerminating } from '../../../../api/objects.ts';
import { isReady } from '../../../../common/pods/state.ts';
import { earliest, timestamp } from '../../../../lib/time.ts';
import { type Cause, stuck, waiting } from '../../../../plan/cause.ts';
import { namePrefix, selectedCluster } from '../blueprint.ts';
import {
  clusterLoss,
  clusterToCreate,
  keepCluster,
  SIDECAR_LOSS,
  whyClusterIsStuck,
} from '../build/cluster.ts';
import { keepSubmitter, removeSubmitter } from '../build/submitter.ts';
import { dashboardUrl } from '../dashboard.ts';
import { jobGang } from '../gang.ts';
import { EARLY_HEAD, OF_ONE_ATTEMPT } from '../names.ts';
import { canSubmit, isValid, type JobPlan, type Observed } from '../observe.ts';
import { localPathWarnings } from '../request.ts';
import { resumed } from '../resuming.ts';
import { betweenAttempts } from '../status.ts';
import { isAsKubeRayLeftIt } from '../takeover.ts';
import { causeOfProblems } from '../validate.ts';
import { activeDeadline, fail, moveTo, preRunningDeadline, wantsSuspension } from './outcome.ts';

function newClusterName(attempt: Observed): string {
  return (
    selectedCluster(attempt.spec) ?? generatedName(namePrefix(attempt.job), attempt.seen.suffix('cluster'))
  );
}

/** Names are saved before anything is created, so that a crash never makes a second cluster or Ray job. */
export function planNew(attempt: Observed): JobPlan {
  const { spec, status, problems, mode, seen } = attempt;
  if (problems.length > 0)
    return moveTo('ValidationFailed', { ...betweenAttempts(status), reason: 'ValidationFailed' });
  const earlier = resumed(attempt);
  // An adopted submitter whose cluster is gone belongs to a run that is over.
  const outdated = earlier.rayClusterName ? [] : removeSubmitter(attempt);
  if (outdated.length > 0)
    return { steps: [outdated], cause: waiting('TearingDown', 'deleting the submitter of an earlier run') };
  const jobId = earlier.jobId || spec.jobId || generatedName(namePrefix(attempt.job), seen.suffix('job'));
  return {
    commit: { status: true, annotations: Object.fromEntries(OF_ONE_ATTEMPT.map((key) => [key, null])) },
    events: localPathWarnings(spec),
    status: {
      ...betweenAttempts(status),
      jobDeploymentStatus: 'Initializing',
      jobId: mode === 'InteractiveMode' ? undefined : jobId,
      rayClusterName: earlier.rayClusterName || newClusterName(attempt),
      startTime: earlier.startTime ?? timestamp(seen.now),
      failed: earlier.failed ?? status.failed,
    },
  };
}

function heldUntilEdited(why: string): Cause {
  return stuck('HeldSinceTakeover', `${why}; edit the spec to have Muster go on`, {
    next: 'Edit any field of the spec.',
  });
}

/** KubeRay also rejects jobs that have started or ended. Those go back to where they were, and never run again. */
export function planRejected(attempt: Observed): JobPlan {
  if (isAsKubeRayLeftIt(attempt.job)) return { cause: heldUntilEdited('KubeRay rejected this job for good') };
  const status = { ...attempt.status, reason: undefined, message: undefined };
  if (status.endTime)
    return moveTo(
      status.jobStatus === 'SUCCEEDED' || status.jobStatus === 'STOPPED' ? 'Complete' : 'Failed',
      status,
    );
  if (!status.rayClusterName) return planNew(attempt);
  if (!status.dashboardURL) return moveTo('Initializing', status);
  return moveTo(status.jobId ? 'Running' : 'Waiting', status);
}

/** `plan`, unless a deadline has passed. The failure then says what the attempt was waiting for. */
function withinDeadlines(attempt: Observed, plan: JobPlan): JobPlan {
  const deadlines = [activeDeadline(attempt), preRunningDeadline(attempt)].filter(
    (limit) => limit !== undefined,
  );
  const passed = deadlines.find(({ at }) => at <= attempt.seen.now);
  if (!passed) return { ...plan, wakeAt: earliest(plan.wakeAt, ...deadlines.map(({ at }) => at)) };
  const message = [passed.message, plan.cause?.message].filter(Boolean).join(': ');
  return fail(attempt, attempt.status, { ...passed, message });
}

function provision(attempt: Observed): JobPlan {
  const { spec, status, cluster, problems, mode } = attempt;
  const name = status.rayClusterName ?? '';
  const about = { kind: 'RayCluster', name };
  const starting = waiting('RayClusterStarting', `waiting for RayCluster ${name} to become ready`, { about });

  if (!cluster && selectedCluster(spec) !== undefined) {
    const next = 'Create the cluster, or correct spec.clusterSelector.';
    return { status, cause: stuck('RayClusterNotFound', `there is no RayCluster ${name}`, { next }) };
  }
  if (!cluster) {
    const wanted = problems.length === 0 && clusterToCreate(attempt);
    if (!wanted) return { status };
    const gang = jobGang(attempt, wanted);
    if (gang.problems.length > 0) return { status, cause: causeOfProblems(gang.problems) };
    const steps = [gang.keep, [keepCluster(attempt, wanted, gang.delegation)]];
    return { status, steps, events: gang.events, cause: starting };
  }

  const gang = jobGang(attempt, cluster);
  const plan = { status, steps: [gang.keep], events: gang.events };
  if (cluster.status?.state !== 'ready' || isTerminating(cluster))
    return { ...plan, cause: whyClusterIsStuck(cluster) ?? starting };
  if (!canSubmit(attempt)) return plan;

  const ready = { ...status, dashboardURL: dashboardUrl(attempt, cluster) };
  if (mode !== 'K8sJobMode') return moveTo(mode === 'InteractiveMode' ? 'Waiting' : 'Running', ready);
  return {
    ...plan,
    status: ready,
    steps: [gang.keep, ...keepSubmitter(attempt, cluster, gang)],
    cause: waiting('Submitting', "waiting for the submitter's pod"),
  };
}

/** Whether `clusterSelector` was edited, or removed, while the job waited for the cluster that it named. */
function isRetargeted(attempt: Observed): boolean {
  const [selected, name = ''] = [selectedCluster(attempt.spec), attempt.status.rayClusterName];
  return selected === undefined ? !name.startsWith(namePrefix(attempt.job)) : selected !== name;
}

/** A sidecar does not wait for the workers. Once its head is ready, another head would run the job a second time. */
function mindingEarlyStart(attempt: Observed, plan: JobPlan): JobPlan {
  const { job, status, head } = attempt;
  const [cluster, uid] = annotationOf(job, EARLY_HEAD)?.split('/') ?? [];
  if (cluster === status.rayClusterName && uid !== head?.metadata.uid)
    return fail(attempt, status, SIDECAR_LOSS);
  if (plan.commit || !head || !isReady(head)) return plan;
  return {
    ...plan,
    commit: { annotations: { [EARLY_HEAD]: `${status.rayClusterName}/${head.metadata.uid}` } },
  };
}

export function planInitializing(attempt: Observed): JobPlan {
  const { status, cluster, submitter, mode } = attempt;
  // Ray may have run the job by now, and its answer comes before any deadline. A sidecar that has ended also
  // keeps its cluster from ever being ready.
  if (cluster && submitter && (mode === 'K8sJobMode' ? submitter.started : !submitter.active))
    return moveTo('Running', { ...status, dashboardURL: dashboardUrl(attempt, cluster) });
  if (wantsSuspension(attempt)) return moveTo('Suspending', status);

  if (!cluster && isValid(attempt, 'clusterSelector') && isRetargeted(attempt))
    return moveTo('Initializing', {
      ...status,
      rayClusterName: newClusterName(attempt),
      rayClusterStatus: undefined,
    });
  const plan = withinDeadlines(attempt, provision(attempt));
  return mode === 'SidecarMode' ? mindingEarlyStart(attempt, plan) : plan;
}

export function planWaiting(attempt: Observed): JobPlan {
  const { job, spec, status, cluster, seen } = attempt;
  const isDueToEnd = wantsSuspension(attempt) || (activeDeadline(attempt)?.at ?? Infinity) <= seen.now;
  if (cluster && isDueToEnd && isAsKubeRayLeftIt(job))
    return {
      status,
      cause: heldUntilEdited('KubeRay let this job wait despite its suspend or activeDeadlineSeconds'),
    };
  if (wantsSuspension(attempt)) return moveTo('Suspending', status);
  if (!cluster || isTerminating(cluster)) return fail(attempt, status, clusterLoss(status));
  if (attempt.mode !== 'InteractiveMode') {
    const message = 'the job is Waiting, which only InteractiveMode does';
    const cause = stuck('InvalidRayJobStatus', message, { next: 'Set spec.submissionMode back.' });
    return withinDeadlines(attempt, { status, cause });
  }
  if (spec.jobId && isValid(attempt, 'jobId')) return moveTo('Running', { ...status, jobId: spec.jobId });
  const next = `Submit a job to http://${status.dashboardURL}, then set spec.jobId to its submission ID.`;
  const cause = whyClusterIsStuck(cluster) ?? waiting('WaitingForJobId', 'waiting for spec.jobId', { next });
  return withinDeadlines(attempt, { status, steps: [jobGang(attempt, cluster).keep], cause });
}
