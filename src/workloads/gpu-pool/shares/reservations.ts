// A pod gets its GPUs in one patch, which may land late or go unanswered. So the choice is first saved on the pool's
// Lease, at the version that was read, and counts as held until the pod is seen to have changed. The patch names the
// pod's version too, so by then it has either landed or never can.
import * as z from 'zod';
import { type Lease, leases } from '../../../api/core-kinds.ts';
import type { Pod } from '../../../api/objects.ts';
import { jsonAnnotation } from '../../../common/annotations.ts';
import { sortedBy } from '../../../common/replicas.ts';
import { type Action, annotate, keep } from '../../../plan/actions.ts';
import type { Seen } from '../../../plan/seen.ts';
import { withinLabel } from '../names.ts';
import type { GpuPool } from '../pool/api.ts';
import { type Share, shareOf } from './accounting.ts';

const OF_POOL = { label: 'muster.dev/gpu-reservations', value: 'true' };
/** An object's annotations may take 256 KiB. */
const MAX_BYTES = 200_000;

/** By `<the pod's UID>/<its version>`. */
const stored = jsonAnnotation(
  'muster.dev/reserved',
  z.record(z.string(), z.object({ node: z.string(), gpus: z.array(z.string()) })),
);

export interface Reservation {
  share: Share;
  node: string;
  gpus: string[];
}

const leaseName = ({ metadata }: GpuPool) => withinLabel(`muster-gpu-shares-${metadata.name}`);
const keyOf = ({ metadata }: Pod) => `${metadata.uid}/${metadata.resourceVersion}`;

/** Other pools' count too, since a node can move between pools. */
export function observeReservations(pool: GpuPool, gated: readonly Pod[], namespace: string, seen: Seen) {
  const all = seen.list(leases, OF_POOL).filter(({ metadata }) => metadata.namespace === namespace);
  const lease = all.find(({ metadata }) => metadata.name === leaseName(pool));
  const pendingOn = (each: Lease): Reservation[] => {
    const entries = stored.read(each);
    return (entries ? gated : []).flatMap((pod) => {
      const [entry, share] = [entries?.[keyOf(pod)], shareOf(pod)];
      return entry && share ? { share, ...entry } : [];
    });
  };
  const others = all.filter((each) => each !== lease).flatMap(pendingOn);
  return { lease, own: lease ? pendingOn(lease) : [], others };
}

export function createLease(pool: GpuPool, namespace: string): Action {
  const metadata = { name: leaseName(pool), namespace, labels: { [OF_POOL.label]: OF_POOL.value } };
  return keep(leases, { metadata }, { events: { failed: 'FailedToAllocateGPU' } });
}

/** The write, and those of `wanted`, from the first on, that it has room for. */
export function reserve(lease: Lease, wanted: readonly Reservation[]) {
  let bytes = 0;
  const entryOf = ({ share, node, gpus }: Reservation) => [keyOf(share.pod), { node, gpus }] as const;
  const saved = wanted.filter((each) => (bytes += JSON.stringify(entryOf(each)).length) <= MAX_BYTES);
  const entries = Object.fromEntries(sortedBy(saved.map(entryOf), ([key]) => [key]));
  const annotations = saved.length > 0 ? stored.write(entries) : { [stored.key]: null };
  const options = { atVersion: true, events: { failed: 'FailedToAllocateGPU' } };
  return { saved, action: annotate(leases, lease, annotations, options) };
}
