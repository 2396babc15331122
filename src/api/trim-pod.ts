import type { Container, ContainerStatus, Pod, PodSpec } from './objects.ts';

const READ_WHEN_TRUE = new Set(['Ready', 'DisruptionTarget']);

function trimContainer({ name, image, ports, resources, restartPolicy }: Container): Container {
  return { name, image, ports, resources, restartPolicy };
}

function trimStatus({ name, ready, restartCount, state, lastState }: ContainerStatus): ContainerStatus {
  return { name, ready, restartCount, state, lastState, image: '', imageID: '' };
}

function mountedObjects({ volumes }: PodSpec): PodSpec['volumes'] {
  return volumes?.filter(({ secret, configMap, projected }) => secret ?? configMap ?? projected);
}

/** Where a pod may run. It is read by whoever lifts its gate, and while the scheduler refuses it. */
function placementRules({ spec, status }: Pick<Pod, 'spec' | 'status'>): Partial<PodSpec> | undefined {
  const isRefused = !spec.nodeName && status?.conditions?.some(({ reason }) => reason === 'Unschedulable');
  if (!isRefused && !spec.schedulingGates?.length) return undefined;
  const { nodeSelector, affinity, tolerations, priority } = spec;
  return { nodeSelector, affinity, tolerations, priority };
}

/** Pods are most of the cache, so a cached one has no commands, env or probes, and volumes only while it may wait for one. */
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
      ...(spec.resourceClaims && { resourceClaims: spec.resourceClaims }),
      containers: spec.containers.map(trimContainer),
      initContainers: spec.initContainers?.map(trimContainer),
      volumes: spec.nodeName && status?.phase === 'Pending' ? mountedObjects(spec) : undefined,
      ...placementRules({ spec, status }),
    },
    status: status && {
      phase: status.phase,
      reason: status.reason,
      message: status.message,
      podIP: status.podIP,
      startTime: status.startTime,
      ...(status.resourceClaimStatuses && { resourceClaimStatuses: status.resourceClaimStatuses }),
      conditions: status.conditions?.filter(
        ({ type, status }) => READ_WHEN_TRUE.has(type) || status !== 'True',
      ),
      containerStatuses: status.containerStatuses?.map(trimStatus),
      initContainerStatuses: status.initContainerStatuses?.map(trimStatus),
    },
  };
}

// A quote inside a string is escaped, so no text of a user's can look like either end.
const MANAGED_FIELDS = /,"managedFields":\[[^\]]*\](?=\},"spec":\{)/g;

/** Managed fields take longer to parse than all the rest of a pod. Laid out in any other way, they stay. */
export function abridgePods(json: string): string {
  return json.replace(MANAGED_FIELDS, '');
}
