// kubeflow.org/v1: the launcher is a pod, and starts the ranks with kubectl exec.
import { pods } from '../../../api/core-kinds.ts';
import type { Pod } from '../../../api/objects.ts';
import { isRunning } from '../../../common/pods/state.ts';
import { keep, remove } from '../../../plan/actions.ts';
import { podOf } from '../blueprint.ts';
import { allWorkers } from '../members.ts';
import { LABELS, launcherName, TAKEN, workerName } from '../names.ts';
import type { Runtime } from '../runtime.ts';
import { outcome } from './outcome.ts';
import { narrowRole, support } from './support.ts';
import { hold } from './takeover.ts';
import { launcherTemplate, workerTemplate } from './templates.ts';

const announces: Runtime['announces'] = {
  create: { events: { ...TAKEN.events, done: 'SuccessfulCreatePod', failed: 'MPIJobFailed' } },
  delete: { events: { done: 'SuccessfulDeletePod', failed: 'FailedDeletePod' } },
  release: { events: { done: 'SuccessfulDeletePodGroup', failed: 'FailedDeletePodGroup' } },
};

const deletion = (pod: Pod) => remove(pods, pod, announces.delete);

export const kubectlRuntime: Runtime = {
  announces,
  templates: (job) => ({ launcher: launcherTemplate(job), worker: workerTemplate(job) }),
  worker: (job, template, index) =>
    podOf(job, template, workerName(job, index), { [LABELS.index]: String(index) }),
  support,

  launch({ job, members, templates }) {
    // Only a pass that began with every worker has put them all in the Role.
    if (members.launchers.length > 0 || !allWorkers(job, members)) return [];
    return [[keep(pods, podOf(job, templates.launcher, launcherName(job)), announces.create)]];
  },

  stop(run) {
    const { launchers, workers, surplus } = run.members;
    return [launchers.map(deletion), [...workers.values(), ...surplus].map(deletion), narrowRole(run)];
  },

  isRunning: ({ members }) => members.launchers.some(isRunning),
  outcome,
  hold,
  windUp: (run) => [narrowRole(run)],
};
