// kubeflow.org/v2beta1: the launcher is a batch Job, and starts the ranks over SSH.
import { type Job, jobs, pods, secrets, services } from '../../../api/core-kinds.ts';
import { annotationOf, isOwnedBy, isTerminating, oldestFirst } from '../../../api/objects.ts';
import { type JobResult, jobResult } from '../../../common/jobs.ts';
import { howItEnded } from '../../../common/pods/diagnosis.ts';
import { hasFailed, isEvicted, isFinished, isReady, isRunning } from '../../../common/pods/state.ts';
import { type Action, keep, patch, remove } from '../../../plan/actions.ts';
import { childMetadata } from '../build/base.ts';
import * as build from '../build/v2beta1.ts';
import { launcherName, secretName, TAKEN } from '../names.ts';
import type { Validated } from '../observe.ts';
import { launchesLate, type Placed } from './gang.ts';
import type { Runtime } from './lifecycle.ts';
import { failure, type Outcome, success } from './outcome.ts';
import { whyNoRetry } from './retries.ts';
import { keepConfigMap, neverReachable } from './wait-for-workers.ts';

const CREATION = { events: { ...TAKEN.events, failed: 'MPIJobFailed' } };
const LIMITS = ['suspend', 'backoffLimit', 'activeDeadlineSeconds', 'ttlSecondsAfterFinished'].map(
  (field) => `spec.${field}`,
);
/** What Kubernetes lets change in the template of a suspended Job, which is all that Kueue edits. */
const PLACEMENT = [
  'spec.template.metadata.labels',
  'spec.template.metadata.annotations',
  'spec.template.spec.nodeSelector',
  'spec.template.spec.tolerations',
  'spec.template.spec.schedulingGates',
];

const keepLauncher = (observed: Placed, { suspend = false, owns = LIMITS } = {}) =>
  keep(jobs, build.launcherJobDraft(observed, suspend), { owns, ...CREATION });

const suspendLauncher = (live: Job) => patch(jobs, live, { spec: { suspend: true } });

function resumeLauncher(observed: Placed, live: Job): Action[][] {
  if (observed.allPods.some((pod) => isOwnedBy(pod, live.metadata) && !isFinished(pod))) return [];
  if (annotationOf(live, build.TEMPLATE_HASH) !== build.templateHash(observed.templates.launcher))
    return [[remove(jobs, live)]];
  // The template of a Job that has a start time cannot change.
  const clearStartTime = patch(jobs, live, { status: { startTime: null } }, { subresource: 'status' });
  return [[clearStartTime], [keepLauncher(observed, { owns: [...LIMITS, ...PLACEMENT] })]];
}

/** Running pods trust the key, so it is made anew only if a half is missing. */
function keepKeys(observed: Validated): Action {
  const live = observed.seen.lookUp(secrets, secretName(observed));
  const isBroken = live && Object.values(build.SSH_KEYS).some((key) => live.data?.[key] === undefined);
  if (isBroken && isOwnedBy(live, observed.owner)) return remove(secrets, live);
  const draft = { metadata: childMetadata(observed, secretName(observed)), type: 'kubernetes.io/ssh-auth' };
  return keep(secrets, draft, { generate: { make: 'ssh-key', ...build.SSH_KEYS }, ...TAKEN });
}

function prerequisites(observed: Validated): Action[][] {
  const owns = ['spec.selector', 'spec.publishNotReadyAddresses'];
  const service = keep(services, build.headlessService(observed), { owns, ...TAKEN });
  return [[keepConfigMap(observed, build.configFiles(observed))], [service, keepKeys(observed)]];
}

function launcherJobFailure(observed: Validated, { reason, message }: JobResult): Outcome {
  const last = observed.launchers.filter(hasFailed).sort(oldestFirst).at(-1);
  const detail = reason === 'BackoffLimitExceeded' && last?.status?.reason;
  const text = message || `Job ${launcherName(observed)} failed`;
  const fullReason = detail ? `${reason}/${detail}` : reason || undefined;
  return failure(last ? `${text}: ${howItEnded(last)}` : text, fullReason);
}

export const sshRuntime: Runtime = {
  build,
  announce: { create: CREATION, delete: {}, release: {} },
  prerequisites,

  launch(observed) {
    const { launcherJob, leftOver, workers, hasAllWorkers } = observed;
    if (launcherJob && !launcherJob.spec?.suspend) return [[keepLauncher(observed)]];
    if (leftOver.length > 0) return [];
    if (launchesLate(observed) && !(hasAllWorkers && workers.every(isReady))) return [];
    return launcherJob ? resumeLauncher(observed, launcherJob) : [[keepLauncher(observed)]];
  },

  stop({ policy, launcherJob, launchers, workers, surplus }) {
    const leaving = [...workers, ...surplus].filter(
      (pod) => policy.cleanPodPolicy !== 'Running' || !isFinished(pod),
    );
    // The Job's controller deletes the launcher's pod.
    const deletions = launchers.every(isFinished) ? leaving.map((pod) => remove(pods, pod)) : [];
    return [launcherJob ? [suspendLauncher(launcherJob)] : [], deletions];
  },

  whileSuspended: (observed) => [...prerequisites(observed), [keepLauncher(observed, { suspend: true })]],

  isRunning: ({ launchers, workers, hasAllWorkers }) =>
    launchers.some(isRunning) && hasAllWorkers && workers.every(isRunning),

  outcome(observed) {
    const { launcherJob, workers, attempt } = observed;
    const result = jobResult(launcherJob);
    if (result && !result.succeeded) return launcherJobFailure(observed, result);
    // The Job says Complete a moment after its pod has succeeded.
    if (attempt.succeeded)
      return launcherJob && !result ? undefined : success(observed, launcherJob?.status?.completionTime);
    // A TTL, from mpi-operator or from a policy of the cluster's, can remove a Job that ended while no operator ran.
    if (attempt.vanished) {
      const message = `Job ${launcherName(observed)} was deleted before its result was recorded; it is not run again`;
      return failure(message, 'LauncherLost');
    }
    const evicted = workers.find(isEvicted);
    if (evicted) return failure(howItEnded(evicted), 'MPIJobEvicted');
    const why = whyNoRetry(observed, build.backoffLimitOf(observed));
    return neverReachable(observed) ?? (why ? failure(why, 'BackoffLimitExceeded') : undefined);
  },

  cleanup({ launcherJob }, isExpired) {
    if (!launcherJob || isTerminating(launcherJob)) return [];
    if (isExpired) return [[remove(jobs, launcherJob)]];
    // A job that failed because of a worker must not have its launcher keep trying.
    return jobResult(launcherJob) ? [] : [[suspendLauncher(launcherJob)]];
  },
};
