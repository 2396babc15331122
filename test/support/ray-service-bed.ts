// One RayService on the real API server.
import { expect } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { rayServices } from '../../src/workloads/ray/service/api.ts';
import { testBed, until } from './cluster.ts';
import { conditionOf } from './ray-cluster.ts';
import { StandInServe } from './stand-in-serve.ts';

export async function serviceBed(name = 'demo', { flags = {}, ...options } = {}) {
  const bed = await testBed({ flags: { controllers: 'ray', ...flags }, ...options });
  const service = () => bed.get(rayServices, name);
  const status = async () => (await service()).status;
  const untilCondition = (type, expected = {}) =>
    until(async () => {
      const condition = conditionOf(await service(), type);
      expect(condition).toMatchObject(expected);
      return condition;
    });
  const untilActive = (cluster) =>
    until(async () => {
      expect(await status()).toMatchObject({
        serviceStatus: 'Running',
        activeServiceStatus: { rayClusterName: cluster },
      });
      return true;
    });

  return Object.assign(bed, {
    service,
    status,
    untilCondition,
    untilActive,
    clusters: async () => (await bed.list(rayClusters)).map(({ metadata }) => metadata.name),
    /** `change` is given the spec. */
    async edit(change) {
      const { spec } = await service();
      change(spec);
      await bed.patch(rayServices, name, [{ op: 'replace', path: '/spec', value: spec }], { type: 'json' });
    },
    /** Waits for a pending cluster, other than `except`, and returns its name. */
    untilPending: (except?) =>
      until(async () => {
        const pending = (await status())?.pendingServiceStatus?.rayClusterName;
        return pending !== except && pending;
      }),
    /** Starts a stand-in for Serve on a cluster's simulated head. */
    async standIn(cluster, fields = {}) {
      const head = await until(async () =>
        (await bed.list(pods, `ray.io/cluster=${cluster},ray.io/node-type=head`)).find(
          (pod) => pod.status.podIP,
        ),
      );
      const serve = Object.assign(new StandInServe(), fields);
      await Promise.all([serve.listen(head), serve.listen(head, 8000)]);
      return serve;
    },
  });
}

/** A bed whose service is running, on simulated pods. */
export async function runningService(manifest, options?) {
  const bed = await serviceBed(manifest.metadata.name, options);
  await bed.create(manifest);
  const first = await bed.untilPending();
  const serve = await bed.standIn(first);
  await bed.untilActive(first);
  await until(async () => (await bed.list(pods, 'ray.io/node-type=head,ray.io/serve=true')).length === 1);
  return Object.assign(bed, { first, serve });
}
