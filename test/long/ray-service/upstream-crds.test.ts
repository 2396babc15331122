import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { gateways, httpRoutes } from '../../../src/workloads/ray/service/api.ts';
import { until, untilIdle, writesOf } from '../../support/cluster.ts';
import { useCrds } from '../../support/crds.ts';
import { useGatewayApi } from '../../support/gateway-api.ts';
import { rayTemplate, workerGroup } from '../../support/ray-cluster.ts';
import { runningService } from '../../support/ray-service-bed.ts';
import { acceptedStatus, incrementalService, rayService, useImage } from '../../support/ray-service.ts';
import { describeWithUpstream, upstreamCrd } from '../../support/upstream.ts';

const useKubeRayCrds = (folder = '') =>
  useCrds(...['rayservices', 'rayclusters'].map((kind) => upstreamCrd(`${folder}ray.io_${kind}`)));

/** Plays a gateway controller while it waits. Returns each split that the route went through. */
async function untilRouted(bed, isDone) {
  const splits = new Set();
  // An old cluster goes only once the garbage collector has noticed the replaced CRDs, up to 30 s late.
  await until(async () => {
    for (const kind of [gateways, httpRoutes]) {
      const [object] = await bed.list(kind);
      await bed.patch(
        kind,
        object.metadata.name,
        { status: acceptedStatus(object) },
        { subresource: 'status' },
      );
      if (kind === httpRoutes)
        splits.add(object.spec.rules[0].backendRefs.map(({ weight }) => weight).join('/'));
    }
    return isDone([...splits].at(-1));
  }, 120_000);
  return [...splits];
}

describeWithUpstream("a RayService on upstream's CRDs", () => {
  test('of KubeRay 1.1 is taken over, tells a failure by an event, and upgrades', async () => {
    await useKubeRayCrds('kuberay-1.1/');
    const node = { template: rayTemplate(), rayStartParams: {} };
    const cluster = { headGroupSpec: node, workerGroupSpecs: [workerGroup('small', 1, node)] };
    const bed = await runningService(rayService({ cluster }));
    const podIds = async () => (await bed.list(pods)).map(({ metadata }) => metadata.uid);
    await until(async () => (await bed.status()).numServeEndpoints === 2);
    const before = await podIds();

    await bed.operator.stop();
    const annotations = {
      'ray.io/hash-without-replicas-and-workers-to-delete': 'FUO23BQ32FN8028PN67GGS825LI4NFPR',
      'ray.io/num-worker-groups': '1',
    };
    await bed.patch(
      rayClusters,
      bed.first,
      [{ op: 'replace', path: '/metadata/annotations', value: annotations }],
      { type: 'json' },
    );
    await bed.startOperator();
    await until(() => bed.serve.accepted.length === 2);
    await untilIdle(bed.operator);
    expect([await bed.clusters(), await podIds()]).toEqual([[bed.first], before]);

    // A restart saves the cluster's status once, since this CRD prunes it, and the service's copy may follow.
    await bed.operator.stop();
    await untilIdle(await bed.startOperator());
    expect(await writesOf(bed.operator)).toBeLessThanOrEqual(2);

    await bed.edit(useImage('ray:2', 'broken:app'));
    const second = await bed.untilPending();
    await bed.standIn(second);
    await until(async () => (await bed.events('demo')).some(({ reason }) => reason === 'ApplicationFailed'));
    await bed.edit(useImage('ray:2', 'model:v2'));
    await bed.untilActive(second);
  });

  test('of KubeRay 1.7 and the Gateway API upgrades incrementally, and rolls back', async () => {
    await Promise.all([useKubeRayCrds(), useGatewayApi()]);
    const pace = { maxSurgePercent: 100, stepSizePercent: 50, intervalSeconds: 3 };
    const bed = await runningService(incrementalService(pace, { rayClusterDeletionDelaySeconds: 0 }));
    await untilRouted(bed, (split) => split === '100');
    await bed.expectQuiet();

    await bed.edit(useImage('ray:2', 'model:v2'));
    const second = await bed.untilPending();
    const serve = await bed.standIn(second);
    const forward = await untilRouted(
      bed,
      async (split) => split === '100' && !(await bed.clusters()).includes(bed.first),
    );
    expect(forward.filter((split) => split !== '100')).toEqual(['100/0', '50/50', '0/100']);
    expect(bed.serve.config).toEqual({
      applications: [{ name: 'model', import_path: 'model:v1' }],
      target_capacity: 0,
    });

    await bed.edit(useImage('ray:3', 'model:v3'));
    await bed.standIn(await bed.untilPending());
    await untilRouted(bed, (split) => split === '50/50');
    await bed.edit(useImage('ray:2', 'model:v2'));
    await bed.untilCondition('RollbackInProgress', { status: 'True' });
    await untilRouted(bed, async (split) => split === '100' && (await bed.clusters()).length === 1);
    expect(await bed.clusters()).toEqual([second]);
    expect(serve.config).toEqual({
      applications: [{ name: 'model', import_path: 'model:v2' }],
      target_capacity: 100,
    });
  });
});
