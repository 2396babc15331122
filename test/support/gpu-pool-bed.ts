import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { findCondition } from '../../src/api/conditions.ts';
import { nodes, pods, secrets } from '../../src/api/core-kinds.ts';
import { isTerminating } from '../../src/api/objects.ts';
import { isAvailable } from '../../src/common/pods/state.ts';
import { mutatingWebhookConfigurations } from '../../src/engine/admission/registration.ts';
import { pathOf } from '../../src/kube/client.ts';
import { listenOnLoopback } from '../../src/sandbox/addresses.ts';
import { gpuNodes } from '../../src/workloads/gpu-pool/node/api.ts';
import { gpuPools } from '../../src/workloads/gpu-pool/pool/api.ts';
import { testBed, until } from './cluster.ts';
import { clientTemplate, componentOf, gpuPool, tagOf } from './gpu-pool.ts';

export const REGISTRATION = { name: 'muster-gpupool' };
export const CERTIFICATES = { name: 'muster-gpupool-webhook', namespace: 'default' };

export async function freeAddress() {
  const server = createServer();
  const port = await listenOnLoopback(server);
  server.close();
  return `127.0.0.1:${port}`;
}

/** A bed whose namespace also holds the hypervisors. It starts no operator. The pool and its nodes go with the test. */
export async function gpuBed(more = {}) {
  const address = await freeAddress();
  const flags = {
    controllers: 'gpupool',
    watchNamespace: '',
    gpuWorkerScheduler: 'default-scheduler',
    webhookBindAddress: address,
    webhookUrl: `https://${address}`,
    ...more,
  };
  const bed = await testBed({ flags, operator: false });
  const { client, namespace } = bed;
  flags.gpuPoolNamespace = namespace;
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.error(await bed.kubectl('describe', 'gpupools'));
    await bed.operator?.stop();
    await client.delete(mutatingWebhookConfigurations, REGISTRATION);
    await client.delete(secrets, CERTIFICATES);
    for (const kind of [gpuPools, gpuNodes]) {
      for (const { metadata } of (await client.list(kind)).filter((each) => each.metadata.finalizers))
        await client.patch(kind, metadata, { metadata: { finalizers: null } });
      await client.text({ method: 'DELETE', path: pathOf(kind, {}) });
    }
    await client.text({
      method: 'DELETE',
      path: pathOf(nodes, {}),
      query: { labelSelector: 'team,kubernetes.io/hostname!=sandbox' },
    });
  });
  await bed.create({
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { name: 'tensor-fusion-hypervisor-sa' },
  });

  const pool = () => client.get(gpuPools, { name: 'pool' });
  const podsOf = async (component) =>
    (await bed.list(pods)).filter((pod) => componentOf(pod) === component && !isTerminating(pod));
  const dryRun = ({ metadata, spec } = clientTemplate()) =>
    bed.create(
      { apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, name: 'dry-run' }, spec },
      { dryRun: 'All' },
    );
  return Object.assign(bed, {
    pool,
    podsOf,
    dryRun,
    async applyPool(options?) {
      const manifest = gpuPool(options);
      const replace = [{ op: 'replace', path: '/spec', value: manifest.spec }];
      return (await pool()) ? bed.patch(gpuPools, 'pool', replace, { type: 'json' }) : bed.create(manifest);
    },
    condition: async (type) => findCondition((await pool()).status?.conditions, type),
    /** The API server takes a moment to learn of a webhook. */
    untilInjecting: () => until(async () => tagOf(await dryRun())),
    /** Until exactly `count` pods of a component exist, all ready and on `tag`. */
    untilRunning: (component, count, tag) =>
      until(async () => {
        const all = await podsOf(component);
        return all.length === count && all.every((pod) => isAvailable(pod) && tagOf(pod) === tag);
      }),
  });
}
