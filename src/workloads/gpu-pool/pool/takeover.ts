// Taking over from TensorFusion restarts nothing. What Muster would do differently to pods that were already
// running, such as rolling those left behind or moving a node, waits for the next edit of the pool's spec.
import * as z from 'zod';
import { annotationOf } from '../../../api/objects.ts';
import { parseJson } from '../../../lib/json.ts';
import type { GpuNode } from '../api/node.ts';
import { COMPONENT_NAMES } from '../config-hash.ts';
import { admissionOf, ledgerOf } from '../ledger.ts';
import type { Estate } from '../rollout/component.ts';

export const TAKEN_OVER = 'muster.dev/taken-over';

const takeoverSchema = z.object({
  uid: z.string().optional(),
  generation: z.number(),
  misplaced: z.array(z.string()),
});

/** Undefined unless TensorFusion has run this pool and its spec has not been edited since. */
export function takeoverOf(
  { pool, nodes, workloads }: Estate,
  misplaced: readonly GpuNode[],
): z.output<typeof takeoverSchema> | undefined {
  const { uid, generation = 0 } = pool.metadata;
  const noted = takeoverSchema.safeParse(parseJson(annotationOf(pool, TAKEN_OVER))).data;
  // A restored pool counts its generations from 1 again.
  if (noted)
    return (noted.uid ?? uid) !== uid || noted.generation === generation
      ? { uid, generation, misplaced: noted.misplaced }
      : undefined;
  const isNewToUs =
    !COMPONENT_NAMES.some((name) => ledgerOf(pool, name)) && ![...nodes, ...workloads].some(admissionOf);
  const wasRun = COMPONENT_NAMES.some((name) => pool.status?.componentStatus?.[name]);
  return isNewToUs && wasRun
    ? { uid, generation, misplaced: misplaced.map(({ metadata }) => metadata.name).toSorted() }
    : undefined;
}
