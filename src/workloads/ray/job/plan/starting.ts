// From a new RayJob to one whose cluster is ready and whose submitter exists.
import { generatedName } from '../../../../api/names.ts';
import { annotationOf, containersOf, isTerminating } from '../../../../api/objects.ts';
import { isDue } from '../../../../common/jobs.ts';
import { isReady } from '../../../../common/pods/state.ts';
import { removalOf } from '../../../../lib/json.ts';
import { earliest, timestamp } from '../../../../lib/time.ts';
import { stuck, waiting } from '../../../../plan/cause.ts';
import { rayClusters } from '../../cluster/api/index.ts';
import { type RayJobStatus, selectedCluster } from '../api.ts';
import { clusterDraft, jobGang, keepCluster } from '../build/cluster.ts';
import { dashboardUrl, keepSubmitter } from '../build/submitter.ts';
import { ATTEMPT, EARLY_HEAD, JOB_ID_ENV, namePrefix, PER_ATTEMPT } from '../names.ts';
import type { JobPlan, Observed, Validated } from '../observe.ts';
import { betweenAttempts } from '../status.ts';
import { heldUntilEdited, phaseBeforeRejection } from '../takeover.ts';
import { causeOfProblems, localPathWarnings } from '../validate.ts';
import { clusterLoss, deadlineOf, fail, isPastDeadline, moveTo, sidecarLoss } from './outcome.ts';
import { removeSubmitter } from './teardown.ts';

function newClusterName({ job, spec, seen }: Observed): string {
  return selectedCluster(spec) ?? generatedName(namePrefix(job), seen.suffix('cluster'));
}

/** A job that was restored from a backup, or applied over its orphans, has no status. It goes on from what is left. */
function recoveredStatus({ job, spec, status, submitter, seen }: Observed): RayJobStatus {
  if (status.startTime) return {};
  const [cluster] = seen.list(rayClusters, { owner: job.metadata.uid });
  const recorded = ATTEMPT.read(job) ?? (cluster && ATTEMPT.read(cluster));
  const rayClusterName = selectedCluster(spec) ?? cluster?.metadata.name ?? recorded?.rayClusterName;
  // A cluster without the annotation has the ID only in its submitter.
  const template = submitter?.job?.spec?.template ?? cluster?.spec.headGroupSpec.template;
  const given = containersOf(template)
    .flatMap(({ env = [] }) => env)
    .findLast(({ name }) => name === JOB_ID_ENV)?.value;
  return {
    rayClusterName,
    jobId: rayClusterName && (recorded?.jobId ?? given?.replaceAll('$$', '$')),
    failed: recorded?.failed,
    startTime: cluster?.metadata.creationTimestamp,
  };
}

/** Names are saved before anything is created, so that a crash never makes a second cluster or Ray job. */
export function planNew(observed: Validated): JobPlan {
  const { job, spec, status, isValid, mode, seen } = observed;
  if (!isValid) return moveTo('ValidationFailed', { ...betweenAttempts(status), reason: 'ValidationFailed' });
  const earlier = recoveredStatus(observed);
  // An adopted submitter whose cluster is gone belongs to a run that is over.
  const outdated = earlier.rayClusterName ? [] : removeSubmitter(observed);
  if (outdated.length > 0)
    return { steps: [outdated], cause: waiting('TearingDown', 'deleting the submitter of an earlier run') };
  const jobId = earlier.jobId || spec.jobId || generatedName(namePrefix(job), seen.suffix('job'));
  return {
    commit: { status: true, annotations: removalOf(PER_ATTEMPT) },
    events: localPathWarnings(spec),
    status: {
      ...betweenAttempts(status),
      jobDeploymentStatus: 'Initializing',
      jobId: mode === 'InteractiveMode' ? undefined : jobId,
      rayClusterName: earlier.rayClusterName || newClusterName(observed),
      startTime: earlier.startTime ?? timestamp(seen.now),
      failed: earlier.failed ?? status.failed,
    },
  };
}

/** A job that had started goes back to where it was, and never runs again. */
export function planValidationFailed(observed: Validated): JobPlan {
  const { status, takeover } = observed;
  if (takeover?.isHeld) return { cause: heldUntilEdited('KubeRay rejected this job for good') };
  const phase = phaseBeforeRejection(status);
  return phase ? moveTo(phase, { ...status, reason: undefined, message: undefined }) : planNew(observed);
}

/** `plan`, unless a deadline has passed. The failure then says what the attempt was waiting for. */
function withinDeadlines(observed: Validated, plan: JobPlan): JobPlan {
  const active = deadlineOf(observed, 'activeDeadlineSeconds');
  const preRunning = deadlineOf(observed, 'preRunningDeadlineSeconds');
  const passed = [active, preRunning].find(({ at }) => isDue(at, observed.seen.now));
  if (!passed) return { ...plan, wakeAt: earliest(plan.wakeAt, active.at, preRunning.at) };
  const message = [passed.message, plan.cause?.message].filter(Boolean).join(': ');
  return fail(observed, { ...passed, message });
}

