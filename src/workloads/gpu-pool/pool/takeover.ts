// Taking over from TensorFusion restarts nothing. What Muster would do differently to pods that were already
// running, such as rolling those left behind or moving a node, waits for the next edit of the pool's spec.
import * as z from 'zod';
import { parseJson } from '../../../model/json.ts';
import { annotationOf } from '../../../model/objects.ts';
import type { GpuNode } from '../api/node.ts';
import type { GpuPool } from '../api/pool.ts';
import { ledgerOf } from '../ledger.ts';

export const TAKEN_OVER = 'muster.dev/taken-over';

const takeoverSchema = z.object({ generation: z.number(), misplaced: z.array(z.string()) });
const COMPONENTS = ['hypervisor', 'worker', 'client'] as const;

/** Undefined unless TensorFusion has run this pool and its spec has not been edited since. */
export function takeoverOf(
  pool: GpuPool,
  misplaced: readonly GpuNode[],
): z.output<typeof takeoverSchema> | undefined {
  const { generation = 0 } = pool.metadata;
  const noted = takeoverSchema.safeParse(parseJson(annotationOf(pool, TAKEN_OVER))).data;
  if (noted) return noted.generation === generation ? noted : undefined;
  const isNewToUs = COMPONENTS.every((name) => !ledgerOf(pool, name));
  const wasRun = COMPONENTS.some((name) => pool.status?.componentStatus?.[name]);
  return isNewToUs && wasRun
    ? { generation, misplaced: misplaced.map(({ metadata }) => metadata.name).toSorted() }
    : undefined;
}
