import { leases, pods } from '../../../api/core-kinds.ts';
import { annotationOf, isTerminating, labelOf, type Pod } from '../../../api/objects.ts';
import { isLive } from '../../../common/pods/state.ts';
import { type Action, keep, remove } from '../../../plan/actions.ts';
import { CHILD_VERBS, type Controller, type Event, warningEvent } from '../../../plan/controller.ts';
import { BUILT_FROM, COMPONENT, hasFinalizer, POOL, removeFinalizer, tf, WORKLOAD } from '../names.ts';
import { isGated } from '../shares/accounting.ts';
import { explanationOf } from '../shares/waiting.ts';
import { connections, workloads } from '../workload/api.ts';
import { generatedSpec, observe, orphans, SIZED_AT, workloadNameOf } from './observe.ts';
import { endReservation } from './reservations.ts';
import { unsupportedKeysOf } from './validate.ts';

function keepChildren(pod: Pod): Action[] {
  const { workloadName, workloadOwners, connectionName, connectionOwners } = observe(pod);
  if (!workloadName || !isLive(pod)) return [];
  const actions: Action[] = [];
  const spec = generatedSpec.read(pod);
  if (spec && workloadOwners) {
    const labels = { [POOL]: spec.poolName ?? '' };
    const annotations = { [tf('workload-mode')]: 'dynamic', [SIZED_AT]: pod.metadata.creationTimestamp };
    const metadata = { name: workloadName, labels, annotations, ownerReferences: workloadOwners };
    actions.push(keep(workloads, { metadata, spec }, { shared: true }));
  }
  if (connectionName) {
    const labels = { [WORKLOAD]: workloadName };
    const metadata = { name: connectionName, labels, ownerReferences: connectionOwners };
    actions.push(keep(connections, { metadata, spec: { workloadName, clientPod: pod.metadata.name } }));
  }
  return actions;
}

function warningsAbout(pod: Pod): Event[] {
  const keys = pod.status?.phase === 'Pending' ? unsupportedKeysOf(pod) : [];
  const message = `These need TensorFusion's own controllers, and have no effect: ${keys.join(', ')}`;
  return keys.length > 0 ? [warningEvent('UnsupportedFields', message)] : [];
}

/** A hypervisor's Node owns it too, so when its GPUNode goes, Kubernetes only drops that reference. */
function isAbandonedHypervisor(pod: Pod): boolean {
  const [owner, ...others] = pod.metadata.ownerReferences ?? [];
  return labelOf(pod, COMPONENT) === 'hypervisor' && owner?.kind === 'Node' && others.length === 0;
}

/**
 * Gives each injected pod its workload and its connection, records why a pod gets no GPU, deletes hypervisors whose
 * GPUNode has gone, and removes TensorFusion's finalizer from pods that are being deleted.
 */
export const podController: Controller<Pod, string> = {
  name: 'gpupod',
  kind: pods,
  selects: { label: COMPONENT },
  uses: [
    { kind: pods, verbs: ['patch', 'delete'] },
    { kind: workloads, watch: 'all', verbs: CHILD_VERBS },
    { kind: connections, watch: 'all', verbs: CHILD_VERBS },
    { kind: leases, watch: 'ours', verbs: ['patch'] },
  ],
  manages: (pod) =>
    isTerminating(pod)
      ? hasFinalizer(pod)
      : isGated(pod) ||
        (annotationOf(pod, BUILT_FROM) !== undefined &&
          (workloadNameOf(pod) !== undefined || isAbandonedHypervisor(pod))),
  orphans,

  plan(pod, seen, lastReason) {
    if (isTerminating(pod)) return { steps: [removeFinalizer(pods, pod)] };
    if (isAbandonedHypervisor(pod)) return { steps: [[remove(pods, pod)]] };
    const { reason = '', message = '', stuck } = explanationOf(pod) ?? {};
    // Without notes the operator has restarted, and the Event was recorded before.
    const isNews = stuck && lastReason !== undefined && lastReason !== reason;
    const events = [...warningsAbout(pod), ...(isNews ? [warningEvent(reason, message)] : [])];
    return { steps: [[...endReservation(pod, seen), ...keepChildren(pod)]], events, notes: reason };
  },

  // A pod's status is the kubelet's, so a cause is reported only as an Event.
  report: () => undefined,
};
