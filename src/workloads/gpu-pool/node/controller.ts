import { jobs, nodes, pods } from '../../../api/core-kinds.ts';
import { isTerminating } from '../../../api/objects.ts';
import { replaceFinishedAt } from '../../../common/crash-backoff.ts';
import { whyStuck } from '../../../common/pods/diagnosis.ts';
import { isAvailable } from '../../../common/pods/state.ts';
import { type Action, keep, patch, remove } from '../../../plan/actions.ts';
import { type Cause, stuck, waiting, withCause } from '../../../plan/cause.ts';
import type { Controller, Plan } from '../../../plan/controller.ts';
import type { Seen } from '../../../plan/seen.ts';
import { restoreNameOf } from '../../../plan/stored-state.ts';
import { type Gpu, type GpuNode, gpuNodes, gpus, type NodeStatus } from '../api/node.ts';
import { gpuPools, schedulingConfigTemplates } from '../api/pool.ts';
import { COMPONENT, MANAGED_BY, NATIVE_GPU, released } from '../labels.ts';
import {
  admissionOf,
  ADMITTED,
  configOfPod,
  formatAdmission,
  holds,
  ledgerOf,
  presumedBatch,
  revisionFor,
} from '../ledger.ts';
import { orphansOfNode } from '../orphans.ts';
import { poolNameOf } from '../pools.ts';
import { withUnsupported } from '../reports.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { capacityOf } from './capacity.ts';
import { discoveryOf, planDiscovery } from './discovery.ts';
import { hypervisorOf, whyNodeIsDown } from './health.ts';
import { hypervisorName, hypervisorPod, type Site } from './hypervisor-pod.ts';

/** TensorFusion's CRD requires these. */
const BLANK: NodeStatus = {
  phase: 'Pending',
  totalGPUs: 0,
  managedGPUs: 0,
  totalTFlops: '0',
  totalVRAM: '0',
};

/** With no cause, the hypervisor is ready. */
type HypervisorPlan = Pick<Plan<GpuNode>, 'commit' | 'cause' | 'wakeAt'> & { action?: Action };

function whyNoGpus({ gpuNode, pool }: Site): Cause {
  const { name } = gpuNode.metadata;
  return discoveryOf(pool)
    ? waiting('WaitingForDiscovery', `discovery has reported no GPU on node ${name}`)
    : waiting('NoGPUs', `Node ${name} has no ${NATIVE_GPU} capacity`, {
        next: "Check the node's device plugin.",
      });
}

function planHypervisor(site: Site, hasGpus: boolean, seen: Seen): HypervisorPlan {
  const { gpuNode, pool, settings } = site;
  const pod = hypervisorOf(gpuNode, settings.namespace, seen);
  const admitted = admissionOf(gpuNode)?.hash;
  if (!hasGpus && !pod && admitted === undefined) return { cause: whyNoGpus(site) };
  const ledger = ledgerOf(pool, 'hypervisor');
  if (!ledger) {
    if (pod && isAvailable(pod)) return {};
    const about = { kind: 'GPUPool', name: pool.metadata.name };
    // Just after `kubectl replace`, the pool has yet to put its ledger back.
    if (pool.status?.componentStatus?.hypervisor && pool.spec?.componentConfig?.hypervisor)
      return {
        cause: waiting('WaitingForPool', `GPUPool ${about.name} has yet to accept its hypervisor config`, {
          about,
        }),
      };
    return {
      cause: stuck(
        'NoHypervisorConfig',
        `GPUPool ${about.name} has no valid spec.componentConfig.hypervisor`,
        { about },
      ),
    };
  }

  const name = pod?.metadata.name ?? hypervisorName(gpuNode.metadata.name);
  const starting = waiting('WaitingForHypervisor', `pod ${name} is not ready`, {
    about: { kind: 'Pod', name, namespace: settings.namespace },
  });
  const admit = (hash: string, batch = 0) =>
    hash === admitted ? undefined : { annotations: { [ADMITTED]: formatAdmission(hash, batch) } };
  if (!pod) {
    const revision = revisionFor<'hypervisor'>(ledger, admitted);
    // The pod of a node that has just left another pool may still be there.
    const action = seen.get(pods, name, settings.namespace)
      ? undefined
      : keep(pods, hypervisorPod(site, revision, seen));
    return { commit: admit(revision.hash), action, cause: starting };
  }

  const running = configOfPod(pod, ledger);
  const hash = holds(ledger, admitted) ? admitted : running;
  const replaceAt = replaceFinishedAt(pod);
  // A restore drops `nodeName`, and the scheduler then puts the pod anywhere.
  const isAstray = restoreNameOf(pod) !== undefined && pod.spec.nodeName !== gpuNode.metadata.name;
  if (isAstray || hash !== running || (replaceAt ?? Infinity) <= seen.now)
    return { action: remove(pods, pod), cause: starting };
  return {
    commit: admit(hash, presumedBatch(hash, ledger)),
    cause: isAvailable(pod) ? undefined : (whyStuck(pod) ?? starting),
    wakeAt: replaceAt,
  };
}

