// A RayCluster with children in the shape that KubeRay 1.7 gives them, which the release takes over.
import { rayCluster, rayTemplate } from '../../support/ray-cluster.ts';
import { until } from '../cluster.ts';
import { editWorkers } from './ray.ts';
import type { Scenario } from './scenario.ts';

const labelsOf = (type) => ({
  'app.kubernetes.io/created-by': 'kuberay-operator',
  'app.kubernetes.io/name': 'kuberay',
  'ray.io/cluster': 'demo',
  'ray.io/identifier': `demo-${type}`,
  'ray.io/node-type': type,
});

const pod = (generateName, type, labels, annotations?) => ({
  kind: 'Pod',
  metadata: {
    generateName,
    annotations,
    labels: { ...labelsOf(type), 'ray.io/is-ray-node': 'yes', ...labels },
  },
  ...rayTemplate({ command: ['ray', 'start', '--block'] }),
});

const CHILDREN = [
  {
    kind: 'Service',
    metadata: { name: 'demo-head-svc', labels: labelsOf('head') },
    spec: {
      clusterIP: 'None',
      publishNotReadyAddresses: true,
      selector: labelsOf('head'),
      ports: [
        { name: 'dashboard', port: 8265 },
        { name: 'gcs-server', port: 6379 },
      ],
    },
  },
  pod(
    'demo-head-',
    'head',
    { 'ray.io/group': 'headgroup' },
    {
      'ray.io/ft-enabled': 'false',
      'ray.io/kuberay-version': 'v1.7.0',
      'ray.io/upgrade-strategy-recreate-hash': 'AHASHTHATONLYKUBERAYCANWORKOUT00',
    },
  ),
  ...['0', '1'].map((index) =>
    pod('demo-small-worker-', 'worker', {
      'ray.io/group': 'small',
      'ray.io/worker-group-replica-index': index,
    }),
  ),
];

export const takenOver: Scenario = {
  name: 'raycluster-from-kuberay',
  async prepare(world) {
    const cluster = await world.create(rayCluster({ upgradeStrategy: { type: 'Recreate' } }));
    const { apiVersion, kind, metadata } = cluster;
    const owner = { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true };
    for (const child of CHILDREN)
      await world.create({ ...child, metadata: { ...child.metadata, ownerReferences: [owner] } });
    await world.setStatus(cluster, { state: 'ready', readyWorkerReplicas: 2, desiredWorkerReplicas: 2 });
  },
  start: (world) =>
    until(
      () =>
        world.runs(3) &&
        world.ready().some(({ metadata }) => metadata.annotations?.['ray.io/kuberay-version'] === 'muster'),
    ),
  edit: editWorkers,
  pods: { start: 3, edit: 3 },
};
