import { nodes, pods } from '../../../api/core-kinds.ts';
import { isDnsSubdomain } from '../../../api/names.ts';
import { annotationOf, isTerminating, labelOf, type Pod } from '../../../api/objects.ts';
import { sortedBy } from '../../../common/replicas.ts';
import type { Seen } from '../../../plan/seen.ts';
import { MANAGED_BY, poolNameOf } from '../names.ts';
import { gpuNodes, gpus } from '../node/api.ts';
import { type GpuPool, schedulingConfigTemplates } from '../pool/api.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { isGated, shareOf, WORKERS } from './accounting.ts';
import { Placement, PLACEMENT_MODES } from './placement.ts';
import { observeReservations } from './reservations.ts';
import { awaitsShare } from './waiting.ts';

/** On a pool. It wins over the pool's SchedulingConfigTemplate, whose CRD Muster does not install. */
export const PLACEMENT = 'muster.dev/placement';

export function schedulingConfigOf({ spec }: GpuPool, seen: Seen) {
  const name = spec?.schedulingConfigTemplate ?? '';
  return isDnsSubdomain(name) ? seen.lookUp(schedulingConfigTemplates, name) : undefined;
}

export function observe(pool: GpuPool, seen: Seen, { namespace }: GpuPoolSettings) {
  const { name } = pool.metadata;
  const members = seen
    .list(gpuNodes, 'all')
    .filter((each) => poolNameOf(each) === name && !isTerminating(each));
  const names = new Set(members.map(({ metadata }) => metadata.name));
  const machines = seen.list(nodes, 'all').filter(({ metadata }) => names.has(metadata.name));
  const devices = seen
    .list(gpus, 'all')
    .filter(
      (gpu) => gpu.status?.capacity && !isTerminating(gpu) && names.has(labelOf(gpu, MANAGED_BY) ?? ''),
    );
  const asked = annotationOf(pool, PLACEMENT) ?? schedulingConfigOf(pool, seen)?.spec?.placement?.mode;
  const mode = PLACEMENT_MODES.find((each) => each === asked) ?? 'CompactFirst';

  // Those of every pool, since a pod keeps its GPUs when their node moves to another.
  const workers = seen.list(pods, WORKERS);
  const gated = workers.filter(isGated);
  const { lease, own, others } = observeReservations(pool, gated, namespace, seen);
  const reservations = [...own, ...others];
  const reserved = new Set(reservations.map(({ share }) => share.pod));
  const sharesOf = (some: readonly Pod[]) =>
    some.flatMap((pod) => shareOf(pod) ?? []).filter((each) => each.pool === name);
  const waiting = sharesOf(gated.filter((pod) => awaitsShare(pod) && !reserved.has(pod)));
  return {
    pool,
    members,
    devices,
    workers,
    lease,
    reserved: own,
    /** By priority, and then by age. */
    queue: sortedBy(waiting, ({ pod: { spec, metadata } }) => [
      -(spec.priority ?? 0),
      metadata.creationTimestamp,
      metadata.name,
      metadata.uid,
    ]),
    /** Those that have their GPUs, and that the scheduler has yet to bind. */
    unbound: sharesOf(workers.filter((pod) => !pod.spec.nodeName && !isGated(pod))),
    /** The GPUs as these pods and the reservations leave them. */
    placementWith(holders: readonly Pod[]): Placement {
      const placement = new Placement(machines, devices, holders, mode);
      for (const reservation of reservations) placement.take(reservation);
      return placement;
    },
    seen,
  };
}

export type Observed = ReturnType<typeof observe>;