/** Creates the cluster, waits until it is ready, and then creates the submitter. */
function provision(observed: Validated): JobPlan {
  const { spec, status, isValid, canSubmit, cluster, mode } = observed;
  const name = status.rayClusterName ?? '';
  if (!cluster && selectedCluster(spec) !== undefined) {
    const next = 'Create the cluster, or correct spec.clusterSelector.';
    return { status, cause: stuck('RayClusterNotFound', `there is no RayCluster ${name}`, { next }) };
  }
  const wanted = cluster ?? (isValid && clusterDraft(observed));
  if (!wanted) return { status };

  const gang = jobGang(observed, wanted);
  const plan = { status, steps: [gang.keep], events: gang.events };
  const about = { kind: 'RayCluster', name };
  const starting = waiting('RayClusterStarting', `waiting for RayCluster ${name} to become ready`, { about });
  if (!cluster && gang.problems.length > 0) return { status, cause: causeOfProblems(gang.problems) };
  if (!cluster)
    return { ...plan, steps: [gang.keep, [keepCluster(observed, wanted, gang)]], cause: starting };
  if (cluster.status?.state !== 'ready' || isTerminating(cluster))
    return { ...plan, cause: observed.clusterCause ?? starting };
  if (!canSubmit) return plan;

  const ready = { ...status, dashboardURL: dashboardUrl(observed, cluster) };
  if (mode !== 'K8sJobMode') return moveTo(mode === 'InteractiveMode' ? 'Waiting' : 'Running', ready);
  const steps = [gang.keep, ...keepSubmitter(observed, cluster, gang)];
  return { ...plan, status: ready, steps, cause: waiting('Submitting', "waiting for the submitter's pod") };
}

/** Whether `clusterSelector` was edited, or removed, while the job waited for the cluster that it named. */
function hasNewSelector({ job, spec, status: { rayClusterName: name = '' } }: Observed): boolean {
  const selected = selectedCluster(spec);
  return selected === undefined ? !name.startsWith(namePrefix(job)) : selected !== name;
}

/** A sidecar does not wait for the workers. Once its head is ready, another head would run the job a second time. */
function withinOneHead(observed: Validated, plan: JobPlan): JobPlan {
  const { job, status, head } = observed;
  const [cluster, uid] = annotationOf(job, EARLY_HEAD)?.split('/') ?? [];
  if (cluster === status.rayClusterName && uid !== head?.metadata.uid) return fail(observed, sidecarLoss());
  if (plan.commit || !head || !isReady(head)) return plan;
  const annotations = { [EARLY_HEAD]: `${status.rayClusterName}/${head.metadata.uid}` };
  return { ...plan, commit: { annotations } };
}

export function planInitializing(observed: Validated): JobPlan {
  const { status, wantsSuspension, canSelectCluster, cluster, submitter, mode } = observed;
  // Ray may have run the job by now, and its answer comes before any deadline. A sidecar that has ended also
  // keeps its cluster from ever being ready.
  if (cluster && submitter && (mode === 'K8sJobMode' ? submitter.started : !submitter.active))
    return moveTo('Running', { ...status, dashboardURL: dashboardUrl(observed, cluster) });
  if (wantsSuspension) return moveTo('Suspending', status);
  if (!cluster && canSelectCluster && hasNewSelector(observed)) {
    const rayClusterName = newClusterName(observed);
    return moveTo('Initializing', { ...status, rayClusterName, rayClusterStatus: undefined });
  }
  const plan = withinDeadlines(observed, provision(observed));
  return mode === 'SidecarMode' ? withinOneHead(observed, plan) : plan;
}

export function planWaiting(observed: Validated): JobPlan {
  const { status, wantsSuspension, givenJobId, cluster, takeover } = observed;
  if (cluster && takeover?.isHeld && (wantsSuspension || isPastDeadline(observed))) {
    const cause = heldUntilEdited('KubeRay let this job wait despite its suspend or activeDeadlineSeconds');
    return { status, cause };
  }
  if (wantsSuspension) return moveTo('Suspending', status);
  if (!cluster || isTerminating(cluster)) return fail(observed, clusterLoss(status));
  if (observed.mode !== 'InteractiveMode') {
    const message = 'the job is Waiting, which only InteractiveMode does';
    const cause = stuck('InvalidRayJobStatus', message, { next: 'Set spec.submissionMode back.' });
    return withinDeadlines(observed, { status, cause });
  }
  if (givenJobId) return moveTo('Running', { ...status, jobId: givenJobId });
  const next = `Submit a job to http://${status.dashboardURL}, then set spec.jobId to its submission ID.`;
  const cause = observed.clusterCause ?? waiting('WaitingForJobId', 'waiting for spec.jobId', { next });
  return withinDeadlines(observed, { status, steps: [jobGang(observed, cluster).keep], cause });
}
