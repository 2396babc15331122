// What became of the client pods that a batch evicted.
import { pods } from '../../../api/core-kinds.ts';
import type { Kind } from '../../../api/kind.ts';
import {
  isTerminating,
  type KubeObject,
  labelOf,
  oldestFirst,
  type Pod,
  type Resource,
} from '../../../api/objects.ts';
import { earliest, parseTimestamp, SECOND } from '../../../lib/time.ts';
import type { Seen } from '../../../plan/seen.ts';
import type { Allotment } from '../client/allotment.ts';
import { isInjected, isLive, OPTED_IN } from '../client/pods.ts';

type Owner = Allotment['owner'];

/** Creation times are in whole seconds, and from another clock. */
const LEEWAY = 2 * SECOND;

/** Owners that say how many pods they want, so that scaling down is not mistaken for a missing replacement. */
export const SCALED_OWNERS: readonly Kind<Resource<{ replicas?: number }, never>>[] = [
  { group: 'apps', version: 'v1', kind: 'ReplicaSet', plural: 'replicasets' },
  { group: 'apps', version: 'v1', kind: 'StatefulSet', plural: 'statefulsets' },
];

/** How many clients an owner that `had` so many is short of. */
export function vacanciesOf(
  now: { workload: KubeObject; owner: Owner; pods: readonly Pod[] },
  had: number,
  seen: Seen,
): number {
  const { workload, owner } = now;
  const shortOf = (wanted: number) => Math.max(Math.min(wanted, had) - now.pods.length, 0);
  const kind = SCALED_OWNERS.find((each) => each.kind === owner.kind);
  if (!kind || shortOf(had) === 0) return shortOf(had);
  const live = seen.lookUp(kind, owner.name, workload.metadata.namespace);
  return live?.metadata.uid === owner.uid && !isTerminating(live) ? shortOf(live.spec.replicas ?? 1) : 0;
}

/**
 * Replacements that were admitted while the webhook was away, and so are no clients. The rollout caused them, so it
 * evicts them again. Each lives as long as the batch had lasted before it, which doubles the wait if the webhook stays away.
 */
export function missedByWebhook(
  { workload, owner }: { workload: KubeObject; owner: Owner },
  vacancies: number,
  batchBegan: number,
  seen: Seen,
): { due: Pod[]; nextAt?: number } {
  if (vacancies === 0) return { due: [] };
  const createdAt = (pod: Pod) => parseTimestamp(pod.metadata.creationTimestamp) ?? 0;
  const dueAt = (pod: Pod) => createdAt(pod) + Math.max(createdAt(pod) - batchBegan, LEEWAY);
  const missed = seen
    .list(pods, { owner: owner.uid })
    // The owner may come from an annotation, in which a tenant can name another namespace's.
    .filter(({ metadata }) => metadata.namespace === workload.metadata.namespace)
    .filter((pod) => isLive(pod) && !isInjected(pod) && labelOf(pod, OPTED_IN.label) === OPTED_IN.value)
    .filter((pod) => createdAt(pod) >= batchBegan - LEEWAY)
    .sort(oldestFirst)
    .slice(-vacancies);
  return {
    due: missed.filter((pod) => dueAt(pod) <= seen.now),
    nextAt: earliest(...missed.map(dueAt).filter((at) => at > seen.now)),
  };
}
