import { jobs, pods, services } from '../api/core-kinds.ts';
import { isOfKind } from '../api/kind.ts';
import { type Container, type KubeObject, ownerReferenceTo, type Pod } from '../api/objects.ts';
import { timestamp } from '../lib/time.ts';
import type { MemoryStore } from './store.ts';

function addressOf({ metadata }: KubeObject, network: number): string {
  const serial = Number(metadata.resourceVersion);
  return `10.${network + (serial >> 16)}.${(serial >> 8) & 255}.${serial & 255}`;
}

/** The status of a pod that started without trouble. */
export function healthyStatus(pod: Pod, now: number): Pod['status'] {
  const at = timestamp(now);
  const running = ({ name, image = '' }: Container) => ({
    name,
    image,
    imageID: '',
    ready: true,
    restartCount: 0,
    state: { running: { startedAt: at } },
  });
  return {
    phase: 'Running',
    podIP: addressOf(pod, 0),
    startTime: at,
    conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: at }],
    containerStatuses: pod.spec.containers.map(running),
  };
}

/** Does for a new object what a cluster with room for everything would: starts a pod, a Job's pod, a Service's address. */
export function assumeHealthy(
  object: KubeObject,
  store: MemoryStore,
  now: number,
  starts: (pod: Pod) => boolean,
): void {
  if (isOfKind(pods, object)) {
    store.patch(object, { status: starts(object) ? healthyStatus(object, now) : { phase: 'Pending' } });
  } else if (isOfKind(services, object) && !object.spec?.clusterIP) {
    store.patch(object, { spec: { clusterIP: addressOf(object, 96) } });
  } else if (isOfKind(jobs, object) && object.spec && !object.spec.suspend) {
    const { name, namespace } = object.metadata;
    const { metadata, spec } = object.spec.template;
    const labels = { ...metadata?.labels, 'batch.kubernetes.io/job-name': name, 'job-name': name };
    const pod = store.create({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: {
        ...metadata,
        name: `${name}-0`,
        namespace,
        labels,
        ownerReferences: [ownerReferenceTo(object)],
      },
      spec,
    });
    assumeHealthy(pod, store, now, starts);
    store.patch(object, { status: { active: 1, startTime: timestamp(now) } });
  }
}
