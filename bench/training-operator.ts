// What training-operator needs before it starts. It waits for its webhook's certificate, though MPIJob has no webhook.
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { secrets } from '../src/api/core-kinds.ts';
import { kindOf } from '../src/api/kind.ts';
import type { Client } from '../src/kube/client.ts';

/** It has no flag for another place. */
const FOLDER = '/tmp/k8s-webhook-server';
const NAME = 'validator.training-operator.kubeflow.org';
const configurations = kindOf('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', {
  clusterScoped: true,
});

/** Returns what undoes it. */
export async function prepareTrainingOperator(
  client: Client,
  namespace: string,
): Promise<() => Promise<void>> {
  const isOurs = !existsSync(FOLDER);
  if (isOurs) {
    mkdirSync(`${FOLDER}/serving-certs`, { recursive: true });
    writeFileSync(`${FOLDER}/serving-certs/tls.crt`, '');
  }
  await client.create(secrets, { metadata: { name: 'training-operator-webhook-cert', namespace } });
  const clientConfig = { service: { namespace, name: 'none' } };
  const webhooks = [{ name: NAME, admissionReviewVersions: ['v1'], sideEffects: 'None', clientConfig }];
  const configuration = { metadata: { name: NAME }, webhooks };
  await client.create(configurations, configuration);
  return async () => {
    if (isOurs) rmSync(FOLDER, { recursive: true });
    await client.delete(configurations, { name: NAME });
  };
}
