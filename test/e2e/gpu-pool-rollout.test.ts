import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { endpointSlices, nodes, pods, services } from '../../src/api/core-kinds.ts';
import { isAvailable } from '../../src/common/pods/state.ts';
import { patched } from '../../src/plan/resolve.ts';
import { NODE_ADDRESS, NODE_NAME } from '../../src/sandbox/addresses.ts';
import { musterCommand } from '../../src/sandbox/paths.ts';
import { gpuPools } from '../../src/workloads/gpu-pool/pool/api.ts';
import { connections, workloads } from '../../src/workloads/gpu-pool/workload/api.ts';
import { rendered } from '../support/chart.ts';
import { until } from '../support/cluster.ts';
import { kindOf } from '../support/crds.ts';
import { gpuBed } from '../support/gpu-pool-bed.ts';
import { readManifests } from '../support/upstream.ts';

const example = readManifests(resolve(import.meta.dirname, '../../examples/gpu-pool.yaml'));
const ofKind = (kind) => example.find((manifest) => manifest.kind === kind);

/** Stands in for what Kubernetes makes of one of the chart's Services, for an operator that is not in a pod. */
async function serviceToNode(bed, name, [port, targetPort], labels = {}) {
  const metadata = { name, namespace: 'default' };
  await bed.client.create(services, { metadata, spec: { ports: [{ port, targetPort }] } });
  await bed.client.create(endpointSlices, {
    metadata: { ...metadata, labels: { ...labels, 'kubernetes.io/service-name': name } },
    addressType: 'IPv4',
    endpoints: [{ addresses: [NODE_ADDRESS] }],
    ports: [{ name: '', port: targetPort }],
  });
  onTestFinished(async () => {
    for (const kind of [services, endpointSlices]) await bed.client.delete(kind, metadata);
  });
}

/** The accounts of the pool's pods have the chart's rights and no others. */
async function installDependencies(bed) {
  const objects = await rendered({ controllers: { gpupool: true }, gpuPool: { namespace: bed.namespace } });
  const isWanted = ({ metadata: { name } }) => /^tensor-fusion-sys|:(hypervisor|discovery)$/.test(name);
  for (const object of objects.filter(isWanted)) {
    const { metadata } = await bed.create(object);
    const kind = await kindOf(bed.client, object);
    onTestFinished(() => bed.client.delete(kind, metadata));
  }
}

/** The operator runs in the sandbox's network, behind Services, as it would in a pod. */
async function runOperator(bed) {
  await serviceToNode(bed, 'muster-webhook', [443, 9443]);
  await serviceToNode(bed, 'muster-connection', [8080, 8083], { 'muster.dev/connection-endpoint': 'true' });
  const flags = [
    `--kubeconfig=${inject('operatorKubeconfig')}`,
    '--controllers=gpupool',
    `--gpu-pool-namespace=${bed.namespace}`,
    '--connection-bind-address=:8083',
    '--connection-url=http://muster-connection.default.svc:8080',
    '--enable-leader-election=false',
  ];
  const [program, ...args] = [...inject('inNetwork'), ...musterCommand('run', ...flags)];
  const operator = spawn(program, args, { stdio: ['ignore', 'ignore', 'inherit'] });
  const ended = once(operator, 'exit');
  onTestFinished(async () => {
    operator.kill();
    await ended;
  });
}

test.runIf(inject('realPods'))(
  "the example's clients get their own workers, and all components roll",
  async () => {
    const bed = await gpuBed();
    const label = (present) =>
      bed.patch(nodes, NODE_NAME, { metadata: { labels: { 'nvidia.com/gpu.present': present } } });
    await label('true');
    onTestFinished(() => label(null));
    await installDependencies(bed);
    await runOperator(bed);

    // As after a takeover, clients are given a Service whose own pods are gone.
    const former = { selector: { app: 'tensor-fusion' }, ports: [{ port: 8080 }] };
    await bed.client.create(services, {
      metadata: { name: 'tensor-fusion', namespace: bed.namespace },
      spec: former,
    });
    const operatorEndpoint = `http://tensor-fusion.${bed.namespace}:8080`;
    await bed.create(
      patched(ofKind('GPUPool'), { spec: { componentConfig: { client: { operatorEndpoint } } } }),
    );
    await bed.create(patched(ofKind('TensorFusionWorkload'), { spec: { replicas: 0 } }));
    await bed.untilInjecting();
    await bed.create(ofKind('Deployment'));

    const untilSaying = (component, ...lines) =>
      until(async () => {
        const ready = (await bed.podsOf(component)).filter(isAvailable);
        const logs = await Promise.all(ready.map(({ metadata }) => bed.podLog(metadata.name)));
        expect(logs.map((log) => log.split('\n')[0])).toEqual(lines);
        return true;
      }, 60_000);
    await untilSaying('client', 'client 1', 'client 1');

    const [one, other] = await bed.podsOf('client');
    const urlOf = ({ spec }) =>
      spec.containers[0].env.find(({ name }) => name.endsWith('_CONNECTION_URL')).value;
    const ask = (pod, url, seconds = 30) => {
      const token = '$(cat /var/run/secrets/kubernetes.io/serviceaccount/token)';
      const curl = `curl -s -m ${seconds} -w ' %{http_code}' -H "Authorization: Bearer ${token}" "$0"; echo " $?"`;
      return bed.kubectl('exec', pod.metadata.name, '-c', 'app', '--', 'bash', '-c', curl, url);
    };
    await until(async () => (await ask(other, urlOf(one))).endsWith('} 401 0\n'), 60_000);
    expect(await ask(one, urlOf(one).replace('name=', 'name=no-'))).toMatch(/} 404 0\n$/);
    // 28 is curl's timeout.
    expect(await ask(one, urlOf(one), 1)).toBe(' 000 28\n');
    const held = ask(one, urlOf(one), 120);
    await bed.patch(workloads, 'inference', { spec: { replicas: 2 } });
    const [, address, worker] = /^native\+(.+)\+8000\+(.+)-\d+ 200 0\n$/.exec(await held);
    expect((await bed.get(pods, worker)).status.podIP).toBe(address);
    await until(
      async () =>
        /^connected to inference-tf-worker-\w+ on gpu-sandbox-0$/m.test(await bed.podLog(one.metadata.name)),
      60_000,
    );
    await untilSaying('worker', 'worker 1 found hypervisor 1', 'worker 1 found hypervisor 1');

    const upgrade = (component) => {
      const config = JSON.stringify(ofKind('GPUPool').spec.componentConfig[component]).replace(
        '"value":"1"',
        '"value":"2"',
      );
      return bed.patch(gpuPools, 'pool', { spec: { componentConfig: { [component]: JSON.parse(config) } } });
    };
    await Promise.all([upgrade('hypervisor'), upgrade('client')]);
    await untilSaying('hypervisor', '2');
    await upgrade('worker');
    await untilSaying('worker', 'worker 2 found hypervisor 2', 'worker 2 found hypervisor 2');
    await untilSaying('client', 'client 2', 'client 2');

    const synced = { hypervisorConfigSynced: true, workerConfigSynced: true, clientConfigSynced: true };
    await until(async () => {
      expect((await bed.pool()).status).toMatchObject({ phase: 'Running', componentStatus: synced });
      return true;
    });
    const workers = (await bed.podsOf('worker')).map(({ metadata }) => metadata.name);
    await until(async () => {
      const links = await bed.list(connections);
      return links.length === 2 && links.every(({ status }) => workers.includes(status?.workerName));
    });
  },
);
