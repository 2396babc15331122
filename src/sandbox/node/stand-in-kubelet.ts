import { setTimeout as sleep } from 'node:timers/promises';
import type { IContainerStatus } from 'kubernetes-models/v1';
import { pods } from '../../api/core-kinds.ts';
import { annotationOf, type Container, isTerminating, type Pod } from '../../api/objects.ts';
import type { Client } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { watch } from '../../kube/watch.ts';
import { MINUTE, parseTimestamp, SECOND, timestamp } from '../../lib/time.ts';
import { NODE_NAME, SIMULATED_HOST_ADDRESS, simulatedPodAddress } from '../addresses.ts';

/** `manual` leaves a pod's status to somebody else; `stuck` also leaves its deletion unfinished. */
const SIMULATE = 'muster.dev/simulate';
const CONCURRENT_WRITES = 8;
const READINESS = ['ContainersReady', 'Ready'];
const CONDITIONS = ['PodReadyToStartContainers', 'Initialized', ...READINESS];

/** Milliseconds until a running pod has used up its `activeDeadlineSeconds`. */
function timeLeft(pod: Pod): number {
  const start = parseTimestamp(pod.status?.startTime);
  if (start === undefined || pod.status?.phase !== 'Running' || annotationOf(pod, SIMULATE)) return Infinity;
  return start + (pod.spec.activeDeadlineSeconds ?? Infinity) * SECOND - Date.now();
}

/** A pod is started only while nobody has reported on it, so a status written later stays. */
function choreFor(pod: Pod): 'start' | 'expire' | 'remove' | undefined {
  const mode = annotationOf(pod, SIMULATE);
  if (mode === 'stuck') return undefined;
  if (isTerminating(pod)) return pod.metadata.deletionGracePeriodSeconds ? 'remove' : undefined;
  if (timeLeft(pod) <= 0) return 'expire';
  const { phase, podIP, containerStatuses, initContainerStatuses } = pod.status ?? {};
  const untouched = phase === 'Pending' && !podIP && !containerStatuses && !initContainerStatuses;
  return untouched && mode !== 'manual' ? 'start' : undefined;
}

/** A strategic merge patch that makes a pod running and ready. */
function runningStatus(pod: Pod, podIP: string, now: string) {
  const common = ({ name, image = '' }: Container) => ({
    name,
    image,
    imageID: '',
    ready: true,
    restartCount: 0,
  });
  const running = (container: Container) => ({
    ...common(container),
    started: true,
    state: { running: { startedAt: now } },
  });
  const completed = (container: Container) => ({
    ...common(container),
    started: false,
    state: { terminated: { exitCode: 0, reason: 'Completed', startedAt: now, finishedAt: now } },
  });
  return {
    phase: 'Running',
    startTime: now,
    hostIP: SIMULATED_HOST_ADDRESS,
    podIP,
    podIPs: [{ ip: podIP }],
    conditions: CONDITIONS.map((type) => ({ type, status: 'True', lastTransitionTime: now })),
    containerStatuses: pod.spec.containers.map(running),
    initContainerStatuses: pod.spec.initContainers?.map((container) =>
      container.restartPolicy === 'Always' ? running(container) : completed(container),
    ),
  };
}

/** A strategic merge patch that ends a pod's containers as SIGTERM would. */
function expiredStatus({ status }: Pod, now: string) {
  const stopped = (container: IContainerStatus) => {
    if (!container.state?.running) return container;
    const terminated = { exitCode: 143, reason: 'Error', ...container.state.running, finishedAt: now };
    return { ...container, ready: false, started: false, state: { terminated } };
  };
  return {
    phase: 'Failed',
    reason: 'DeadlineExceeded',
    message: 'The pod was active for longer than its activeDeadlineSeconds',
    conditions: READINESS.map((type) => ({ type, status: 'False', lastTransitionTime: now })),
    containerStatuses: status?.containerStatuses?.map(stopped),
    initContainerStatuses: status?.initContainerStatuses?.map(stopped),
  };
}

/** Stands in for the kubelet, until `signal` aborts, for every node but the real one. */
export function runStandInKubelet(client: Client, signal: AbortSignal): Promise<void> {
  const waiting = new Map<string, Pod>();
  const deadlines = new Map<string, NodeJS.Timeout>();
  let writers = 0;
  let addresses = 0;

  function attend(pod: Pod): Promise<unknown> {
    const [chore, now] = [choreFor(pod), timestamp(Date.now())];
    if (chore === 'remove') return client.delete(pods, pod.metadata, { gracePeriodSeconds: 0 });
    const status =
      chore === 'expire'
        ? expiredStatus(pod, now)
        : runningStatus(pod, simulatedPodAddress(addresses++), now);
    const patch = { metadata: { resourceVersion: pod.metadata.resourceVersion }, status };
    return client.patch(pods, pod.metadata, patch, { type: 'strategic', subresource: 'status' });
  }

  async function write(): Promise<void> {
    writers++;
    for (const [uid, pod] of waiting) {
      if (signal.aborted) break;
      waiting.delete(uid);
      try {
        await attend(pod);
      } catch (error) {
        // The pod has changed or gone, and the watch will say how.
        if (hasStatus(error, 404, 409)) continue;
        await sleep(SECOND, undefined, { ref: false });
        if (!waiting.has(uid)) waiting.set(uid, pod);
      }
    }
    writers--;
  }

  function forget({ metadata: { uid } }: Pod): void {
    waiting.delete(uid);
    clearTimeout(deadlines.get(uid));
    deadlines.delete(uid);
  }

  function changed(pod: Pod): void {
    forget(pod);
    if (choreFor(pod)) {
      waiting.set(pod.metadata.uid, pod);
      if (writers < CONCURRENT_WRITES) void write();
    } else if (timeLeft(pod) < Infinity && !isTerminating(pod)) {
      // A timer of more than 24 days would fire at once.
      deadlines.set(pod.metadata.uid, setTimeout(changed, Math.min(timeLeft(pod), MINUTE), pod).unref());
    }
  }

  return watch(
    client,
    pods,
    { signal, fieldSelector: `spec.nodeName!=,spec.nodeName!=${NODE_NAME}` },
    {
      listed: (all) => all.forEach(changed),
      changed,
      deleted: forget,
    },
  );
}
