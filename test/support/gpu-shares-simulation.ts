import { pods } from '../../src/api/core-kinds.ts';
import { compareText } from '../../src/api/objects.ts';
import { timestamp } from '../../src/lib/time.ts';
import { healthyStatus } from '../../src/simulate/assumed-health.ts';
import { gpuNodes, gpus } from '../../src/workloads/gpu-pool/node/api.ts';
import { workloads } from '../../src/workloads/gpu-pool/workload/api.ts';
import { GpuPoolSimulation } from './gpu-pool-simulation.ts';
import { gpuMachine, gpuWorkload, sized, tf } from './gpu-pool.ts';
import { DISCOVERY, gpuDevice, idsOf, pinnedNodeOf } from './gpu-shares.ts';

/** A pool with the allocator. A stand-in scheduler binds each pod that has no gate to the node in its affinity. */
export class GpuSharesSimulation extends GpuPoolSimulation {
  /** Nodes that the scheduler refuses. */
  fullNodes = new Set();

  /** `machines` gives each node's number of GPUs. */
  constructor(machines = {}, flags = {}) {
    super({ gpuWorkerScheduler: undefined, ...flags });
    this.assume.starts = (pod) => !pod.spec.schedulingGates;
    this.edit({ config: DISCOVERY });
    for (const [name, count] of Object.entries(machines)) this.addNode(name, count);
  }

  addNode(name, count, device?) {
    this.apply(gpuMachine(name));
    this.settle();
    const gpuNode = this.store.get(gpuNodes, name);
    for (let index = 0; index < count; index++) this.store.create(gpuDevice(gpuNode, index, device));
    this.change(gpuNode, { status: { totalGPUs: count, managedGPUs: count } });
  }

  /** Applies a workload a second later, settles, and gives its workers' GPUs. */
  ask(name, tflops, vram, spec = {}) {
    this.now += 1000;
    this.apply(gpuWorkload(name, { resources: sized(tflops, vram), ...spec }));
    this.settle();
    return this.heldBy(name);
  }

  holders(workload) {
    return this.store.list(pods).filter(({ metadata }) => metadata.labels?.[tf('workload')] === workload);
  }

  heldBy(workload) {
    return this.holders(workload)
      .map((pod) => idsOf(pod).join())
      .toSorted(compareText);
  }

  workload(name) {
    return this.store.get(workloads, name, 'default');
  }

  gpu(name) {
    return this.store.get(gpus, name);
  }

  override round(maxWrites?) {
    const changed = super.round(maxWrites);
    const { version } = this.store;
    for (const pod of this.store.list(pods)) {
      const nodeName = pinnedNodeOf(pod);
      if (!nodeName || pod.spec.nodeName || pod.spec.schedulingGates) continue;
      const refusal = {
        type: 'PodScheduled',
        status: 'False',
        reason: 'Unschedulable',
        message: 'Insufficient cpu.',
      };
      if (!this.fullNodes.has(nodeName))
        this.store.patch(pod, { spec: { nodeName }, status: healthyStatus(pod, this.now) });
      else if (!pod.status.conditions)
        this.store.patch(pod, {
          status: { conditions: [{ ...refusal, lastTransitionTime: timestamp(this.now) }] },
        });
    }
    return changed || this.store.version !== version;
  }
}
