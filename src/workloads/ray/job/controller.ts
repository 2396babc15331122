import { gangAccess } from '../../../gang/placement.ts';
import { releaseFinalizer } from '../../../model/actions.ts';
import { stuck } from '../../../model/cause.ts';
import { type Controller, TAKEN_OVER_AT } from '../../../model/controller.ts';
import { configMaps, jobs, pods, secrets, services } from '../../../model/core-kinds.ts';
import { isTerminating } from '../../../model/objects.ts';
import { rayClusters } from '../cluster/resource.ts';
import { CLUSTER_LABEL, ORIGIN_KIND_LABEL } from '../labels.ts';
import { isManagedByUs } from '../managed-by.ts';
import { type Attempt, type JobPlan, type Notes, observe } from './attempt.ts';
import { planFinished } from './cleanup.ts';
import { dashboardOf } from './dashboard.ts';
import { stopJob } from './jobs-api.ts';
import { rayJobGauges } from './metrics.ts';
import { planRunning } from './running.ts';
import { type RayJob, rayJobs } from './schema.ts';
import type { RayJobSettings } from './settings.ts';
import { FINALIZER, planInitializing, planNew, planRejected, planWaiting } from './starting.ts';
import { isTerminal, report, summarize } from './status.ts';
import { isStopping } from './stopping.ts';
import { planSuspended, planTeardown } from './teardown.ts';
import { takenOverAt } from './takeover.ts';
import { causeOfProblems } from './validate.ts';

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

/** Ray gets one request to stop, and the finalizer goes whatever comes of it. Garbage collection does the rest. */
function planDeletion(attempt: Attempt): JobPlan {
  const { job, status } = attempt;
  if (!job.metadata.finalizers?.includes(FINALIZER)) return {};
  const dashboard = dashboardOf(attempt);
  const mayRun = !isTerminal(status.jobStatus) || isStopping(attempt);
  const stop = dashboard && status.jobId && mayRun ? [stopJob(dashboard, status.jobId)] : [];
  return { steps: [stop, [releaseFinalizer(rayJobs, job, FINALIZER)]] };
}

function plan(attempt: Attempt): JobPlan {
  const { job, status, problems } = attempt;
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
  const generation = takenOverAt(job);
  if (generation === undefined) return planned;
  const annotations = { ...planned.commit?.annotations, [TAKEN_OVER_AT]: generation };
  return { ...planned, commit: { ...planned.commit, annotations } };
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
      { kind: services, watch: ofJobs, verbs: ['create', 'patch'] },
      { kind: services, watch: ofClusters },
      { kind: pods, watch: ofJobs },
      { kind: pods, watch: ofClusters },
      { kind: configMaps, watch: 'ours', verbs: ['create', 'patch'] },
      { kind: secrets },
      ...gangAccess(settings.scheduler),
    ],
    manages: isManagedByUs,
    plan: (job, seen, notes) => plan(observe(job, seen, settings, notes)),
    report,
    summarize,
    gauges: settings.metrics ? rayJobGauges : [],
  };
}
