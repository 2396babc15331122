// How far a pod has come, now and at earlier times.
import { createdAt, isTerminating, type Pod } from '../../api/objects.ts';
import { memoize } from '../../lib/memoize.ts';
import { earliest, parseTimestamp, SECOND } from '../../lib/time.ts';
import { hasCrashed } from '../pods/diagnosis.ts';
import {
  containerStatuses,
  containerStatusOf,
  isFinished,
  isReady,
  nodeDeadSince,
  readyChangedAt,
} from '../pods/state.ts';

export type Stage = 'unplaced' | 'pulling' | 'starting' | 'ready' | 'failing' | 'leaving' | 'ended';

/** The kubelet reports a pull only once it has failed. Until then it says that it is creating the container. */
const PULLING = /^(ContainerCreating|PodInitializing)$|Image/;

function isPulling(pod: Pod): boolean {
  const sidecars = pod.spec.initContainers?.filter(({ restartPolicy }) => restartPolicy === 'Always') ?? [];
  const next = containerStatuses(pod).find(
    ({ name, state }) => state?.waiting ?? (state?.running && !sidecars.some((each) => each.name === name)),
  );
  return PULLING.test(next?.state?.waiting?.reason ?? '');
}

const isPlaced = ({ spec, status }: Pod) => Boolean(spec.nodeName ?? status?.startTime);

export const stageOf = memoize((pod: Pod): Stage => {
  if (isFinished(pod)) return 'ended';
  if (!isPlaced(pod)) return isTerminating(pod) ? 'ended' : 'unplaced';
  if (isTerminating(pod)) return 'leaving';
  if (isReady(pod)) return 'ready';
  if (hasCrashed(pod) || nodeDeadSince(pod) !== undefined) return 'failing';
  return isPulling(pod) ? 'pulling' : 'starting';
});

/** A pod holds its GPUs from when it is bound to a node until it has ended or is gone. */
export const isHolding = (stage: Stage): boolean => stage !== 'unplaced' && stage !== 'ended';

/** When the pod entered each stage up to its present one, as far as its timestamps tell. Oldest first. */
export function stagesOf(pod: Pod): { at: number; stage: Stage }[] {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;
  const states = containerStatuses(pod).map(({ state }) => state);
  const startOf = (state: (typeof states)[number]) =>
    parseTimestamp((state?.running ?? state?.terminated)?.startedAt);
  const ends = states.map((state) => parseTimestamp(state?.terminated?.finishedAt) ?? 0);
  const placed = parseTimestamp(pod.status?.startTime) ?? createdAt(pod);
  const deleted = parseTimestamp(deletionTimestamp);
  const present = stageOf(pod);
  const times: Record<Stage, number | undefined> = {
    unplaced: createdAt(pod),
    pulling: isPlaced(pod) ? placed : undefined,
    starting: earliest(...states.map(startOf)),
    // A pod that is no longer ready does not say when it became so.
    ready: isReady(pod) ? readyChangedAt(pod) : startOf(containerStatusOf(pod)?.state),
    failing: present === 'failing' ? readyChangedAt(pod) : undefined,
    leaving: deleted && isPlaced(pod) ? deleted - deletionGracePeriodSeconds * SECOND : undefined,
    ended: Math.max(...ends, 0) || readyChangedAt(pod),
  };
  const entered = Math.max(times[present] ?? placed, createdAt(pod));
  const order = Object.keys(times) as Stage[];
  const earlier = order.slice(0, order.indexOf(present)).flatMap((stage) => {
    const at = times[stage];
    return at !== undefined && at < entered ? { at, stage } : [];
  });
  return [...earlier, { at: entered, stage: present }];
}
