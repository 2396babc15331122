import { annotationOf, isTerminating, labelOf, oldestFirst } from '../../api/objects.ts';
import type { GpuNode } from './api/node.ts';
import type { GpuPool } from './api/pool.ts';
import { MANAGED_BY, tf } from './labels.ts';

export const IS_DEFAULT = tf('is-default-pool');
const MEMBER_PREFIX = tf('pool-');

export const memberLabel = (pool: string): string => MEMBER_PREFIX + pool;

/** Of several, the oldest. */
export function defaultPool(all: readonly GpuPool[]): GpuPool | undefined {
  return all
    .filter((pool) => annotationOf(pool, IS_DEFAULT) === 'true' && !isTerminating(pool))
    .toSorted(oldestFirst)[0];
}

export function poolNameOf(node: GpuNode): string | undefined {
  const membership = Object.keys(node.metadata.labels ?? {}).find((key) => key.startsWith(MEMBER_PREFIX));
  return labelOf(node, MANAGED_BY) ?? membership?.slice(MEMBER_PREFIX.length);
}
