import { configMaps, jobs, pods, secrets, services } from '../../../api/core-kinds.ts';
import { isOwnerless, isTerminating } from '../../../api/objects.ts';
import { gangAccess } from '../../../common/gang/placement.ts';
import { TAKEN_OVER_AT } from '../../../common/takeover.ts';
import { releaseFinalizer, remove } from '../../../plan/actions.ts';
import { stuck } from '../../../plan/cause.ts';
import type { Controller } from '../../../plan/controller.ts';
import { rayClusters } from '../cluster/resource.ts';
import { CLUSTER_LABEL, ORIGIN_KIND_LABEL } from '../labels.ts';
import { isManagedByUs } from '../managed-by.ts';
import { type RayJob, rayJobs } from './api.ts';
import { selectedCluster } from './blueprint.ts';
import { dashboardOf } from './dashboard.ts';
import { stopJob } from './jobs-api.ts';
import { rayJobGauges } from './metrics.ts';
import { ATTEMPT, STATE_ANNOTATIONS } from './names.ts';
import { type JobPlan, type Notes, observe, type Observed, type RayJobSettings } from './observe.ts';
import { planFinished } from './plan/cleanup.ts';
import { planRunning } from './plan/running.ts';
import { planInitializing, planNew, planRejected, planWaiting } from './plan/starting.ts';
import { isStopping } from './plan/stopping.ts';
import { planSuspended, planTeardown } from './plan/teardown.ts';
import { attemptRecord, orphans } from './resuming.ts';
import { isFinished, isTerminal, report, summarize } from './status.ts';
import { takenOverAt } from './takeover.ts';
import { causeOfProblems } from './validate.ts';

const FINALIZER = 'ray.io/rayjob-finalizer';

const PHASES = new Map([
  ['', planNew],
  ['ValidationFailed', planRejected],
  ['Initializing', planInitializing],
  ['Waiting', planWaiting],
  ['Running', planRunning],
  ['Suspending', planTeardown],
  ['Retrying', planTeardown],
  ['Suspended', planSuspended],
  ['Complete', planFinished],
  ['Failed', planFinished],
]);

/** Whether the job is deleted with `--cascade=orphan`, and leaves something from which its successor can go on. */
function leavesOrphans({ job, spec, cluster, seen }: Observed): boolean {
  const child = selectedCluster(spec) === undefined ? cluster : seen.get(jobs, job.metadata.name);
  return child !== undefined && (isOwnerless(child) || job.metadata.finalizers?.includes('orphan') === true);
}

/** Ray gets one request to stop, and the finalizer goes whatever comes of it. Garbage collection does the rest. */
function planDeletion(attempt: Observed): JobPlan {
  const { job, status } = attempt;
  if (!job.metadata.finalizers?.includes(FINALIZER)) return {};
  const dashboard = dashboardOf(attempt);
  const mayRun = (!isTerminal(status.jobStatus) && !leavesOrphans(attempt)) || isStopping(attempt);
  const stop = dashboard && status.jobId && mayRun ? [stopJob(dashboard, status.jobId)] : [];
  return { steps: [stop, [releaseFinalizer(rayJobs, job, FINALIZER)]] };
}

/** Every plan asks for these, since `kubectl replace` drops a resource's annotations and finalizers. */
function withBookkeeping(attempt: Observed, planned: JobPlan): JobPlan {
  const status = planned.status ?? attempt.status;
  const generation = takenOverAt(attempt.job);
  const isUnderWay = status.startTime !== undefined && !isFinished(status);
  const annotations = {
    ...planned.commit?.annotations,
    ...(generation && { [TAKEN_OVER_AT]: generation }),
    ...(isUnderWay && { [ATTEMPT]: attemptRecord(status) }),
  };
  const addFinalizer = isUnderWay || isStopping(attempt) ? FINALIZER : undefined;
  return { ...planned, commit: { ...planned.commit, annotations, addFinalizer } };
}

function plan(attempt: Observed): JobPlan {
  const { job, status, problems, seen } = attempt;
  if (isTerminating(job)) return planDeletion(attempt);
  const planPhase = PHASES.get(status.jobDeploymentStatus ?? '');
  if (!planPhase) {
    const message = `status.jobDeploymentStatus is "${status.jobDeploymentStatus}", which is not a phase`;
    return {
      cause: stuck('InvalidRayJobStatus', message, { next: 'Delete the RayJob and create it again.' }),
    };
  }
  const planned = planPhase(attempt);
  if (problems.length > 0) planned.cause = causeOfProblems(problems);
  // The only pods that a RayJob owns are those that it adopted to delete.
  const strays = seen.list(pods, { owner: job.metadata.uid }).filter((pod) => !isTerminating(pod));
  if (strays.length > 0) planned.steps = [strays.map((pod) => remove(pods, pod)), ...(planned.steps ?? [])];
  return withBookkeeping(attempt, planned);
}

export function rayJobController(settings: RayJobSettings): Controller<RayJob, Notes> {
  const ofClusters = { label: CLUSTER_LABEL };
  const ofJobs = { label: ORIGIN_KIND_LABEL, value: rayJobs.kind };
  return {
    name: 'rayjob',
    kind: rayJobs,
    uses: [
      { kind: rayJobs, verbs: ['delete'] },
      { kind: rayClusters, watch: 'all', verbs: ['create', 'patch', 'delete'] },
      { kind: jobs, watch: ofJobs, verbs: ['create', 'patch', 'delete'] },
      { kind: services, watch: ofJobs, verbs: ['create', 'patch', 'delete'] },
      { kind: services, watch: ofClusters },
      { kind: pods, watch: ofJobs, verbs: ['patch', 'delete'] },
      { kind: pods, watch: ofClusters },
      { kind: configMaps, watch: 'ours', verbs: ['create', 'patch', 'delete'] },
      { kind: secrets },
      ...gangAccess(settings.scheduler),
    ],
    manages: isManagedByUs,
    stateAnnotations: STATE_ANNOTATIONS,
    orphans,
    plan: (job, seen, notes) => plan(observe(job, seen, settings, notes)),
    report,
    summarize,
    gauges: settings.metrics ? rayJobGauges : [],
  };
}
