import type { Family } from '../../common/family.ts';
import { gpuDefinition, gpuNodeDefinition } from './api/node.ts';
import { gpuPoolDefinition } from './api/pool.ts';
import { connectionDefinition, workloadDefinition, workloadProfileDefinition } from './api/workload.ts';
import { podController } from './client/controller.ts';
import { clientWebhook } from './client/webhook.ts';
import { nodeController } from './node/controller.ts';
import { poolController } from './pool/controller.ts';
import { GPU_POOL_FLAGS, gpuPoolSettings } from './settings.ts';
import { workloadController } from './worker/controller.ts';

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
  flags: GPU_POOL_FLAGS,
  controllers(given) {
    const settings = gpuPoolSettings(given);
    return [poolController(settings), nodeController(settings), workloadController(settings), podController];
  },
  webhooks: (given) => [clientWebhook(gpuPoolSettings(given))],
};
