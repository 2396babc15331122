import { expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { testBed, until, untilIdle, writesOf } from '../../support/cluster.ts';
import { useCrds } from '../../support/crds.ts';
import { namesOf, rayCluster, workerGroup } from '../../support/ray-cluster.ts';
import { describeWithUpstream, upstreamCrd } from '../../support/upstream.ts';

const group = (more = {}) => workerGroup('small', 2, { rayStartParams: {}, ...more });

describeWithUpstream("on KubeRay's own CRD", () => {
  test.for(['ray.io_rayclusters', 'kuberay-1.1/ray.io_rayclusters'])(
    '%s: a cluster comes up, reports a bad edit, settles and suspends',
    async (crd) => {
      await useCrds(upstreamCrd(crd));
      const bed = await testBed();
      const status = async () => (await bed.get(rayClusters, 'demo')).status;
      const edit = (spec) => bed.patch(rayClusters, 'demo', { spec });
      await bed.create(rayCluster({ head: { rayStartParams: {} }, groups: [group()] }));
      await until(async () => (await status())?.state === 'ready');
      const before = namesOf(await bed.list(pods));

      await edit({ workerGroupSpecs: [group({ minReplicas: 3, maxReplicas: 1 })] });
      expect(await until(async () => (await status()).reason)).toContain(
        'spec.workerGroupSpecs[0].minReplicas',
      );
      await edit({ workerGroupSpecs: [group()] });
      await until(async () => !(await status()).reason);
      expect(namesOf(await bed.list(pods))).toEqual(before);

      // What the CRD prunes must not be written again and again.
      await bed.operator.stop();
      const restarted = await bed.startOperator();
      await untilIdle(restarted);
      await bed.kubectl('label', 'pod', before[0], 'prompt=another-pass');
      await untilIdle(restarted);
      expect(await writesOf(restarted)).toBeLessThanOrEqual(crd.includes('1.1') ? 1 : 0);

      await edit({ suspend: true });
      await until(async () => (await status()).state === 'suspended');
      expect(await bed.list(pods)).toEqual([]);
    },
  );
});
