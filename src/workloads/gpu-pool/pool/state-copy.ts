// `kubectl replace` drops a pool's annotations, and with them the only record of the configs that its targets still
// run. TensorFusion's CRD would prune that from the status, so the pool's oldest GPUNode holds a copy.
import * as z from 'zod';
import { annotationOf, oldestFirst } from '../../../api/objects.ts';
import { parseJson } from '../../../lib/json.ts';
import { type Action, annotate } from '../../../plan/actions.ts';
import { type GpuNode, gpuNodes } from '../api/node.ts';
import type { GpuPool } from '../api/pool.ts';
import { COMPONENT_NAMES } from '../config-hash.ts';
import { ledgerKey } from '../ledger.ts';
import { poolNameOf } from '../pools.ts';
import { progressKeys } from '../rollout/rollout.ts';
import { TAKEN_OVER } from './takeover.ts';

const COPY = 'muster.dev/pool-state';
const LEDGERS = COMPONENT_NAMES.map(ledgerKey);

export const POOL_STATE = [...LEDGERS, TAKEN_OVER];
const COPIED = [...POOL_STATE, ...COMPONENT_NAMES.flatMap(progressKeys)];

const copySchema = z.record(z.string(), z.string());

/** The pool, with its state put back if it has lost it. */
export function withState(pool: GpuPool, nodes: readonly GpuNode[]): GpuPool {
  if (LEDGERS.some((key) => annotationOf(pool, key))) return pool;
  const holder = nodes.find((node) => annotationOf(node, COPY) && poolNameOf(node) === pool.metadata.name);
  const copy = holder && copySchema.safeParse(parseJson(annotationOf(holder, COPY))).data;
  if (!copy) return pool;
  const annotations = { ...pool.metadata.annotations, ...stateIn(copy) };
  return { ...pool, metadata: { ...pool.metadata, annotations } };
}

export function stateIn(annotations: Readonly<Record<string, string | null>> = {}): Record<string, string> {
  return Object.fromEntries(COPIED.flatMap((key) => (annotations[key] ? [[key, annotations[key]]] : [])));
}

export function copyState(state: Record<string, string>, nodes: readonly GpuNode[]): Action[] {
  const [oldest] = nodes.toSorted(oldestFirst);
  return nodes
    .filter((node) => node === oldest || annotationOf(node, COPY))
    .map((node) => annotate(gpuNodes, node, { [COPY]: node === oldest ? JSON.stringify(state) : null }));
}
