// A replica is what a group is scaled and rolled by: one pod, or with `numOfHosts` several that are replaced together.
import { pods } from '../../../../api/core-kinds.ts';
import { MAX_LABEL_LENGTH } from '../../../../api/names.ts';
import { labelOf, type Labels, oldestFirst, type Pod } from '../../../../api/objects.ts';
import { freeIndexes, sortedBy, startupProgress } from '../../../../common/replicas.ts';
import { type Action, patch } from '../../../../plan/actions.ts';
import type { Seen } from '../../../../plan/seen.ts';

const INDEX_LABEL = 'ray.io/worker-group-replica-index';
export const REPLICA_NAME_LABEL = 'ray.io/worker-group-replica-name';
const HOST_LABEL = 'ray.io/replica-host-index';
/** Set by GKE's TPU webhook, and the only record of which pods formed a slice before KubeRay labelled them. */
const TPU_SLICE_LABEL = 'replicaIndex';

export interface Replica {
  /** Only multi-host replicas have one. */
  name?: string;
  /** NaN for a pod that has none. */
  index: number;
  pods: Pod[];
}

const indexOf = (pod: Pod) => Number(labelOf(pod, INDEX_LABEL));

/** `unlabelled` are the pods of a multi-host group from before KubeRay labelled replicas. */
export function replicasOf(
  members: readonly Pod[],
  hosts: number,
): { replicas: Replica[]; unlabelled: Pod[] } {
  if (hosts === 1)
    return { replicas: members.map((pod) => ({ index: indexOf(pod), pods: [pod] })), unlabelled: [] };
  const byName = new Map<string, Replica>();
  const unlabelled: Pod[] = [];
  for (const pod of members) {
    const name = labelOf(pod, REPLICA_NAME_LABEL);
    if (name === undefined) unlabelled.push(pod);
    else if (byName.has(name)) byName.get(name)?.pods.push(pod);
    else byName.set(name, { name, index: indexOf(pod), pods: [pod] });
  }
  return { replicas: [...byName.values()], unlabelled };
}

export const unusedIndexes = (replicas: readonly Replica[]) =>
  freeIndexes(replicas.map(({ index }) => index));

/** Empty multi-host replicas, with names and indexes that none of `taken` has. */
export function* newReplicas(
  group: string,
  taken: readonly Replica[],
  seen: Seen,
): Generator<Replica, never> {
  const names = new Set(taken.map(({ name }) => name));
  const indexes = unusedIndexes(taken);
  for (let attempt = 0; ; attempt++) {
    const suffix = `-${seen.suffix(`${group}/${taken.length}/${attempt}`)}`;
    const name = group.slice(0, MAX_LABEL_LENGTH - suffix.length) + suffix;
    if (names.has(name)) continue;
    names.add(name);
    yield { name, index: indexes.next().value, pods: [] };
  }
}

export function replicaLabels({ name, index }: Omit<Replica, 'pods'>, host = 0): Labels {
  const labels = { [INDEX_LABEL]: String(index) };
  return name === undefined ? labels : { ...labels, [REPLICA_NAME_LABEL]: name, [HOST_LABEL]: String(host) };
}

/** A generator, since an edit of `numOfHosts` can make the count huge. */
export function* missingHosts(replica: Replica, hosts: number): Generator<number, void> {
  const present = new Set(replica.pods.map((pod) => Number(labelOf(pod, HOST_LABEL))));
  for (let host = 0, left = hosts - replica.pods.length; host < hosts && left > 0; host++) {
    if (present.has(host)) continue;
    left--;
    yield host;
  }
}

/** Labels pods as hosts of replicas. Those of `existing` that have room are filled first, so a restart midway is safe. */
export function assignToReplicas(
  unlabelled: readonly Pod[],
  existing: readonly Replica[],
  hosts: number,
  fresh: Iterator<Replica, never>,
): { patches: Action[]; touched: Replica[] } {
  const sliceOf = (pod: Pod | undefined) => (pod && labelOf(pod, TPU_SLICE_LABEL)) ?? '';
  // For each TPU slice, a queue of replicas with their free host indexes.
  const openings = (replica: Replica) => ({ replica, free: missingHosts(replica, hosts) });
  const open = new Map<string, ReturnType<typeof openings>[]>();
  const queueOf = (slice: string) => open.get(slice) ?? open.set(slice, []).get(slice) ?? [];
  for (const replica of existing.filter(({ pods }) => pods.length < hosts))
    queueOf(sliceOf(replica.pods[0])).push(openings(replica));
  const nextPlace = (slice: string) => {
    for (const queue = queueOf(slice); ; queue.shift()) {
      const { replica, free } = (queue[0] ??= openings(fresh.next().value));
      const { done, value } = free.next();
      if (!done) return { replica, host: value };
    }
  };
  const touched = new Set<Replica>();
  const patches = unlabelled.toSorted(oldestFirst).map((pod) => {
    const place = nextPlace(sliceOf(pod));
    touched.add(place.replica);
    return patch(pods, pod, { metadata: { labels: replicaLabels(place.replica, place.host) } });
  });
  return { patches, touched: [...touched] };
}

/**
 * The order of a scale-down: the least started first, and of equals the newest. Before them all come the replicas whose
 * index a better one has too, which happens when a create lands after the operator that sent it has died.
 */
export function inDeletionOrder(replicas: readonly Replica[], hosts: number): Replica[] {
  const bestFirst = sortedBy(replicas, ({ name, index, pods }) => {
    const { creationTimestamp = '', name: podName = '' } = pods[0]?.metadata ?? {};
    const progress =
      pods.length < hosts ? 0 : pods.reduce((least, pod) => Math.min(least, startupProgress(pod)), 3);
    return [-progress, creationTimestamp, index || 0, name ?? podName];
  });
  const ordered = bestFirst.toReversed();
  const best = new Map(ordered.map((replica) => [replica.index, replica]));
  const isDuplicate = (replica: Replica) =>
    !Number.isNaN(replica.index) && best.get(replica.index) !== replica;
  return [...ordered.filter(isDuplicate), ...ordered.filter((replica) => !isDuplicate(replica))];
}
