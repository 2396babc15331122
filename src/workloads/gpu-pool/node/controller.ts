import { setConditions } from '../../../api/conditions.ts';
import { jobs, nodes, pods } from '../../../api/core-kinds.ts';
import { isTerminating } from '../../../api/objects.ts';
import { remove } from '../../../plan/actions.ts';
import { stuck } from '../../../plan/cause.ts';
import { CHILD_VERBS, type Controller, type Plan } from '../../../plan/controller.ts';
import type { Seen } from '../../../plan/seen.ts';
import { unsupported } from '../conditions.ts';
import { COMPONENT, MANAGED_BY, removeFinalizer } from '../names.ts';
import { gpuPools, schedulingConfigTemplates } from '../pool/api.ts';
import type { GpuPoolSettings } from '../settings.ts';
import { type GpuNode, gpuNodes, gpus } from './api.ts';
import { observe, orphans } from './observe.ts';
import { planDevices, planDiscovery, planHypervisor } from './plan.ts';
import { capacityOf, nativeGpusOf, report, summarize, whyNodeIsDown, whyNoGpus } from './status.ts';

function plan(gpuNode: GpuNode, seen: Seen, settings: GpuPoolSettings): Plan<GpuNode> {
  if (isTerminating(gpuNode)) return { steps: [removeFinalizer(gpuNodes, gpuNode)] };
  // A watch may lag, so the Node is read from the API server before its GPUNode is deleted.
  const node = seen.lookUp(nodes, gpuNode.metadata.name);
  if (!node || isTerminating(node)) return { steps: [[remove(gpuNodes, gpuNode)]] };
  const observed = observe(gpuNode, node, seen, settings);
  if (!observed) {
    const cause = stuck('PoolNotFound', `its label ${MANAGED_BY} names no GPUPool that exists`);
    return { status: { ...gpuNode.status, phase: 'Pending' }, cause };
  }
  if (isTerminating(observed.pool)) return {};

  const capacity = capacityOf(observed);
  const hasGpus = (capacity.totalGPUs ?? 0) > 0;
  const needsHypervisor = hasGpus || (!observed.discovery && nativeGpusOf(node) > 0);
  const discovery = planDiscovery(observed);
  const { actions = [], ...hypervisor } = planHypervisor(observed, needsHypervisor);
  const lacksDevices = !hasGpus || (observed.discovery && observed.devices.length === 0);
  const cause = whyNodeIsDown(node) ?? hypervisor.cause ?? (lacksDevices ? whyNoGpus(observed) : undefined);

  const phase = cause ? 'Pending' : 'Running';
  const updates = unsupported(gpuNode.spec?.gpuCardIndices ? ['spec.gpuCardIndices'] : []);
  const conditions = setConditions(gpuNode.status?.conditions, updates, seen.now);
  return {
    ...hypervisor,
    steps: [[...(discovery.actions ?? []), ...actions, ...planDevices(observed, phase)]],
    status: { ...gpuNode.status, ...capacity, phase: discovery.cause ? 'Failed' : phase, conditions },
    cause: discovery.cause ?? cause,
  };
}

export function nodeController(settings: GpuPoolSettings): Controller<GpuNode> {
  return {
    name: 'gpunode',
    kind: gpuNodes,
    uses: [
      { kind: gpuNodes, verbs: ['delete'] },
      { kind: gpuPools, watch: 'all', ignoresStatus: true },
      { kind: nodes, watch: 'all' },
      { kind: pods, watch: { label: COMPONENT }, verbs: CHILD_VERBS },
      { kind: jobs, watch: { label: COMPONENT, value: 'node-discovery' }, verbs: ['create', 'patch'] },
      { kind: gpus, watch: 'all' },
      { kind: gpus, subresource: 'status', verbs: ['patch'] },
      { kind: schedulingConfigTemplates },
    ],
    orphans: (gpuNode, seen) => orphans(gpuNode, seen, settings),
    plan: (gpuNode, seen) => plan(gpuNode, seen, settings),
    report,
    summarize,
  };
}
