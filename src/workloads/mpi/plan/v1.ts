// kubeflow.org/v1: the launcher is a pod, and starts the ranks with kubectl exec.
import { pods, roleBindings, roles, serviceAccounts } from '../../../api/core-kinds.ts';
import { ifOwnedBy, type Pod } from '../../../api/objects.ts';
import { howItEnded } from '../../../common/pods/diagnosis.ts';
import { hasFailed, isEvicted, isRunning, restartCount } from '../../../common/pods/state.ts';
import { type Action, keep, remove } from '../../../plan/actions.ts';
import { childMetadata, podOf } from '../build/base.ts';
import * as build from '../build/v1.ts';
import { launcherName, TAKEN } from '../names.ts';
import type { Validated } from '../observe.ts';
import type { Runtime } from './lifecycle.ts';
import { failure, type Outcome, pastDeadline, success } from './outcome.ts';
import { isRetried, restartPolicyOf, storedRetries, whyNoRetry } from './retries.ts';
import { keepConfigMap, neverReachable } from './wait-for-workers.ts';

const announce: Runtime['announce'] = {
  create: { events: { ...TAKEN.events, done: 'SuccessfulCreatePod', failed: 'MPIJobFailed' } },
  delete: { events: { done: 'SuccessfulDeletePod', failed: 'FailedDeletePod' } },
  release: { events: { done: 'SuccessfulDeletePodGroup', failed: 'FailedDeletePodGroup' } },
};

const keepRole = (observed: Validated) =>
  keep(roles, build.launcherRole(observed), { owns: ['rules'], ...TAKEN });

/** Takes the names of deleted workers out of the Role, if there is one. */
function narrowRole(observed: Validated): Action[] {
  return ifOwnedBy(observed.seen.get(roles, launcherName(observed)), observed.owner)
    ? [keepRole(observed)]
    : [];
}

function overBackoffLimit(observed: Validated): Outcome | undefined {
  const limit = observed.policy.backoffLimit;
  if (limit === undefined) return undefined;
  const why = whyNoRetry(observed, limit);
  if (why) return failure(why);
  const restarts = [...observed.launchers, ...observed.workers]
    .filter((pod) => isRunning(pod) && restartPolicyOf(observed, pod) !== 'Never')
    .reduce((sum, pod) => sum + restartCount(pod), 0);
  // Without ExitCode, the stored count is of launchers that lost a worker, which would have been restarts.
  const byExitCode = Object.values(observed.roles).some(({ restartPolicy }) => restartPolicy === 'ExitCode');
  const total = restarts + (byExitCode ? 0 : storedRetries(observed).count);
  if (restarts === 0 || total < limit) return undefined;
  return failure(`containers restarted ${total} times, and backoffLimit is ${limit}`);
}

export const kubectlRuntime: Runtime = {
  build,
  announce,

  prerequisites(observed) {
    const account = { metadata: childMetadata(observed, build.serviceAccountOf(observed)) };
    const configMap = keepConfigMap(observed, build.configFiles(observed));
    // A running launcher keeps its rights when the template gets another account.
    const owns = observed.launchers.length > 0 ? [] : ['subjects'];
    // The binding waits for the Role, which could turn out to be somebody else's.
    return [
      [configMap],
      [keep(serviceAccounts, account, { shared: true }), keepRole(observed)],
      [keep(roleBindings, build.launcherRoleBinding(observed), { owns, ...TAKEN })],
    ];
  },

  launch(observed) {
    // Only a pass that began with every worker has put them all in the Role.
    if (observed.launchers.length > 0 || !observed.hasAllWorkers) return [];
    const launcher = podOf(observed, observed.templates.launcher, launcherName(observed));
    return [[keep(pods, launcher, announce.create)]];
  },

  stop(observed) {
    const { launchers, workers, surplus } = observed;
    const deletion = (pod: Pod) => remove(pods, pod, announce.delete);
    return [launchers.map(deletion), [...workers, ...surplus].map(deletion), narrowRole(observed)];
  },

  isRunning: ({ launchers }) => launchers.some(isRunning),

  outcome(observed) {
    const { workers, launchers, attempt } = observed;
    if (attempt.succeeded) return success(observed);
    // Workers first: one that dies takes the launcher with it.
    const fatal = [...workers, ...launchers].find((pod) => hasFailed(pod) && !isRetried(observed, pod));
    if (fatal) return failure(howItEnded(fatal), isEvicted(fatal) ? 'MPIJobEvicted' : undefined);
    if (attempt.lost && observed.roles.launcher.restartPolicy === 'Never') return failure(attempt.lost);
    return overBackoffLimit(observed) ?? pastDeadline(observed) ?? neverReachable(observed);
  },

  cleanup: (observed) => [narrowRole(observed)],
};
