export interface GpuPoolSettings {
  /** Where hypervisor pods and discovery Jobs run. */
  namespace: string;
  /** Of workers and local-mode clients. */
  schedulerName: string;
  /** Only Nodes with this label join a pool. */
  nodeLabel: { key: string; value: string };
  /** Tells hypervisors that NVIDIA's device plugin hands out GPUs too. */
  detectUsedGpus: boolean;
}

export const DEFAULT_SETTINGS: GpuPoolSettings = {
  namespace: 'tensor-fusion-sys',
  schedulerName: 'tensor-fusion-scheduler',
  nodeLabel: { key: 'nvidia.com/gpu.present', value: 'true' },
  detectUsedGpus: false,
};
