// kubeflow.org/v2beta1: the launcher is a batch Job, and starts the ranks over SSH.
import { pods } from '../../../api/core-kinds.ts';
import { isFinished, isRunning } from '../../../common/pods/state.ts';
import { remove } from '../../../plan/actions.ts';
import { podOf } from '../blueprint.ts';
import { allWorkers } from '../members.ts';
import { LABELS, TAKEN, workerName } from '../names.ts';
import type { Runtime } from '../runtime.ts';
import { keepLauncher, launch, suspendLauncher, windUp } from './launcher.ts';
import { outcome } from './outcome.ts';
import { support } from './support.ts';
import { launcherTemplate, workerTemplate } from './templates.ts';

export const sshRuntime: Runtime = {
  announces: { create: { events: { ...TAKEN.events, failed: 'MPIJobFailed' } }, delete: {}, release: {} },
  templates: (job) => ({ launcher: launcherTemplate(job), worker: workerTemplate(job) }),

  worker(job, template, index) {
    const hostname = workerName(job, index);
    const rank = String(index + Number(job.spec.runLauncherAsWorker ?? false));
    return podOf(job, { ...template, spec: { ...template.spec, hostname } }, hostname, {
      [LABELS.index]: rank,
    });
  },

  support,
  launch,

  stop(run) {
    const { launcherJob, launchers, workers, surplus } = run.members;
    const sparesFinished = run.job.policy.cleanPodPolicy === 'Running';
    const leaving = [...workers.values(), ...surplus].filter((pod) => !sparesFinished || !isFinished(pod));
    // The Job's controller deletes the launcher's pod.
    const deletions = launchers.every(isFinished) ? leaving.map((pod) => remove(pods, pod)) : [];
    return [launcherJob ? [suspendLauncher(launcherJob)] : [], deletions];
  },

  standBy: (run) => [...support(run), [keepLauncher(run, true)]],

  isRunning: ({ job, members }) => members.launchers.some(isRunning) && allWorkers(job, members, isRunning),
  outcome,
  windUp,
};
