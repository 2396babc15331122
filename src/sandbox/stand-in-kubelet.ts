import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { watch } from '../kube/watch.ts';
import { pods } from '../model/core-kinds.ts';
import { annotationOf, isTerminating, type Container, type Pod } from '../model/objects.ts';
import { SECOND, timestamp } from '../model/time.ts';
import { NODE_NAME, SIMULATED_HOST_ADDRESS, simulatedPodAddress } from './addresses.ts';

/** `manual` leaves a pod's status to somebody else; `stuck` also leaves its deletion unfinished. */
const SIMULATE = 'muster.dev/simulate';
const CONCURRENT_WRITES = 8;
const CONDITIONS = ['PodReadyToStartContainers', 'Initialized', 'ContainersReady', 'Ready'];

/** A pod is started only while nobody has reported on it, so a status written later stays. */
function choreFor(pod: Pod): 'start' | 'remove' | undefined {
  const mode = annotationOf(pod, SIMULATE);
  if (mode === 'stuck') return undefined;
  if (isTerminating(pod)) return pod.metadata.deletionGracePeriodSeconds ? 'remove' : undefined;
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

/** Plays the kubelet, until `signal` aborts, for every node but the real one. */
export function runStandInKubelet(client: Client, signal: AbortSignal): Promise<void> {
  const waiting = new Map<string, Pod>();
  let writers = 0;
  let addresses = 0;

  function attend(pod: Pod): Promise<unknown> {
    if (choreFor(pod) === 'remove') return client.delete(pods, pod.metadata, { gracePeriodSeconds: 0 });
    const status = runningStatus(pod, simulatedPodAddress(addresses++), timestamp(Date.now()));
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

  function changed(pod: Pod): void {
    if (!choreFor(pod)) return void waiting.delete(pod.metadata.uid);
    waiting.set(pod.metadata.uid, pod);
    if (writers < CONCURRENT_WRITES) void write();
  }

  return watch(
    client,
    pods,
    { signal, fieldSelector: `spec.nodeName!=,spec.nodeName!=${NODE_NAME}` },
    {
      listed: (all) => all.forEach(changed),
      changed,
      deleted: (pod) => waiting.delete(pod.metadata.uid),
    },
  );
}