/** Phases other than these two are the business of whoever set them. */
function followPhase(devices: readonly Gpu[], phase: 'Running' | 'Pending'): Action[] {
  return devices
    .filter(({ status }) => status?.phase === 'Running' || status?.phase === 'Pending')
    .map((device) => patch(gpus, device, { status: { phase } }, { subresource: 'status' }));
}

function plan(gpuNode: GpuNode, seen: Seen, settings: GpuPoolSettings): Plan<GpuNode> {
  if (isTerminating(gpuNode)) return { steps: [released(gpuNodes, gpuNode)] };
  const { name } = gpuNode.metadata;
  // A watch may lag, and only the API server's word is reason enough to delete.
  const node = seen.lookUp(nodes, name);
  if (!node || isTerminating(node)) return { steps: [[remove(gpuNodes, gpuNode)]] };
  const poolName = poolNameOf(gpuNode);
  const pool = poolName === undefined ? undefined : seen.get(gpuPools, poolName);
  if (!pool)
    return {
      status: { ...gpuNode.status, phase: 'Pending' },
      cause: stuck('PoolNotFound', `its label ${MANAGED_BY} names no GPUPool that exists`),
    };
  if (isTerminating(pool)) return {};

  const site = { gpuNode, node, pool, settings };
  const devices = seen.list(gpus, { label: MANAGED_BY, value: name });
  const capacity = capacityOf(site, devices);
  const hasGpus = (capacity.totalGPUs ?? 0) > 0;
  const discovery = planDiscovery(site, seen);
  const { action, ...hypervisor } = planHypervisor(site, hasGpus, seen);
  const lacksDevices = !hasGpus || (discoveryOf(pool) && devices.length === 0);
  const unwell = whyNodeIsDown(node) ?? hypervisor.cause ?? (lacksDevices ? whyNoGpus(site) : undefined);
  const phase = unwell ? 'Pending' : 'Running';
  const unsupported = gpuNode.spec?.gpuCardIndices ? ['spec.gpuCardIndices'] : [];
  return {
    ...hypervisor,
    steps: [[...discovery.actions, ...(action ? [action] : []), ...followPhase(devices, phase)]],
    status: {
      ...gpuNode.status,
      ...capacity,
      phase: discovery.failure ? 'Failed' : phase,
      conditions: withUnsupported(gpuNode.status?.conditions, unsupported, seen.now),
    },
    cause: discovery.failure ?? unwell,
  };
}

export function nodeController(settings: GpuPoolSettings): Controller<GpuNode> {
  return {
    name: 'gpunode',
    kind: gpuNodes,
    uses: [
      { kind: gpuNodes, verbs: ['delete'] },
      { kind: gpuPools, watch: 'all' },
      { kind: nodes, watch: 'all' },
      { kind: pods, watch: { label: COMPONENT }, verbs: ['create', 'patch', 'delete'] },
      { kind: jobs, watch: { label: COMPONENT, value: 'node-discovery' }, verbs: ['create', 'patch'] },
      { kind: gpus, watch: 'all' },
      { kind: gpus, subresource: 'status', verbs: ['patch'] },
      { kind: schedulingConfigTemplates },
    ],
    orphans: (gpuNode, seen) => orphansOfNode(gpuNode, seen, settings.namespace),
    plan: (gpuNode, seen) => plan(gpuNode, seen, settings),
    report: ({ status }, cause, now) => ({
      ...BLANK,
      ...status,
      conditions: withCause(status?.conditions, cause, now),
    }),
    summarize: ({ status }) => ({
      state: status?.phase ?? 'Pending',
      wantedPods: Number(Boolean(status?.totalGPUs)),
      offeredGpus: status?.totalGPUs,
    }),
  };
}
