// Which workers go, which are made, and whom they serve.
import { pods } from '../../../api/core-kinds.ts';
import { controllerOf, type Draft, oldestFirst, ownerReferenceTo, type Pod } from '../../../api/objects.ts';
import { replaceFinishedAt } from '../../../common/crash-backoff.ts';
import { isAvailable, isRunning } from '../../../common/pods/state.ts';
import { nextToReplace } from '../../../common/replicas.ts';
import { type Action, keep, remove } from '../../../plan/actions.ts';
import type { Workload } from '../api/workload.ts';
import { tf } from '../labels.ts';
import { assignWorkers } from './assignment.ts';
import type { Crew } from './crew.ts';

export interface Orders {
  isOutdated(pod: Pod): boolean;
  /** The share of its workers that may be away while they are replaced. */
  percentage: number;
  build(): Draft<Pod>;
  now: number;
}

/** As a ReplicaSet ranks them: unscheduled, then pending, then unready, then the newest. */
function worth(pod: Pod): number {
  return Number(Boolean(pod.spec.nodeName)) + Number(isRunning(pod)) + Number(isAvailable(pod));
}

function leaving({ metadata }: Workload, { workers, dedicated, wanted }: Crew, orders: Orders): Pod[] {
  const isOfOtherMode = (pod: Pod) => (controllerOf(pod)?.uid === metadata.uid) === dedicated;
  const isSpent = (pod: Pod) => (replaceFinishedAt(pod) ?? Infinity) <= orders.now;
  const ranked = workers
    .filter((pod) => !isOfOtherMode(pod) && !isSpent(pod))
    .sort((a, b) => worth(b) - worth(a) || oldestFirst(a, b));
  const staying = ranked.slice(0, wanted).sort(oldestFirst);
  const replaced = nextToReplace(
    staying.map((pod) => ({ pod, outdated: orders.isOutdated(pod), available: isAvailable(pod) })),
    { wanted, maxUnavailable: Math.max(Math.ceil((wanted * orders.percentage) / 100), 1) },
  );
  const kept = new Set(staying);
  return [...workers.filter((pod) => !kept.has(pod)), ...replaced.map(({ pod }) => pod)];
}

function* arriving({ metadata }: Workload, crew: Crew, build: Orders['build']): Iterable<Action> {
  let template: Draft<Pod> | undefined;
  const worker = (identity: Draft['metadata'], annotations?: Record<string, string>) => {
    template ??= build();
    const all = { ...template.metadata.annotations, ...annotations };
    return keep(pods, { ...template, metadata: { ...template.metadata, ...identity, annotations: all } });
  };
  if (!crew.dedicated) {
    for (let count = crew.workers.length; count < crew.wanted; count++)
      yield worker({ generateName: `${metadata.name}-tf-worker-` });
    return;
  }
  const served = new Set(crew.workers.map((pod) => controllerOf(pod)?.uid));
  for (const connection of crew.connections.filter((each) => !served.has(each.metadata.uid))) {
    const identity = { name: connection.metadata.name, ownerReferences: [ownerReferenceTo(connection)] };
    yield worker(identity, { [tf('dedicated-worker')]: 'true' });
  }
}

export function* staffing(workload: Workload, crew: Crew, orders: Orders): Iterable<Action> {
  yield* assignWorkers(crew);
  for (const pod of leaving(workload, crew, orders)) yield remove(pods, pod, { owner: controllerOf(pod) });
  yield* arriving(workload, crew, () => orders.build());
}
