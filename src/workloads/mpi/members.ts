import { type Job, jobs, pods } from '../../api/core-kinds.ts';
import { compareText, controllerOf, isOwnedBy, isTerminating, labelOf, type Pod } from '../../api/objects.ts';
import { isFinished, isRunning } from '../../common/pods/state.ts';
import type { Seen } from '../../plan/seen.ts';
import type { Blueprint } from './blueprint.ts';
import { LABELS, launcherName, workerIndex } from './names.ts';

/** A job's pods. How a pod ends once it is being deleted says nothing of the job, so only `all` has those. */
export interface Members {
  all: readonly Pod[];
  /** By index, in order, and only those that the spec wants. */
  workers: ReadonlyMap<number, Pod>;
  surplus: readonly Pod[];
  /** A launcher Job has one for each attempt. */
  launchers: readonly Pod[];
  launcherJob?: Job;
  /** The pods of a deleted launcher Job that have yet to end. */
  leftOver: readonly Pod[];
}

/** A Job that another operator made is in no watch until it is labelled, which a finished job's never is. */
function launcherJobOf(job: Blueprint, seen: Seen): Job | undefined {
  if (job.version === 'v1') return undefined;
  const name = launcherName(job);
  const found = job.resource.status?.completionTime ? seen.get(jobs, name) : seen.lookUp(jobs, name);
  return found && isOwnedBy(found, job.owner) ? found : undefined;
}

export function membersOf(job: Blueprint, own: readonly Pod[], seen: Seen): Members {
  const launcherJob = launcherJobOf(job, seen);
  const attempts = launcherJob ? seen.list(pods, { owner: launcherJob.metadata.uid }) : [];
  const launchers = [...attempts, ...own.filter(({ metadata }) => metadata.name === launcherName(job))];
  const indexed = own
    .flatMap((pod): [number, Pod][] => {
      const index = workerIndex(job, pod.metadata.name);
      return index === undefined || isTerminating(pod) ? [] : [[index, pod]];
    })
    .sort(([a], [b]) => a - b);
  const isLeftOver = (pod: Pod) => {
    const { kind, name, uid } = controllerOf(pod) ?? {};
    return (
      kind === jobs.kind &&
      name === launcherName(job) &&
      uid !== launcherJob?.metadata.uid &&
      !isFinished(pod)
    );
  };
  const leftOver = seen.list(pods, { label: LABELS.job, value: job.name }).filter(isLeftOver);
  // Only a restored Job's pod is the job's own with this label.
  const restored = own.filter((pod) => labelOf(pod, LABELS.role) === 'launcher' && !isTerminating(pod));
  return {
    all: [...own, ...attempts],
    workers: new Map(indexed.filter(([index]) => index < job.worker.replicas)),
    surplus: [
      ...indexed.filter(([index]) => index >= job.worker.replicas).map(([, pod]) => pod),
      ...restored,
    ],
    launchers: launchers.filter((pod) => !isTerminating(pod)),
    launcherJob,
    leftOver,
  };
}

export function allWorkers(
  job: Blueprint,
  { workers }: Members,
  are: (pod: Pod) => boolean = () => true,
): boolean {
  return workers.size === job.worker.replicas && [...workers.values()].every(are);
}

export const hasFailed = (pod: Pod): boolean => pod.status?.phase === 'Failed';
export const hasSucceeded = (pod: Pod): boolean => pod.status?.phase === 'Succeeded';
export const isEvicted = (pod: Pod): boolean => hasFailed(pod) && pod.status?.reason === 'Evicted';

/** Their names, sorted as text. */
export function runningWorkers({ workers }: Members): string[] {
  return [...workers.values()]
    .filter(isRunning)
    .map(({ metadata }) => metadata.name)
    .sort(compareText);
}
