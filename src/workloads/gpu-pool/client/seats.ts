// `enabled-replicas` caps how many pods of one owner are injected. Pods are admitted concurrently, by any replica,
// before they can be counted, so each first reserves a seat on a Lease. It is given back once the pod is seen.
import { leases, pods } from '../../../api/core-kinds.ts';
import { annotationOf, isOwnedBy, type OwnerReference, type Pod } from '../../../api/objects.ts';
import { SECOND } from '../../../lib/time.ts';
import { type Action, annotate } from '../../../plan/actions.ts';
import type { AdmissionContext, Claim } from '../../../plan/admission.ts';
import { MANAGED_LABEL } from '../../../plan/controller.ts';
import type { Seen } from '../../../plan/seen.ts';
import { isInjected, isLive, OPTED_IN, ownerOf } from './pods.ts';

/** On a pod. The Lease has `<this>-<the pod's value>`, with the time of the reservation. */
export const SEAT = 'muster.dev/seat';
/** After this a pod that was admitted, and has not appeared, is taken to have been refused further on. */
const RESERVED_FOR = 30 * SECOND;

const leaseName = (owner: OwnerReference) => `muster-seats-${owner.uid}`;
const keyOf = (seat: string | undefined) => `${SEAT}-${seat ?? ''}`;

/** Undefined if all seats are taken. */
export function reserveSeat(
  owner: OwnerReference,
  cap: number,
  around: AdmissionContext,
): { seat: string; claim: Claim } | undefined {
  // In this order, a pod whose reservation is gone from the Lease is sure to be in the list.
  const held = around.read(leases, leaseName(owner));
  const siblings = around.readAll(pods, OPTED_IN).filter((pod) => isOwnedBy(pod, owner) && isInjected(pod));

  const arrived = new Set(siblings.map((pod) => keyOf(annotationOf(pod, SEAT))));
  const reservations = Object.entries(held?.metadata.annotations ?? {}).filter(([key]) =>
    key.startsWith(keyOf('')),
  );
  const spent = reservations.filter(
    ([key, at]) => arrived.has(key) || !(around.now - Number(at) < RESERVED_FOR),
  );
  if (siblings.filter(isLive).length + reservations.length - spent.length >= cap) return undefined;

  const seat = around.suffix('seat') + around.suffix('seat, continued');
  const annotations = {
    ...Object.fromEntries(spent.map(([key]) => [key, null])),
    [keyOf(seat)]: String(around.now),
  };
  const { apiVersion, kind, name, uid } = owner;
  const identity = {
    name: leaseName(owner),
    labels: { [MANAGED_LABEL]: 'true' },
    ownerReferences: [{ apiVersion, kind, name, uid }],
  };
  return {
    seat,
    claim: { kind: leases, held, write: { metadata: { ...(!held && identity), annotations } } },
  };
}

export function endReservation(pod: Pod, seen: Seen): Action[] {
  const [seat, owner] = [annotationOf(pod, SEAT), ownerOf(pod)];
  const lease = seat !== undefined && owner ? seen.get(leases, leaseName(owner)) : undefined;
  return lease ? [annotate(leases, lease, { [keyOf(seat)]: null })] : [];
}
