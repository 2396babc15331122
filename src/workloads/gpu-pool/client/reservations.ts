// `enabled-replicas` caps how many pods of one owner are injected. Pods are admitted concurrently, by any replica,
// before they can be counted, so each first writes a reservation on a Lease. It is removed once the pod is seen.
import { leases, pods } from '../../../api/core-kinds.ts';
import { annotationOf, isOwnedBy, type OwnerReference, type Pod } from '../../../api/objects.ts';
import { isLive } from '../../../common/pods/state.ts';
import { removalOf } from '../../../lib/json.ts';
import { SECOND } from '../../../lib/time.ts';
import { type Action, annotate } from '../../../plan/actions.ts';
import type { AdmissionContext } from '../../../plan/admission.ts';
import { MANAGED_LABEL } from '../../../plan/controller.ts';
import type { Seen } from '../../../plan/seen.ts';
import { OPTED_IN } from '../names.ts';
import { isInjected, ownerOf } from './observe.ts';

/** On a pod. The Lease has `<this>-<the pod's value>`, with the time of the reservation. */
const RESERVATION = 'muster.dev/seat';
/** After this a pod that was admitted, and has not appeared, is taken to have been refused further on. */
const RESERVED_FOR = 30 * SECOND;

const leaseName = (owner: OwnerReference) => `muster-seats-${owner.uid}`;
const keyOf = (id = '') => `${RESERVATION}-${id}`;

/** Gives the annotations for the pod, and the write to the Lease. Undefined if the cap is reached. */
export function reserve(owner: OwnerReference, cap: number, context: AdmissionContext) {
  // In this order, a pod whose reservation is gone from the Lease is sure to be in the list.
  const held = context.read(leases, leaseName(owner));
  const siblings = context.readAll(pods, OPTED_IN).filter((pod) => isOwnedBy(pod, owner) && isInjected(pod));

  const arrived = new Set(siblings.map((pod) => keyOf(annotationOf(pod, RESERVATION))));
  const annotated = Object.entries(held?.metadata.annotations ?? {});
  const reservations = annotated.filter(([key]) => key.startsWith(keyOf()));
  const isRecent = (at: string) => context.now - Number(at) < RESERVED_FOR;
  const ended = reservations.filter(([key, at]) => arrived.has(key) || !isRecent(at));
  if (siblings.filter(isLive).length + reservations.length - ended.length >= cap) return undefined;

  const id = context.suffix('reservation') + context.suffix('reservation, continued');
  const annotations = { ...removalOf(ended.map(([key]) => key)), [keyOf(id)]: String(context.now) };
  const { apiVersion, kind, name, uid } = owner;
  const identity = {
    name: leaseName(owner),
    labels: { [MANAGED_LABEL]: 'true' },
    ownerReferences: [{ apiVersion, kind, name, uid }],
  };
  const write = { metadata: { ...(!held && identity), annotations } };
  return { annotations: { [RESERVATION]: id }, claim: { kind: leases, held, write } };
}

export function endReservation(pod: Pod, seen: Seen): Action[] {
  const [id, owner] = [annotationOf(pod, RESERVATION), ownerOf(pod)];
  const lease = id !== undefined && owner ? seen.get(leases, leaseName(owner)) : undefined;
  return lease ? [annotate(leases, lease, { [keyOf(id)]: null })] : [];
}
