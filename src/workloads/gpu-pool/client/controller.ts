import { leases, pods } from '../../../api/core-kinds.ts';
import { annotationOf, isTerminating, labelOf, type Pod } from '../../../api/objects.ts';
import { type Action, keep, remove } from '../../../plan/actions.ts';
import type { Controller, Event } from '../../../plan/controller.ts';
import { connections, workloads } from '../api/workload.ts';
import { COMPONENT, hasFinalizer, released, WORKLOAD } from '../labels.ts';
import { BUILT_FROM } from '../ledger.ts';
import { orphansOfClient } from '../orphans.ts';
import { keepGeneratedWorkload } from './generated-workload.ts';
import { CONNECTION } from './inject.ts';
import { isLive, weakReferenceTo, workloadNameOf } from './pods.ts';
import { unsupportedKeysOf } from './request.ts';
import { endReservation } from './seats.ts';

function keepConnection(pod: Pod): Action[] {
  const [name, workloadName] = [annotationOf(pod, CONNECTION), workloadNameOf(pod)];
  if (!name || !workloadName) return [];
  const ownerReferences = [weakReferenceTo(pod)];
  const metadata = { name, labels: { [WORKLOAD]: workloadName }, ownerReferences };
  return [keep(connections, { metadata, spec: { workloadName, clientPod: pod.metadata.name } })];
}

function warningsAbout(pod: Pod): Event[] {
  const keys = pod.status?.phase === 'Pending' ? unsupportedKeysOf(pod) : [];
  const message = `These need TensorFusion's own controllers, and have no effect: ${keys.join(', ')}`;
  return keys.length > 0 ? [{ type: 'Warning', reason: 'UnsupportedFields', message }] : [];
}

/** A hypervisor's Node owns it too, so when its GPUNode goes, Kubernetes only drops that reference. */
function isAbandonedHypervisor(pod: Pod): boolean {
  const [owner, ...others] = pod.metadata.ownerReferences ?? [];
  return labelOf(pod, COMPONENT) === 'hypervisor' && owner?.kind === 'Node' && others.length === 0;
}

/**
 * Gives each injected pod its workload and its connection, deletes hypervisors whose GPUNode has gone, and lets go of
 * pods that TensorFusion's finalizer holds.
 */
export const podController: Controller<Pod> = {
  name: 'gpupod',
  kind: pods,
  selects: { label: COMPONENT },
  uses: [
    { kind: pods, verbs: ['patch', 'delete'] },
    // Under OwnerReferencesPermissionEnforcement, adopting an object takes the right to delete it.
    { kind: workloads, watch: 'all', verbs: ['create', 'patch', 'delete'] },
    { kind: connections, watch: 'all', verbs: ['create', 'patch', 'delete'] },
    { kind: leases, watch: 'ours', verbs: ['patch'] },
  ],
  manages: (pod) =>
    isTerminating(pod)
      ? hasFinalizer(pod)
      : annotationOf(pod, BUILT_FROM) !== undefined &&
        (workloadNameOf(pod) !== undefined || isAbandonedHypervisor(pod)),
  orphans: orphansOfClient,

  plan(pod, seen) {
    if (isTerminating(pod)) return { steps: [released(pods, pod)] };
    if (isAbandonedHypervisor(pod)) return { steps: [[remove(pods, pod)]] };
    const children = isLive(pod) ? [...keepGeneratedWorkload(pod), ...keepConnection(pod)] : [];
    return { steps: [[...endReservation(pod, seen), ...children]], events: warningsAbout(pod) };
  },

  // A pod's status is the kubelet's, so a cause is told only as an event.
  report: () => undefined,
};
