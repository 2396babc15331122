import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { endpointSlices, nodes, services } from '../../src/api/core-kinds.ts';
import { isAvailable } from '../../src/common/pods/state.ts';
import { NODE_ADDRESS, NODE_NAME } from '../../src/sandbox/addresses.ts';
import { musterCommand } from '../../src/sandbox/paths.ts';
import { gpuPools } from '../../src/workloads/gpu-pool/pool/api.ts';
import { connections } from '../../src/workloads/gpu-pool/workload/api.ts';
import { until } from '../support/cluster.ts';
import { gpuBed } from '../support/gpu-pool-bed.ts';
import { readManifests } from '../support/upstream.ts';

const example = readManifests(resolve(import.meta.dirname, '../../examples/gpu-pool.yaml'));
const ofKind = (kind) => example.find((manifest) => manifest.kind === kind);

/** The operator runs in the sandbox's network, behind a Service, as it would in a pod. */
async function runOperator(bed) {
  const metadata = { name: 'muster-webhook', namespace: 'default' };
  await bed.client.create(services, { metadata, spec: { ports: [{ port: 443, targetPort: 9443 }] } });
  await bed.client.create(endpointSlices, {
    metadata: { ...metadata, labels: { 'kubernetes.io/service-name': metadata.name } },
    addressType: 'IPv4',
    endpoints: [{ addresses: [NODE_ADDRESS] }],
    ports: [{ name: '', port: 9443 }],
  });
  const flags = [
    `--kubeconfig=${inject('operatorKubeconfig')}`,
    '--controllers=gpupool',
    `--gpu-pool-namespace=${bed.namespace}`,
    '--gpu-worker-scheduler=default-scheduler',
    '--enable-leader-election=false',
  ];
  const [program, ...args] = [...inject('inNetwork'), ...musterCommand('run', ...flags)];
  const operator = spawn(program, args, { stdio: ['ignore', 'ignore', 'inherit'] });
  const ended = once(operator, 'exit');
  onTestFinished(async () => {
    operator.kill();
    await ended;
    for (const kind of [services, endpointSlices]) await bed.client.delete(kind, metadata);
  });
}

test.runIf(inject('realPods'))("the example's hypervisor, workers and clients all roll", async () => {
  const bed = await gpuBed();
  const giveGpus = async (present, count) => {
    await bed.patch(nodes, NODE_NAME, { metadata: { labels: { 'nvidia.com/gpu.present': present } } });
    await bed.patch(
      nodes,
      NODE_NAME,
      { status: { capacity: { 'nvidia.com/gpu': count } } },
      { subresource: 'status' },
    );
  };
  await giveGpus('true', '8');
  onTestFinished(() => giveGpus(null, null));
  await runOperator(bed);
  for (const kind of ['ConfigMap', 'GPUPool', 'TensorFusionWorkload']) await bed.create(ofKind(kind));
  await bed.untilInjecting();
  await bed.create(ofKind('Deployment'));

  const untilSaying = (component, ...lines) =>
    until(async () => {
      const ready = (await bed.podsOf(component)).filter(isAvailable);
      const logs = await Promise.all(ready.map(({ metadata }) => bed.podLog(metadata.name)));
      expect(logs.map((log) => log.split('\n')[0])).toEqual(lines);
      return true;
    }, 60_000);
  await untilSaying('worker', 'worker 1 found hypervisor 1', 'worker 1 found hypervisor 1');
  await untilSaying('client', 'client 1', 'client 1');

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
});
