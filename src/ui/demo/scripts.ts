// A stand-in for the kubelet of the demo's pods that do more than run: some start slowly, end or fail.
import { setTimeout as sleep } from 'node:timers/promises';
import { pods } from '../../api/core-kinds.ts';
import { type ContainerStatus, labelOf, type Pod } from '../../api/objects.ts';
import type { Client } from '../../kube/client.ts';
import { watch } from '../../kube/watch.ts';
import { SECOND, timestamp } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import { healthyStatus } from '../../simulate/assumed-health.ts';

const SCRIPT = 'muster.dev/demo-script';

/** A pod's status, and how long to wait before it is reported. */
type Step = [seconds: number, status: (pod: Pod) => Pod['status']];

function notReady(
  phase: NonNullable<Pod['status']>['phase'],
  container: (pod: Pod) => Partial<ContainerStatus>,
): Step[1] {
  return (pod) => ({
    phase,
    startTime: timestamp(Date.now()),
    conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: timestamp(Date.now()) }],
    containerStatuses: pod.spec.containers.map(({ name, image = '' }) => ({
      name,
      image,
      imageID: '',
      ready: false,
      restartCount: 0,
      ...container(pod),
    })),
  });
}

const ended = (exitCode: number, reason: string) => ({
  terminated: { exitCode, reason, finishedAt: timestamp(Date.now()) },
});
const ready = (pod: Pod) => healthyStatus(pod, Date.now());
const pulling = notReady('Pending', () => ({ state: { waiting: { reason: 'ContainerCreating' } } }));
const succeeded = notReady('Succeeded', () => ({ state: ended(0, 'Completed') }));
const failed = notReady('Failed', () => ({ state: ended(1, 'Error') }));
const withoutImage = notReady('Pending', ({ spec }) => {
  const message = `Back-off pulling image "${spec.containers[0]?.image}": manifest unknown`;
  return { state: { waiting: { reason: 'ImagePullBackOff', message } } };
});
const outOfMemory = notReady('Running', () => ({
  restartCount: 3,
  state: { waiting: { reason: 'CrashLoopBackOff' } },
  lastState: ended(137, 'OOMKilled'),
}));

const SCRIPTS = {
  pulls: [
    [0, pulling],
    [20, ready],
  ],
  succeeds: [
    [0, ready],
    [25, succeeded],
  ],
  fails: [
    [0, ready],
    [12, failed],
  ],
  lacksImage: [[0, withoutImage]],
  runsOutOfMemory: [
    [0, ready],
    [8, outOfMemory],
  ],
} satisfies Record<string, Step[]>;

export type Script = keyof typeof SCRIPTS;

/** The metadata of a pod that follows a script. */
export const scripted = (script: Script) => ({
  labels: { [SCRIPT]: script },
  annotations: { 'muster.dev/simulate': 'manual' },
});

export function playScripts(client: Client, signal: AbortSignal): Promise<void> {
  const begun = new Set<string>();
  async function play(pod: Pod): Promise<void> {
    const [, steps = []] = Object.entries(SCRIPTS).find(([name]) => name === labelOf(pod, SCRIPT)) ?? [];
    for (const [seconds, statusOf] of steps) {
      await sleep(seconds * SECOND, undefined, { ref: false });
      const patch = { metadata: { uid: pod.metadata.uid }, status: statusOf(pod) };
      await client.patch(pods, pod.metadata, patch, { subresource: 'status' });
    }
  }
  function changed(pod: Pod): void {
    if (begun.has(pod.metadata.uid)) return;
    begun.add(pod.metadata.uid);
    play(pod).catch((error: unknown) => {
      // The pod may have been deleted meanwhile, or the sandbox stopped.
      if (!(error instanceof UserError)) throw error;
    });
  }
  const selection = { signal, labelSelector: SCRIPT, fieldSelector: 'spec.nodeName!=' };
  return watch(client, pods, selection, { listed: (all) => all.forEach(changed), changed, deleted() {} });
}
