// After a takeover from TensorFusion, targets that it left behind are not rolled, and nodes that the selector does not
// match do not leave, until the next edit of the pool's spec.
import * as z from 'zod';
import { jsonAnnotation } from '../../../common/annotations.ts';
import { takeoverOf } from '../../../common/takeover.ts';
import { type Cause, waiting } from '../../../plan/cause.ts';
import { COMPONENT_NAMES, type ComponentName } from '../config-hash.ts';
import type { GpuNode } from '../node/api.ts';
import { admissionOf, rolloutStates } from '../rollout-state.ts';
import type { Observed } from './observe.ts';

export const takenOver = jsonAnnotation(
  'muster.dev/taken-over',
  z.object({ uid: z.string().optional(), generation: z.number(), misplaced: z.array(z.string()) }),
);

/** The hold, as it is stored. Undefined unless TensorFusion has run this pool and its spec has not been edited since. */
export function holdOf({ pool, nodes, workloads }: Observed, misplaced: readonly GpuNode[]) {
  const { uid, generation = 0 } = pool.metadata;
  const stored = takenOver.read(pool);
  // A restored pool has a new UID, and counts its generations from 1 again.
  const heldAt = (stored?.uid ?? uid) === uid ? stored?.generation : generation;
  const isFirstSight =
    COMPONENT_NAMES.some((name) => pool.status?.componentStatus?.[name]) &&
    !COMPONENT_NAMES.some((name) => rolloutStates[name].read(pool)) &&
    ![...nodes, ...workloads].some(admissionOf);
  if (!takeoverOf(generation, heldAt, isFirstSight)?.isHeld) return undefined;
  const names = stored?.misplaced ?? misplaced.map(({ metadata }) => metadata.name).toSorted();
  return { uid, generation, misplaced: names };
}

export function whyHeld(name: ComponentName): Cause {
  const message = `TensorFusion left targets on an earlier ${name} config; they roll after the next edit of the spec`;
  return waiting('TakenOver', message, { next: 'Change any field of the spec, such as batchInterval.' });
}
