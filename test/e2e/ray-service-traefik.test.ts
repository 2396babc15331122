import { describe, inject, onTestFailed, test } from 'vitest';
import { NODE_ADDRESS } from '../../src/sandbox/addresses.ts';
import { rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { httpRoutes } from '../../src/workloads/ray/service/api.ts';
import { until } from '../support/cluster.ts';
import { useGatewayApi } from '../support/gateway-api.ts';
import { serviceBed } from '../support/ray-service-bed.ts';
import { incrementalService } from '../support/ray-service.ts';
import { greeterExample, startClient, useRelease } from '../support/real-serve.ts';
import { launch } from '../support/sandbox-commands.ts';
import { hasUpstream } from '../support/upstream.ts';

const { MUSTER_TRAEFIK } = process.env;
if (!MUSTER_TRAEFIK)
  console.warn('Skipping the test through a real gateway: set MUSTER_TRAEFIK to the path of traefik.');

/** Runs in the sandbox's network, where pods reach it at the node's address. */
async function startTraefik(bed) {
  const flags = [
    `--entrypoints.web.address=${NODE_ADDRESS}:80`,
    `--providers.kubernetesgateway.namespaces=${bed.namespace}`,
    '--global.checknewversion=false',
    '--global.sendanonymoususage=false',
  ];
  const env = { PATH: process.env.PATH, KUBECONFIG: inject('kubeconfig') };
  const { output } = launch([...inject('inNetwork'), MUSTER_TRAEFIK, ...flags], { env });
  onTestFailed(() => console.error(output.stdout.slice(-3000), output.stderr.slice(-3000)));
  await bed.create({
    apiVersion: 'gateway.networking.k8s.io/v1',
    kind: 'GatewayClass',
    metadata: { name: 'traefik' },
    spec: { controllerName: 'traefik.io/gateway-controller' },
  });
}

describe.runIf(inject('realPods') && MUSTER_TRAEFIK && hasUpstream)(
  'an incremental upgrade through Traefik',
  () => {
    test('loses no request going forward, back, and forward again', async () => {
      await useGatewayApi({ forGateway: true });
      const bed = await serviceBed('greeter');
      await startTraefik(bed);
      const { service, configMap } = greeterExample();
      const pace = {
        gatewayClassName: 'traefik',
        maxSurgePercent: 100,
        stepSizePercent: 50,
        intervalSeconds: 5,
      };
      service.spec.upgradeStrategy = incrementalService(pace).spec.upgradeStrategy;
      service.spec.rayClusterDeletionDelaySeconds = 0;
      // Ray's autoscaler crashes on a cluster that lacks the list of groups.
      Object.assign(service.spec.rayClusterConfig, { enableInTreeAutoscaling: true, workerGroupSpecs: [] });
      await bed.create(configMap);
      await bed.create(service);
      const first = await bed.untilPending();
      const client = await startClient(bed, `http://${NODE_ADDRESS}`);
      await bed.untilActive(first);
      await client.untilAnswered('Hello from release one');

      await bed.edit(useRelease('two'));
      await bed.untilPending();
      // As on a cluster that KubeRay deployed, the old config must now be read back from Ray.
      const annotations = { 'muster.dev/serve-config': null, 'muster.dev/serve-config-sent': null };
      await bed.patch(rayClusters, first, { metadata: { annotations } });
      await client.untilAnswered('Hello from release two');

      await bed.edit(useRelease('one'));
      await bed.untilCondition('RollbackInProgress', { status: 'True' });
      await until(async () => {
        const { metadata, spec, status } = await bed.get(httpRoutes, 'greeter-httproute');
        const isTaken = status.parents[0].conditions[0].observedGeneration === metadata.generation;
        return isTaken && spec.rules[0].backendRefs[0].weight === 100;
      });

      await bed.edit(useRelease('two'));
      await until(async () => !(await bed.clusters()).includes(first));
      await client.expectOnly('forward, back, and forward again', [
        'Hello from release one',
        'Hello from release two',
      ]);
    });
  },
);
