import { expect, test } from 'vitest';
import { events } from '../../../src/api/core-kinds.ts';
import { timestamp } from '../../../src/lib/time.ts';
import { claims, networkPolicies } from '../../../src/workloads/ray/cluster/api/children.ts';
import { rayClusters } from '../../../src/workloads/ray/cluster/api/index.ts';
import { testBed, until } from '../../support/cluster.ts';
import { rayCluster } from '../../support/ray-cluster.ts';
import { untilHead } from '../../support/ray-job-bed.ts';

test("policies and a claim are quiet under the API server's defaults", async () => {
  const bed = await testBed();
  const rules = { egressRules: [{ to: [{ namespaceSelector: {} }], ports: [{ port: 53 }] }, { to: [] }] };
  const gcsFaultToleranceOptions = {
    backend: 'rocksdb',
    storage: { size: '1024Mi', deletionPolicy: 'Retain' },
  };
  await bed.create(rayCluster({ suspend: true, networkPolicy: { head: rules }, gcsFaultToleranceOptions }));
  await until(
    async () => (await bed.list(claims)).length === 1 && (await bed.list(networkPolicies)).length === 2,
  );
  await until(async () => (await bed.get(rayClusters, 'demo')).status?.state === 'suspended');
  await bed.expectQuiet();
});

test("a Node's Events are repeated on the clusters that have pods there", async () => {
  const flags = { featureGates: 'RayNodeEventForwarder=true', nodeEventForwarderReasons: 'XIDError' };
  const bed = await testBed({ flags });
  await bed.create(rayCluster({ groups: [] }));
  const { nodeName } = (await untilHead(bed, 'demo')).spec;
  const report = (name, reason) =>
    bed.client.create(events, {
      metadata: { generateName: 'node-', namespace: 'default' },
      involvedObject: { kind: 'Node', name },
      source: { component: 'detector' },
      lastTimestamp: timestamp(Date.now()),
      type: 'Warning',
      reason,
      message: 'GPU 3 fell off the bus',
    });
  await report('another-node', 'XIDError');
  await report(nodeName, 'Rebooted');
  await report(nodeName, 'XIDError');
  const repeated = async () =>
    (await bed.events('demo')).filter(({ message }) => message.startsWith('Node '));
  await until(async () => (await repeated()).length > 0);
  expect(await repeated()).toMatchObject([
    { type: 'Warning', reason: 'XIDError/detector', message: `Node ${nodeName}: GPU 3 fell off the bus` },
  ]);
});
