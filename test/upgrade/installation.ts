// Muster as Helm installs it. No pod really runs here, so the Deployment has no replicas and a process takes their place.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { onTestFailed, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { helm } from '../../scripts/helm.ts';
import { folderWith, kubeconfigOf } from '../support/files.ts';
import { bundleOf, outputOf } from './builds.ts';
import { kindNamed, OPERATOR_NAMESPACE, until } from './cluster.ts';

export const POOL_NAMESPACE = 'pool';

const VALUES = {
  replicas: 0,
  controllers: { gpupool: true },
  useKubernetesProxy: true,
  gpuPool: { namespace: POOL_NAMESPACE, webhookFailurePolicy: 'Fail' },
  extraArgs: ['--gpu-worker-scheduler=default-scheduler'],
};

/** Longer than the operator holds back a status or an Event. */
const STILL = 2000;

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

async function freePorts(...names) {
  const servers = names.map(() => createServer());
  const ports = await Promise.all(servers.map(listen));
  for (const server of servers) server.close();
  return Object.fromEntries(names.map((name, index) => [name, ports[index]]));
}

export async function installation(cluster) {
  const { client, kubeconfig, audit } = cluster;
  let replica;

  // In place of the webhook's Service.
  const service = createServer((socket) =>
    pipeline(socket, connect(replica.ports.webhook, '127.0.0.1'), socket, () => {}),
  );
  const webhookUrl = `https://127.0.0.1:${await listen(service)}`;
  onTestFinished(() => void service.close());

  async function accountKubeconfig() {
    const { stdout } = await cluster.kubectl('create', 'token', 'muster', '-n', OPERATOR_NAMESPACE);
    const server = parse(readFileSync(kubeconfig, 'utf8')).clusters[0].cluster;
    const config = kubeconfigOf(server, { token: stdout.trim() });
    config.contexts[0].context.namespace = OPERATOR_NAMESPACE;
    return join(folderWith({ config }), 'config');
  }

  async function startReplica(build) {
    const address = { namespace: OPERATOR_NAMESPACE, name: 'muster' };
    const [container] = (await client.get(kindNamed('Deployment'), address)).spec.template.spec.containers;
    const ports = await freePorts('health', 'metrics', 'webhook', 'connection');
    const child = spawn(process.execPath, [
      bundleOf(build),
      ...container.args.map((each) => each.replace('=:8083', `=127.0.0.1:${ports.connection}`)),
      `--kubeconfig=${await accountKubeconfig()}`,
      `--health-probe-bind-address=127.0.0.1:${ports.health}`,
      `--metrics-addr=127.0.0.1:${ports.metrics}`,
      `--webhook-bind-address=127.0.0.1:${ports.webhook}`,
      `--webhook-url=${webhookUrl}`,
    ]);
    const ended = once(child, 'close');
    let log = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (log += text));
    onTestFinished(() => void child.kill('SIGKILL'));
    onTestFailed(() => {
      const lines = log.split('\n').filter((line) => !line.includes('"level":"info"'));
      console.error(`The last warnings of ${bundleOf(build)}:\n${lines.slice(-20).join('\n')}`);
    });

    const get = ({ port, path }) => fetch(`http://127.0.0.1:${ports[port]}${path}`);
    await until(async () => child.exitCode !== null || (await get(container.readinessProbe.httpGet)).ok);
    if (child.exitCode !== null) throw new Error(`the operator did not start: ${log}`);
    const families = container.args.find((each) => each.startsWith('--controllers=')).split(',');
    return {
      ports,
      get,
      /** What the kubelet asks for. */
      probes: [container.livenessProbe.httpGet, container.readinessProbe.httpGet],
      leads: () => log.match(/"msg":"started"/g)?.length === families.length,
      stop: () => (child.kill('SIGTERM'), ended),
    };
  }

  const metrics = async () => (await replica.get({ port: 'metrics', path: '/metrics' })).text();

  return {
    metrics,
    get replica() {
      return replica;
    },

    /** `install` also creates the CRDs, and `upgrade` leaves them as they are. */
    helm: (verb, build) =>
      helm(
        verb,
        'muster',
        join(build, 'charts/muster'),
        `--kubeconfig=${kubeconfig}`,
        `--namespace=${OPERATOR_NAMESPACE}`,
        `--values=${join(folderWith({ values: VALUES }), 'values')}`,
        ...(verb === 'install' ? ['--create-namespace'] : []),
      ),

    async applyCrds(build) {
      const crds = await outputOf(build, 'crds', '--controllers=*,gpupool');
      await cluster.kubectl(
        'apply',
        '--server-side',
        '--force-conflicts',
        '-f',
        join(folderWith({ crds }), 'crds'),
      );
    },

    /** As a Deployment rolls: the old replica is stopped once the new one is ready, and hands over its Leases. */
    async roll(build) {
      const old = replica;
      replica = await startReplica(build);
      await old?.stop();
      await until(replica.leads);
    },

    /** Until the operator has nothing queued, and has stopped writing. */
    async settle() {
      const writes = audit.mark();
      let [size, since] = [-1, 0];
      await until(async () => {
        if (audit.size !== size) [size, since] = [audit.size, performance.now()];
        if (performance.now() - since < STILL)
          throw new Error(`the operator keeps writing: ${JSON.stringify(writes().slice(-5))}`);
        const depths = (await metrics()).match(/^workqueue_depth.*/gm);
        return depths.every((line) => line.endsWith(' 0'));
      });
    },
  };
}
