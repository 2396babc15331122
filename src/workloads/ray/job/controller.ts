import { configMaps, jobs, pods, secrets, services } from '../../../api/core-kinds.ts';
import { isOwnerless, isTerminating } from '../../../api/objects.ts';
import { gangAccess } from '../../../common/gang/placement.ts';
import { TAKEN_OVER_AT } from '../../../common/takeover.ts';
import { releaseFinalizer, remove } from '../../../plan/actions.ts';
import { stuck } from '../../../plan/cause.ts';
import { CHILD_VERBS, type Commit, type Controller } from '../../../plan/controller.ts';
import { mergePlans } from '../../../plan/merge.ts';
import type { Seen } from '../../../plan/seen.ts';
import { rayClusters } from '../cluster/api/index.ts';
import { isManagedByUs } from '../fields.ts';
import { CLUSTER_LABEL, ORIGIN_KIND_LABEL } from '../names.ts';
import { type RayJob, rayJobs, type RayJobStatus, selectedCluster } from './api.ts';
import { stopJob } from './jobs-api.ts';
import { rayJobGauges } from './metrics.ts';
import { attemptAnnotation, FINALIZER, STATE_ANNOTATIONS } from './names.ts';
import { type JobPlan, type Notes, observe, type Observed, orphans, type RayJobSettings } from './observe.ts';
import { planFinished } from './plan/finished.ts';
import { planRunning } from './plan/running.ts';
import { planInitializing, planNew, planValidationFailed, planWaiting } from './plan/starting.ts';
import { planSuspended, planTeardown } from './plan/teardown.ts';
import { isJobFinished, isTerminal, report, summarize } from './status.ts';
import { validate } from './validate.ts';

/** The planner for each `status.jobDeploymentStatus`, and the phases that it leads to. */
const PHASES = new Map([
  ['', planNew], // Initializing, or ValidationFailed
  ['ValidationFailed', planValidationFailed], // Initializing, once the spec is corrected
  ['Initializing', planInitializing], // Running or Waiting, once the cluster is ready
  ['Waiting', planWaiting], // Running, once the user sets spec.jobId
  ['Running', planRunning], // Complete, once the job has ended in Ray
  // The three above also lead to Suspending, and on a failure to Retrying or Failed.
  ['Suspending', planTeardown], // Suspended
  ['Suspended', planSuspended], // A new attempt, once spec.suspend is cleared
  ['Retrying', planTeardown], // A new attempt
  ['Complete', planFinished],
  ['Failed', planFinished],
]);

/** Whether the job is deleted with `--cascade=orphan`, and leaves something from which its successor can go on. */
function leavesOrphans({ job, spec, cluster, seen }: Observed): boolean {
  const child = selectedCluster(spec) === undefined ? cluster : seen.get(jobs, job.metadata.name);
  return child !== undefined && (isOwnerless(child) || job.metadata.finalizers?.includes('orphan') === true);
}

/** Ray gets one request to stop, and the finalizer goes whatever comes of it. Garbage collection does the rest. */
function planDeletion(observed: Observed): JobPlan {
  const { job, status, dashboard, isStopping } = observed;
  if (!job.metadata.finalizers?.includes(FINALIZER)) return {};
  const mayRun = (!isTerminal(status.jobStatus) && !leavesOrphans(observed)) || isStopping;
  const stop = dashboard && status.jobId && mayRun ? [stopJob(dashboard, status.jobId)] : [];
  return { steps: [stop, [releaseFinalizer(rayJobs, job, FINALIZER)]] };
}

/** Every plan asks for these, since `kubectl replace` drops a resource's annotations and finalizers. */
function keepMetadata({ takeover, isStopping }: Observed, status: RayJobStatus): Commit {
  const isUnderWay = status.startTime !== undefined && !isJobFinished(status);
  return {
    annotations: {
      ...(takeover && { [TAKEN_OVER_AT]: takeover.at }),
      ...(isUnderWay && attemptAnnotation(status)),
    },
    addFinalizer: isUnderWay || isStopping ? FINALIZER : undefined,
  };
}

function plan(job: RayJob, seen: Seen, settings: RayJobSettings, notes: Notes | undefined): JobPlan {
  const observed = observe(job, seen, settings, notes);
  if (isTerminating(job)) return planDeletion(observed);

  const { status } = observed;
  const { desired, cause } = validate(observed);
  const planPhase = PHASES.get(status.jobDeploymentStatus ?? '');
  if (!planPhase) {
    const message = `status.jobDeploymentStatus is "${status.jobDeploymentStatus}", which is not a phase`;
    const next = 'Delete the RayJob and create it again.';
    return { cause: stuck('InvalidRayJobStatus', message, { next }) };
  }
  const planned = planPhase({ ...observed, ...desired });
  // The only pods that a RayJob owns are those that it adopted to delete.
  const adopted = seen.list(pods, { owner: job.metadata.uid }).filter((pod) => !isTerminating(pod));
  return mergePlans<RayJob, Notes>(
    adopted.length > 0 ? { steps: [adopted.map((pod) => remove(pods, pod))] } : {},
    planned,
    { cause, commit: keepMetadata(observed, planned.status ?? status) },
  );
}

export function rayJobController(settings: RayJobSettings): Controller<RayJob, Notes> {
  const ofClusters = { label: CLUSTER_LABEL };
  const ofJobs = { label: ORIGIN_KIND_LABEL, value: rayJobs.kind };
  return {
    name: 'rayjob',
    kind: rayJobs,
    uses: [
      { kind: rayJobs, verbs: ['delete'] },
      { kind: rayClusters, watch: 'all', verbs: CHILD_VERBS },
      { kind: jobs, watch: ofJobs, verbs: CHILD_VERBS },
      { kind: services, watch: ofJobs, verbs: CHILD_VERBS },
      { kind: services, watch: ofClusters },
      { kind: pods, watch: ofJobs, verbs: ['patch', 'delete'] },
      { kind: pods, watch: ofClusters },
      { kind: pods, subresource: 'log', verbs: ['get'] },
      { kind: configMaps, watch: 'ours', verbs: CHILD_VERBS },
      { kind: secrets },
      ...gangAccess(settings.scheduler),
    ],
    manages: isManagedByUs,
    stateAnnotations: STATE_ANNOTATIONS,
    orphans,
    plan: (job, seen, notes) => plan(job, seen, settings, notes),
    report,
    summarize,
    gpus: {
      atWork: ({ status }, ready) =>
        status?.jobDeploymentStatus === 'Running' && status.jobStatus === 'RUNNING' ? ready : [],
    },
    gauges: settings.metrics ? rayJobGauges : [],
  };
}
