import type { Family } from '../../common/family.ts';
import { podController } from './client/controller.ts';
import { clientWebhook } from './client/webhook.ts';
import { gpuDefinition, gpuNodeDefinition } from './node/api.ts';
import { nodeController } from './node/controller.ts';
import { gpuPoolDefinition } from './pool/api.ts';
import { poolController } from './pool/controller.ts';
import { DEFAULT_SETTINGS, gpuPoolSettings } from './settings.ts';
import { connectionDefinition, workloadDefinition, workloadProfileDefinition } from './workload/api.ts';
import { workloadController } from './workload/controller.ts';

const { namespace, schedulerName, nodeLabel } = DEFAULT_SETTINGS;

export const gpuPoolFamily: Family = {
  name: 'gpupool',
  // It would fight TensorFusion's own controllers, which cannot be told to leave a pool alone.
  onByDefault: false,
  definitions: [
    gpuPoolDefinition,
    gpuNodeDefinition,
    gpuDefinition,
    workloadDefinition,
    workloadProfileDefinition,
    connectionDefinition,
  ],
  predecessors: [{ name: 'TensorFusion', toStop: 'scale its controller to zero' }],
  flags: [
    {
      usage: '--gpu-pool-namespace <name>',
      description: `where hypervisors run (default: OPERATOR_NAMESPACE, or ${namespace})`,
    },
    {
      usage: '--gpu-worker-scheduler <name>',
      description: `the scheduler of GPU workers (default: ${schedulerName})`,
    },
    {
      usage: '--gpu-node-label <key=value>',
      description: `only such Nodes join a GPUPool (default: INITIAL_GPU_NODE_LABEL_SELECTOR, or ${nodeLabel.key}=${nodeLabel.value})`,
    },
  ],
  controllers(given) {
    const settings = gpuPoolSettings(given);
    return [poolController(settings), nodeController(settings), workloadController(settings), podController];
  },
  webhooks: (given) => [clientWebhook(gpuPoolSettings(given))],
};
