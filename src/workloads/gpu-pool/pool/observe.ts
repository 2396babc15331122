import { annotationOf, isTerminating, labelOf, type Labels, oldestFirst } from '../../../api/objects.ts';
import { stringMap } from '../../../api/schema.ts';
import { jsonAnnotation } from '../../../common/annotations.ts';
import { type Action, adopt, annotate, type Patch } from '../../../plan/actions.ts';
import type { Commit } from '../../../plan/controller.ts';
import type { Seen } from '../../../plan/seen.ts';
import { COMPONENT_NAMES, type ComponentName } from '../config-hash.ts';
import { defaultPool, MANAGED_BY, memberLabel, poolNameOf, tf } from '../names.ts';
import { type GpuNode, gpuNodes } from '../node/api.ts';
import { rolloutStates } from '../rollout-state.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { type Workload, workloads } from '../workload/api.ts';
import { type GpuPool, gpuPools } from './api.ts';
import { takenOver } from './takeover.ts';
import type { Desired } from './validate.ts';

/** A pool and what belongs to it. */
export interface Observed {
  pool: GpuPool;
  nodes: readonly GpuNode[];
  workloads: readonly Workload[];
  /** For the workloads and pods that name no pool. */
  defaultPoolName: string | undefined;
  settings: GpuPoolSettings;
  seen: Seen;
}

export type Validated = Observed & Desired;

export function observe(stored: GpuPool, seen: Seen, settings: GpuPoolSettings): Observed {
  const { name } = stored.metadata;
  const allNodes = seen.list(gpuNodes, 'all');
  const defaultPoolName = defaultPool(seen.list(gpuPools, 'all'))?.metadata.name;
  const isInPool = ({ spec }: Workload) => (spec?.poolName || defaultPoolName) === name;
  return {
    pool: withRestoredState(stored, allNodes),
    nodes: allNodes.filter((node) => poolNameOf(node) === name && !isTerminating(node)),
    workloads: seen.list(workloads, 'all').filter((each) => isInPool(each) && !isTerminating(each)),
    defaultPoolName,
    settings,
    seen,
  };
}

export function orphans(pool: GpuPool, seen: Seen): Patch[] {
  const { name } = pool.metadata;
  const members = seen
    .list(gpuNodes, { label: MANAGED_BY, value: name })
    .filter((node) => labelOf(node, memberLabel(name)) && node.spec?.manageMode === 'AutoSelect');
  return adopt(gpuNodes, members, pool);
}

/** TensorFusion's annotations for the hash that is being rolled out, and for when the last batch ended. */
export const progressKeys = (name: ComponentName) =>
  [tf(`${name}-update-in-progress`), tf(`${name}-batch-update-last-time`)] as const;

// `kubectl replace` drops a pool's annotations, and with them the only record of the configs that its targets still
// run. TensorFusion's CRD would prune that from the status, so the pool's oldest GPUNode holds a copy.
const stateCopy = jsonAnnotation('muster.dev/pool-state', stringMap());
const ROLLOUT_KEYS = COMPONENT_NAMES.map((name) => rolloutStates[name].key);
export const POOL_STATE = [...ROLLOUT_KEYS, takenOver.key];
const COPIED = [...POOL_STATE, ...COMPONENT_NAMES.flatMap(progressKeys)];

export function stateIn(annotations: Commit['annotations'] = {}): Labels {
  return Object.fromEntries(COPIED.flatMap((key) => (annotations[key] ? [[key, annotations[key]]] : [])));
}

export function withRestoredState(pool: GpuPool, nodes: readonly GpuNode[]): GpuPool {
  if (ROLLOUT_KEYS.some((key) => annotationOf(pool, key))) return pool;
  const members = nodes.filter((node) => poolNameOf(node) === pool.metadata.name);
  const holder = members.find((node) => annotationOf(node, stateCopy.key));
  const copy = holder && stateCopy.read(holder);
  if (!copy) return pool;
  const annotations = { ...pool.metadata.annotations, ...stateIn(copy) };
  return { ...pool, metadata: { ...pool.metadata, annotations } };
}

export function copyState(annotations: Commit['annotations'], nodes: readonly GpuNode[]): Action[] {
  const [oldest] = nodes.toSorted(oldestFirst);
  const copy = stateCopy.write(stateIn(annotations));
  return nodes
    .filter((node) => node === oldest || annotationOf(node, stateCopy.key))
    .map((node) => annotate(gpuNodes, node, node === oldest ? copy : { [stateCopy.key]: null }));
}
