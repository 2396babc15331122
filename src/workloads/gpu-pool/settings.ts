import { isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue } from '../../api/names.ts';
import { checkedSetting, flagText, type Settings } from '../../common/family.ts';
import { UserError } from '../../lib/user-error.ts';

export interface GpuPoolSettings {
  /** Where hypervisor pods and discovery Jobs run. */
  namespace: string;
  /** A scheduler that gives workers and local-mode clients their GPUs. Without one, Muster does. */
  schedulerName?: string;
  /** Where clients reach Muster's connection endpoint. */
  connectionUrl?: string;
  /** Only Nodes with this label join a pool. */
  nodeLabel: { key: string; value: string };
  /** Tells hypervisors that NVIDIA's device plugin hands out GPUs too. */
  detectUsedGpus: boolean;
}

export const DEFAULT_SETTINGS: GpuPoolSettings = {
  namespace: 'tensor-fusion-sys',
  nodeLabel: { key: 'nvidia.com/gpu.present', value: 'true' },
  detectUsedGpus: false,
};

const isOrigin = (text: string) =>
  /^https?:/.test(text) && URL.canParse(text) && new URL(text).href === `${new URL(text).origin}/`;

function nodeLabelOf(text: string): GpuPoolSettings['nodeLabel'] {
  const [key = '', value, ...more] = text.split('=');
  if (value === undefined || more.length > 0 || !isLabelKey(key) || !isLabelValue(value))
    throw new UserError(`--gpu-node-label: "${text}" is not one label, as in nvidia.com/gpu.present=true`);
  return { key, value };
}

export function gpuPoolSettings({ flags, env }: Settings): GpuPoolSettings {
  if ((flagText(flags.watchNamespace) ?? '').replaceAll(/[\s,]/g, '') !== '')
    throw new UserError(
      '--watch-namespace: a GPUPool spans the cluster; leave out this flag, or gpupool from --controllers',
    );
  const namespace =
    flagText(flags.gpuPoolNamespace) ?? (env.OPERATOR_NAMESPACE || DEFAULT_SETTINGS.namespace);
  const scheduler = flagText(flags.gpuWorkerScheduler);
  const url = flagText(flags.connectionUrl);
  const nodeLabel = flagText(flags.gpuNodeLabel) ?? env.INITIAL_GPU_NODE_LABEL_SELECTOR ?? '';
  return {
    namespace: checkedSetting('--gpu-pool-namespace', namespace, isDnsLabel, "a namespace's name"),
    schedulerName:
      scheduler && checkedSetting('--gpu-worker-scheduler', scheduler, isDnsSubdomain, "a scheduler's name"),
    connectionUrl:
      url &&
      new URL(checkedSetting('--connection-url', url, isOrigin, 'http://host or http://host:port')).origin,
    nodeLabel: nodeLabel ? nodeLabelOf(nodeLabel) : DEFAULT_SETTINGS.nodeLabel,
    detectUsedGpus: env.NVIDIA_OPERATOR_PROGRESSIVE_MIGRATION === 'true',
  };
}
