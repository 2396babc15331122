import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { expect, inject, onTestFinished, test } from 'vitest';
import { pods, services } from '../../../src/api/core-kinds.ts';
import { loopbackOf } from '../../../src/sandbox/addresses.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { rayJobs } from '../../../src/workloads/ray/job/api.ts';
import { rayServices } from '../../../src/workloads/ray/service/api.ts';
import { until } from '../../support/cluster.ts';
import { describeWithPeer, runPeer } from '../../support/peer.ts';
import { jobClusterSpec, rayJob } from '../../support/ray-job.ts';
import { rayService } from '../../support/ray-service.ts';
import { StandInServe } from '../../support/stand-in-serve.ts';
import { followPods, swapBed } from '../../support/swap.ts';

/** By cluster. Each answers for the dashboard and for Serve's proxy. */
function standInHeads(bed) {
  const heads = new Map();
  followPods(bed, (pod) => {
    const { 'ray.io/cluster': cluster, 'ray.io/node-type': type } = pod.metadata.labels;
    if (type !== 'head' || !pod.status?.podIP || heads.has(cluster)) return;
    heads.set(cluster, new StandInServe());
    for (const port of [8265, 8000]) void heads.get(cluster).listen(pod, port);
  });
  return heads;
}

/** KubeRay calls Services by name and pods by address. As its HTTP_PROXY, this takes both to the stand-ins, and nowhere else. */
async function proxyToStandIns(bed) {
  async function addressOf(host) {
    if (/^[\d.]+$/.test(host)) return loopbackOf(host);
    const { selector } = (await bed.get(services, host.split('.')[0])).spec;
    const [pod] = await bed.list(
      pods,
      new URLSearchParams(selector).toString().replaceAll('&', ',').replaceAll('%2F', '/'),
    );
    return loopbackOf(pod.status.podIP);
  }
  const server = createServer(async (incoming, response) => {
    // KubeRay also asks after a pod that has no address yet.
    const { hostname, port, pathname, search } = URL.parse(incoming.url) ?? {};
    const host = await addressOf(hostname).catch(() => undefined);
    if (!host) return void response.writeHead(502).end();
    const onward = request({ host, port, path: pathname + search, method: incoming.method }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode)),
    );
    incoming.pipe(onward.on('error', () => response.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

for (const [version, variable, folder] of [
  ['1.7', 'MUSTER_KUBERAY', ''],
  ['1.1', 'MUSTER_KUBERAY_1_1', 'kuberay-1.1/'],
]) {
  describeWithPeer(`KubeRay ${version}`, variable)(`KubeRay ${version}`, () => {
    test('a cluster, two jobs and a service that was scaled go to Muster and back with no pod deleted', async () => {
      const bed = await swapBed(
        'ray',
        ['clusters', 'jobs', 'services'].map((kind) => `${folder}ray.io_ray${kind}`),
      );
      const heads = standInHeads(bed);
      const proxy = await proxyToStandIns(bed);
      const flags = [
        '--metrics-addr=0',
        '--health-probe-bind-address=0',
        `--watch-namespace=${bed.namespace}`,
        `--leader-election-namespace=${bed.namespace}`,
      ];
      const env = { KUBECONFIG: inject('kubeconfig'), HTTP_PROXY: proxy, NO_PROXY: '', no_proxy: '' };
      const startOld = () => runPeer([process.env[variable], ...flags], env);
      const scale = (cluster, value) =>
        bed.patch(
          rayClusters,
          cluster,
          [{ op: 'replace', path: '/spec/workerGroupSpecs/0/replicas', value }],
          { type: 'json' },
        );
      const statusOf = async (kind, name) => (await bed.get(kind, name)).status ?? {};

      const stopOld = startOld();
      await bed.create({
        apiVersion: 'ray.io/v1',
        kind: 'RayCluster',
        metadata: { name: 'plain' },
        spec: jobClusterSpec(),
      });
      await bed.create(rayJob({ submissionMode: 'HTTPMode', jobId: 'direct' }, { name: 'direct' }));
      await bed.create(rayJob({ jobId: 'submitted' }, { name: 'submitted' }));
      await bed.create(rayService({ cluster: jobClusterSpec() }));
      const headOf = async (job) => heads.get((await statusOf(rayJobs, job)).rayClusterName);
      (await until(() => headOf('submitted'))).setJob('submitted', 'RUNNING');
      for (const job of ['direct', 'submitted'])
        await until(async () => (await statusOf(rayJobs, job)).jobStatus === 'RUNNING');
      const activeCluster = async () =>
        (await statusOf(rayServices, 'demo')).activeServiceStatus?.rayClusterName;
      const serving = await until(activeCluster);
      await scale(serving, 3);

      // Four clusters of two pods, the service's two more workers, and a submitter.
      await bed.swapAndBack({
        stopOld,
        startOld,
        sharesLease: true,
        pods: 11,
        grow: (step) => scale('plain', 1 + step),
        async underMuster() {
          (await headOf('direct')).setJob('direct', 'SUCCEEDED');
          await until(async () => (await statusOf(rayJobs, 'direct')).jobDeploymentStatus === 'Complete');
        },
      });

      // KubeRay sends the config again once it has looked at the service.
      const sent = heads.get(serving).accepted.length;
      await bed.patch(rayServices, 'demo', {
        spec: { serveConfigV2: `${rayService().spec.serveConfigV2}    route_prefix: /a\n` },
      });
      await until(
        () =>
          heads.get(serving).accepted.length > sent && heads.get(serving).config.applications[0].route_prefix,
      );
      await bed.untilPods(13);
      expect(await activeCluster()).toBe(serving);
      expect((await bed.get(rayClusters, serving)).spec.workerGroupSpecs[0].replicas).toBe(3);
      expect((await headOf('direct')).submissions).toHaveLength(1);
    });
  });
}
