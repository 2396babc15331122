import type { Container, ContainerStatus, Pod } from './objects.ts';

function trimContainer({ name, image, ports, resources, restartPolicy }: Container): Container {
  return { name, image, ports, resources, restartPolicy };
}

function trimStatus({ name, ready, restartCount, state, lastState }: ContainerStatus): ContainerStatus {
  return { name, ready, restartCount, state, lastState, image: '', imageID: '' };
}

/** Pods are most of the cache, so a cached one has no commands, env, probes or volumes. */
export function trimPod({ apiVersion, kind, metadata, spec, status }: Pod): Pod {
  return {
    apiVersion,
    kind,
    metadata,
    spec: {
      nodeName: spec.nodeName,
      schedulerName: spec.schedulerName,
      schedulingGates: spec.schedulingGates,
      restartPolicy: spec.restartPolicy,
      containers: spec.containers.map(trimContainer),
      initContainers: spec.initContainers?.map(trimContainer),
    },
    status: status && {
      phase: status.phase,
      reason: status.reason,
      message: status.message,
      podIP: status.podIP,
      startTime: status.startTime,
      conditions: status.conditions?.filter(({ type, status }) => type === 'Ready' || status !== 'True'),
      containerStatuses: status.containerStatuses?.map(trimStatus),
      initContainerStatuses: status.initContainerStatuses?.map(trimStatus),
    },
  };
}
