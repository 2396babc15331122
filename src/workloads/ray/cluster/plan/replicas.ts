// A replica is what a group is scaled and rolled by: one pod, or with `numOfHosts` several that live and die together.
import { pods } from '../../../../api/core-kinds.ts';
import { MAX_LABEL_LENGTH } from '../../../../api/names.ts';
import { compareText, labelOf, type Labels, oldestFirst, type Pod } from '../../../../api/objects.ts';
import { isReady, isRunning } from '../../../../common/pods/state.ts';
import { type Action, patch } from '../../../../plan/actions.ts';
import type { Seen } from '../../../../plan/seen.ts';

const INDEX_LABEL = 'ray.io/worker-group-replica-index';
const NAME_LABEL = 'ray.io/worker-group-replica-name';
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

export function singleHostReplicas(members: readonly Pod[]): Replica[] {
  return members.map((pod) => ({ index: Number(labelOf(pod, INDEX_LABEL)), pods: [pod] }));
}

/** `loose` are the pods from before replicas were labelled. */
export function multiHostReplicas(members: readonly Pod[]): { replicas: Replica[]; loose: Pod[] } {
  const byName = new Map<string, Replica>();
  const loose: Pod[] = [];
  for (const pod of members) {
    const name = labelOf(pod, NAME_LABEL);
    if (name === undefined) loose.push(pod);
    else if (byName.has(name)) byName.get(name)?.pods.push(pod);
    else byName.set(name, { name, index: Number(labelOf(pod, INDEX_LABEL)), pods: [pod] });
  }
  return { replicas: [...byName.values()], loose };
}

export function* freeIndexes(replicas: readonly Replica[]): Generator<number, never> {
  const used = new Set(replicas.map(({ index }) => index));
  for (let index = 0; ; index++) if (!used.has(index)) yield index;
}

/** Empty multi-host replicas, with names and indexes that none of `taken` has. */
export function* newReplicas(
  group: string,
  taken: readonly Replica[],
  seen: Seen,
): Generator<Replica, never> {
  const names = new Set(taken.map(({ name }) => name));
  const indexes = freeIndexes(taken);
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
  return name === undefined ? labels : { ...labels, [NAME_LABEL]: name, [HOST_LABEL]: String(host) };
}

/** Lazily, since an edit can give each of many replicas very many hosts. */
export function* missingHosts(replica: Replica, hosts: number): Generator<number, void> {
  const present = new Set(replica.pods.map((pod) => Number(labelOf(pod, HOST_LABEL))));
  for (let host = 0, left = hosts - replica.pods.length; host < hosts && left > 0; host++) {
    if (present.has(host)) continue;
    left--;
    yield host;
  }
}

/** Labels loose pods into replicas: first into those of `existing` that have room, so that it can stop anywhere. */
export function adoptions(
  loose: readonly Pod[],
  existing: readonly Replica[],
  hosts: number,
  fresh: Iterator<Replica, never>,
): { patches: Action[]; touched: Replica[] } {
  const sliceOf = (pod: Pod | undefined) => (pod && labelOf(pod, TPU_SLICE_LABEL)) ?? '';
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
  const patches = loose.toSorted(oldestFirst).map((pod) => {
    const place = nextPlace(sliceOf(pod));
    touched.add(place.replica);
    return patch(pods, pod, { metadata: { labels: replicaLabels(place.replica, place.host) } });
  });
  return { patches, touched: [...touched] };
}

function progress(pod: Pod): number {
  if (isRunning(pod)) return isReady(pod) ? 3 : 2;
  return pod.spec.nodeName && pod.status?.phase === 'Pending' ? 1 : 0;
}

/**
 * The unready, from the least advanced on, and then the newest. Before them all comes the lesser of two with one index,
 * which a dead operator's last create leaves behind.
 */
export function leastValuableFirst(replicas: readonly Replica[], hosts: number): Replica[] {
  const ranked = replicas.map((replica) => ({
    replica,
    progress:
      replica.pods.length < hosts
        ? 0
        : replica.pods.reduce((least, pod) => Math.min(least, progress(pod)), 3),
    created: replica.pods[0]?.metadata.creationTimestamp ?? '',
    name: replica.name ?? replica.pods[0]?.metadata.name ?? '',
  }));
  ranked.sort(
    (a, b) =>
      a.progress - b.progress ||
      compareText(b.created, a.created) ||
      (b.replica.index || 0) - (a.replica.index || 0) ||
      compareText(b.name, a.name),
  );
  const ordered = ranked.map(({ replica }) => replica);
  const best = new Map(ordered.map((replica) => [replica.index, replica]));
  const isTwin = (replica: Replica) => !Number.isNaN(replica.index) && best.get(replica.index) !== replica;
  return [...ordered.filter(isTwin), ...ordered.filter((replica) => !isTwin(replica))];
}
