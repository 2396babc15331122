import { type ConditionUpdates, findCondition, type Reason, setConditions } from '../../../api/conditions.ts';
import { pods } from '../../../api/core-kinds.ts';
import { annotationOf, compareText, type KubeObject, type Pod } from '../../../api/objects.ts';
import { isLive } from '../../../common/pods/state.ts';
import { sortedBy } from '../../../common/replicas.ts';
import { valueAt } from '../../../lib/json.ts';
import { parseQuantity } from '../../../lib/quantity.ts';
import { aboutOf, type Cause, listSome, stalledCause, stuck, waiting } from '../../../plan/cause.ts';
import type { Summary } from '../../../plan/controller.ts';
import { ENABLED_REPLICAS, isInjected } from '../client/observe.ts';
import { reportWith, unsupported, whileAny } from '../conditions.ts';
import { COMPONENT_NAMES } from '../config-hash.ts';
import { OPTED_IN, POOL } from '../names.ts';
import type { GpuNode } from '../node/api.ts';
import { sumOf } from '../node/status.ts';
import { WORKERS } from '../shares/accounting.ts';
import { schedulingConfigOf } from '../shares/observe.ts';
import { explanationOf } from '../shares/waiting.ts';
import type { GpuPool, PoolStatus } from './api.ts';
import { ownedByCluster } from './cluster-owner.ts';
import type { Observed } from './observe.ts';
import { buysMachines } from './plan/membership.ts';
import type { RolloutPlan } from './plan/rollout.ts';

const UNSUPPORTED = [
  'nodeManagerConfig.nodeProvisioner',
  'nodeManagerConfig.nodeCompaction',
  'capacityConfig.maxResources',
  'capacityConfig.warmResources',
  'qosConfig.definitions',
  'qosConfig.pricing',
  'qosConfig.evictionProtectionPriceRatio',
];
const SYNCED = { hypervisor: 'HypervisorSynced', worker: 'WorkerSynced', client: 'ClientSynced' };

const isRunning = ({ status }: GpuNode) => status?.phase === 'Running';

function namesOf(objects: readonly KubeObject[]): string {
  const all = objects.map(({ metadata }) => [metadata.namespace, metadata.name].filter(Boolean).join('/'));
  return listSome(all.sort(compareText));
}

function totalsOf(nodes: readonly GpuNode[]): PoolStatus {
  const sum = (field: `${'total' | 'virtual' | 'available' | 'virtualAvailable'}${'TFlops' | 'VRAM'}`) =>
    sumOf(nodes.map(({ status }) => status?.[field]));
  const readyNodes = nodes.filter(isRunning).length;
  return {
    totalNodes: nodes.length,
    readyNodes,
    notReadyNodes: nodes.length - readyNodes,
    totalGPUs: nodes.reduce((count, { status }) => count + (status?.totalGPUs ?? 0), 0),
    totalTFlops: sum('totalTFlops'),
    totalVRAM: sum('totalVRAM'),
    virtualTFlops: sum('virtualTFlops'),
    virtualVRAM: sum('virtualVRAM'),
    availableTFlops: sum('availableTFlops'),
    availableVRAM: sum('availableVRAM'),
    ...(nodes.some(({ status }) => status?.virtualAvailableVRAM !== undefined) && {
      virtualAvailableTFlops: sum('virtualAvailableTFlops'),
      virtualAvailableVRAM: sum('virtualAvailableVRAM'),
    }),
  };
}

export function whyNotRunning({ pool, nodes }: Observed): Cause | undefined {
  const least = Object.values(pool.spec?.capacityConfig?.minResources ?? {});
  if (nodes.length === 0 && least.some((amount) => parseQuantity(amount)?.nanos))
    return waiting('NoNodes', 'spec.capacityConfig.minResources asks for capacity, and no node has joined');
  const unready = nodes.filter((node) => !isRunning(node));
  const [worst] = sortedBy(unready, ({ metadata, status }) => [!stalledCause(status), metadata.name]);
  if (!worst) return undefined;
  const cause = stalledCause(worst.status);
  const message = `not running: ${namesOf(unready)}${cause ? `; ${cause.message}` : ''}`;
  return (cause ? stuck : waiting)('NodesNotRunning', message, { about: aboutOf(worst) });
}

function unsupportedFields(pool: GpuPool): string[] {
  const given = UNSUPPORTED.filter((path) => valueAt(pool.spec, path.split('.')) != null);
  if (buysMachines(pool)) given.unshift('nodeManagerConfig.provisioningMode');
  return given.map((path) => `spec.${path}`);
}

