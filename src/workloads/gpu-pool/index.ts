import type { Family } from '../../common/family.ts';
import { admissionAccess } from '../../engine/admission/registration.ts';
import { serveAdmission } from '../../engine/admission/server.ts';
import { gpuPoolOptions, gpuPoolSettings, webhookSettings } from '../../operator/gpu-pool-settings.ts';
import { gpuDefinition, gpuNodeDefinition } from './api/node.ts';
import { gpuPoolDefinition } from './api/pool.ts';
import { connectionDefinition, workloadDefinition, workloadProfileDefinition } from './api/workload.ts';
import { podController } from './client/controller.ts';
import { clientWebhook } from './client/webhook.ts';
import { nodeController } from './node/controller.ts';
import { poolController } from './pool/controller.ts';
import { DEFAULT_SETTINGS } from './settings.ts';
import { workloadController } from './worker/controller.ts';

const REGISTRATION = 'muster-gpupool';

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
  uses: admissionAccess({ name: REGISTRATION, webhooks: [clientWebhook(DEFAULT_SETTINGS)] }),
  options: gpuPoolOptions,

  controllers(given) {
    const settings = gpuPoolSettings(given);
    return [poolController(settings), nodeController(settings), workloadController(settings), podController];
  },

  async serve(given, runtime) {
    const settings = webhookSettings(given);
    if (!settings) return () => Promise.resolve();
    const { client, log } = runtime;
    if (!client.inCluster && 'service' in settings.route)
      log.warn(
        'outside the cluster, no Service leads to the webhook and no client is injected; give --webhook-url',
      );
    const webhooks = [clientWebhook(gpuPoolSettings(given))];
    return serveAdmission({
      ...settings,
      ...runtime,
      name: REGISTRATION,
      namespace: client.namespace,
      webhooks,
    });
  },
};
