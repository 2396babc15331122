import type { Family } from '../../common/family.ts';
import { connectionEndpoint } from './client/connection-endpoint.ts';
import { podController } from './client/controller.ts';
import { clientWebhook } from './client/webhook.ts';
import { gpuDefinition, gpuNodeDefinition } from './node/api.ts';
import { nodeController } from './node/controller.ts';
import { gpuPoolDefinition } from './pool/api.ts';
import { poolController } from './pool/controller.ts';
import { DEFAULT_SETTINGS, gpuPoolSettings } from './settings.ts';
import { sharesController } from './shares/controller.ts';
import { connectionDefinition, workloadDefinition, workloadProfileDefinition } from './workload/api.ts';
import { workloadController } from './workload/controller.ts';

const { namespace, nodeLabel } = DEFAULT_SETTINGS;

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
      description: 'a scheduler that gives workers their GPUs, in place of Muster',
    },
    {
      usage: '--connection-url <url>',
      description: "where clients reach Muster's connection endpoint, for pools without an operatorEndpoint",
    },
    {
      usage: '--gpu-node-label <key=value>',
      description: `only such Nodes join a GPUPool (default: INITIAL_GPU_NODE_LABEL_SELECTOR, or ${nodeLabel.key}=${nodeLabel.value})`,
    },
  ],
  controllers(given) {
    const settings = gpuPoolSettings(given);
    const allocator = settings.schedulerName ? [] : [sharesController(settings)];
    return [
      poolController(settings),
      nodeController(settings),
      workloadController(settings),
      podController,
      ...allocator,
    ];
  },
  podEndpoint: connectionEndpoint,
  webhooks: (given) => [clientWebhook(gpuPoolSettings(given))],
};