/** The parts of the pool's SchedulingConfigTemplate that the allocator does not act on. */
function unsupportedScheduling({ pool, settings, seen }: Observed): string[] {
  const name = pool.spec?.schedulingConfigTemplate;
  if (!name || settings.schedulerName) return [];
  const template = schedulingConfigOf(pool, seen);
  if (!template) return [`spec.schedulingConfigTemplate (there is no ${name})`];
  const { placement, autoScaling, reBalancer } = template.spec ?? {};
  const given = {
    'placement.gpuFilters': placement?.gpuFilters?.length,
    'placement.allowUsingLocalGPU': placement?.allowUsingLocalGPU === false,
    autoScaling,
    reBalancer,
  };
  return Object.entries(given).flatMap(([path, value]) =>
    value ? `spec.${path} of SchedulingConfigTemplate ${name}` : [],
  );
}

function waitingPods({ pool, seen }: Observed): Pod[] {
  return seen
    .list(pods, WORKERS)
    .filter((pod) => explanationOf(pod)?.stuck && annotationOf(pod, POOL) === pool.metadata.name);
}

/** Pods that asked for this pool while the webhook was away. Those beyond `enabled-replicas` are meant to be plain. */
function uninjectedPods({ pool, defaultPoolName, seen }: Observed): Pod[] {
  return seen
    .list(pods, OPTED_IN)
    .filter((pod) => isLive(pod) && !isInjected(pod) && annotationOf(pod, ENABLED_REPLICAS) === undefined)
    .filter((pod) => (annotationOf(pod, POOL) ?? defaultPoolName) === pool.metadata.name);
}

/** `planned` is missing if the spec does not fit the schema. */
export function statusOf(
  observed: Observed,
  planned?: { canPlaceNodes: boolean; heldNodes: readonly GpuNode[]; rollouts: readonly RolloutPlan[] },
): PoolStatus {
  const { pool, nodes, seen } = observed;
  const observedGeneration = pool.metadata.generation;
  const trueUnless = (cause: Cause | undefined, ifTrue: Reason) => {
    const { reason, message } = cause ?? ifTrue;
    return { status: !cause, reason, message, observedGeneration };
  };
  const notRunning = whyNotRunning(observed);
  const allRunning = nodes.length > 0 ? 'every node is running' : 'no node has joined';
  const updates: ConditionUpdates = {
    Ready: trueUnless(notRunning, { reason: 'NodesRunning', message: allRunning }),
    ...unsupported([...unsupportedFields(pool), ...unsupportedScheduling(observed)]),
    ...ownedByCluster(pool),
    PodsWaiting: whileAny('NoGPUFits', 'these have no GPU', namesOf(waitingPods(observed))),
    UninjectedPods: whileAny(
      'MissedByWebhook',
      'created while the webhook was away, these have no client until they are recreated',
      namesOf(uninjectedPods(observed)),
    ),
    MisplacedNodes: whileAny(
      'TakenOver',
      'TensorFusion left these here though the selector does not match them; they leave after the next edit of the spec',
      namesOf(planned?.heldNodes ?? []),
    ),
  };
  const componentStatus = { ...pool.status?.componentStatus };
  for (const { name, hash, progress, cause } of planned?.rollouts ?? []) {
    componentStatus[name] = hash;
    componentStatus[`${name}UpdateProgress`] = progress || undefined;
    componentStatus[`${name}ConfigSynced`] = !cause || undefined;
    const message = `every target has config ${hash}`;
    updates[SYNCED[name]] = trueUnless(cause, { reason: 'Synced', message });
  }
  const isPending = !planned?.canPlaceNodes && nodes.length === 0;
  const phase = isPending ? 'Pending' : notRunning ? 'Updating' : 'Running';
  const conditions = setConditions(pool.status?.conditions, updates, seen.now);
  return { ...pool.status, ...totalsOf(nodes), phase, componentStatus, conditions };
}

export const report = reportWith<PoolStatus>({ phase: 'Pending', componentStatus: {}, ...totalsOf([]) });

export function summarize({ status }: GpuPool): Summary {
  const progress = status?.componentStatus;
  const rolling = COMPONENT_NAMES.filter((name) => progress?.[name] && !progress[`${name}ConfigSynced`]);
  const percentages = rolling.map((name) => `${name} ${progress?.[`${name}UpdateProgress`] ?? 0}%`);
  return {
    state: status?.phase ?? 'Pending',
    offeredGpus: status?.totalGPUs,
    rollout: percentages.join(', ') || undefined,
    cause: rolling[0] && findCondition(status?.conditions, SYNCED[rolling[0]]),
  };
}
