// One workload of each kind that can be a gang: a head or launcher, and three workers with a GPU each.
import { pods } from '../../src/api/core-kinds.ts';
import { isFinished } from '../../src/common/pods/state.ts';
import { mpiJobs } from '../../src/workloads/mpi/api.ts';
import { rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { rayJobs } from '../../src/workloads/ray/job/api.ts';
import { mpiJob, statesOf, VERSIONS } from './mpi.ts';

export const GANG_SIZE = 4;

function template(gang, limits = {}) {
  const container = { name: 'main', image: 'none', resources: { requests: { cpu: '1' }, limits } };
  return { metadata: { labels: { gang } }, spec: { containers: [container] } };
}

const withGpu = (gang) => template(gang, { 'nvidia.com/gpu': '1' });

const clusterSpec = (gang) => ({
  headGroupSpec: { rayStartParams: {}, template: template(gang) },
  workerGroupSpecs: [
    {
      groupName: 'gpu',
      replicas: 3,
      minReplicas: 3,
      maxReplicas: 3,
      rayStartParams: {},
      template: withGpu(gang),
    },
  ],
});

const templatesOf = (spec) => [spec.headGroupSpec.template, spec.workerGroupSpecs[0].template];
const ray = (kind, name, labels, spec) => ({
  apiVersion: 'ray.io/v1',
  kind,
  metadata: { name, labels },
  spec,
});

/** `isActive`, `isReady` and `suspension` are what Kueue reads and writes. */
export const WORKLOADS = [
  {
    title: 'RayCluster',
    kind: rayClusters,
    manifest: (name, labels?) => ray('RayCluster', name, labels, clusterSpec(name)),
    templates: ({ spec }) => templatesOf(spec),
    suspension: ({ spec }) => spec,
    isActive: ({ status }) => status?.state === 'ready',
    isReady: ({ status }) => status?.state === 'ready',
  },
  {
    title: 'RayJob',
    kind: rayJobs,
    manifest: (name, labels?) =>
      ray('RayJob', name, labels, {
        entrypoint: 'true',
        shutdownAfterJobFinishes: true,
        rayClusterSpec: clusterSpec(name),
      }),
    templates: ({ spec }) => templatesOf(spec.rayClusterSpec),
    suspension: ({ spec }) => spec,
    isActive: ({ status }) => !['Suspended', undefined].includes(status?.jobDeploymentStatus),
    isReady: ({ status }) => status?.rayClusterStatus?.state === 'ready',
  },
  ...VERSIONS.map((version) => ({
    title: `MPIJob ${version}`,
    kind: { ...mpiJobs, version },
    manifest: (name, labels?) => ({
      ...mpiJob(version, { name, metadata: { labels } }),
      spec: {
        runPolicy: { cleanPodPolicy: 'Running' },
        mpiReplicaSpecs: {
          Launcher: { template: template(name) },
          Worker: { replicas: 3, template: withGpu(name) },
        },
      },
    }),
    templates: ({ spec }) => Object.values(spec.mpiReplicaSpecs).map((role) => role.template),
    suspension: ({ spec }) => spec.runPolicy,
    isActive: ({ status }) => Object.values(status?.replicaStatuses ?? {}).some(({ active }) => active),
    isReady: (job) => statesOf(job).includes('Running'),
  })),
];

/** Those that hold a node or wait for one. */
export const membersOf = async (bed, gang) =>
  (await bed.list(pods, `gang=${gang}`)).filter((pod) => !isFinished(pod));
