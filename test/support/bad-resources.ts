// Resources that pass a limit, each with the start of what its condition must say.
import { gpuWorkload } from './gpu-pool.ts';
import { modelServing, role } from './model-serving.ts';
import { mpiJob } from './mpi.ts';
import { rayCluster, rayTemplate, workerGroup } from './ray-cluster.ts';
import { jobClusterSpec, rayCronJob, rayJob } from './ray-job.ts';
import { rayService } from './ray-service.ts';

const HUGE = 2_000_000_000;
const MEGABYTE = 'x'.repeat(1_000_000);
export const heavy = { env: [{ name: 'BLOB', value: MEGABYTE }] };
export const many = (length, make) => Array.from({ length }, (_, index) => make(index));
const ports = (length) => many(length, (index) => ({ name: `serve-${index}`, containerPort: index + 1 }));
const ALIAS_BOMB = [
  'a0: &a0 [x]',
  ...many(30, (level) => `a${level + 1}: &a${level + 1} [${many(9, () => `*a${level}`).join()}]`),
].join('\n');

const withGroup = (replicas, more?) => rayCluster({ groups: [workerGroup('big', replicas, more)] });
const tweaks = (env) => ({ name: 'demo-pod-tweaks', type: 'BuiltIn', config: { env } });
const GROUP = 'workerGroupSpecs[0]';
const WORKERS = 'spec.mpiReplicaSpecs.Worker.replicas';
const ROLE = 'spec.template.roles[0]';

export const BAD_RESOURCES = [
  [withGroup(HUGE), `spec.${GROUP}.replicas: makes 2000000001 pods in all, and the limit is 100000`],
  [withGroup(1, { minReplicas: HUGE }), `spec.${GROUP}.minReplicas: makes 2000000001 pods`],
  [withGroup(2, { numOfHosts: 60_000 }), `spec.${GROUP}.numOfHosts: makes 120001 pods`],
  [withGroup(0, { numOfHosts: HUGE }), `spec.${GROUP}.numOfHosts: must be at most 100000`],
  [withGroup(2000, { template: rayTemplate(heavy) }), `spec.${GROUP}.replicas: makes 1908 MiB of pods`],
  [
    rayCluster({ groups: many(1001, (index) => workerGroup(`g${index}`, 0)) }),
    'spec.workerGroupSpecs: has 1001 entries, and the limit is 1000',
  ],
  [
    rayCluster({ head: { template: rayTemplate({ ports: ports(1001) }) } }),
    'spec.headGroupSpec.template.spec.containers[0].ports: has 1001 entries',
  ],
  [
    rayJob({ rayClusterSpec: jobClusterSpec({ workerGroupSpecs: [workerGroup('big', HUGE)] }) }),
    `spec.rayClusterSpec.${GROUP}.replicas: makes 2000000001 pods`,
  ],
  [rayJob({ runtimeEnvYAML: ALIAS_BOMB }), 'spec.runtimeEnvYAML: is not valid YAML: aliases expand it'],
  [rayJob({ runtimeEnvYAML: `a: ${MEGABYTE}` }), 'spec.runtimeEnvYAML: is longer than 256 KiB'],
  [rayJob({ runtimeEnvYAML: ']'.repeat(200_000) }), 'spec.runtimeEnvYAML: has more than 100000 YAML tokens'],
  [rayCronJob({ schedule: '0 0 31 2 *' }), 'spec.schedule: is not a schedule that ever runs'],
  [rayCronJob({ schedule: `${'1,'.repeat(400_000)}1 * * * *` }), 'spec.schedule: is not a schedule'],
  [rayCronJob({ schedule: `@every ${'9'.repeat(400)}h` }), 'spec.schedule: @every needs a duration'],
  [
    rayCronJob({ jobTemplate: rayJob({ runtimeEnvYAML: ALIAS_BOMB }).spec }),
    'spec.jobTemplate.runtimeEnvYAML: is not valid YAML: aliases expand it',
  ],
  [
    rayCronJob({ jobTemplate: rayJob({ rayClusterSpec: withGroup(HUGE).spec }).spec }),
    `spec.jobTemplate.rayClusterSpec.${GROUP}.replicas: makes 2000000001 pods`,
  ],
  [rayService({ cluster: withGroup(HUGE).spec }), `spec.rayClusterConfig.${GROUP}.replicas: makes`],
  [rayService({ serveConfigV2: ALIAS_BOMB }), 'spec.serveConfigV2: is not valid YAML: aliases expand it'],
  [rayService({ serveConfigV2: `a: ${MEGABYTE}` }), 'spec.serveConfigV2: is longer than 256 KiB'],
  [
    rayService({ serveService: { spec: { ports: many(1001, (index) => ({ port: index + 1 })) } } }),
    'spec.serveService.spec.ports: has 1001 entries',
  ],
  [mpiJob('v1', { worker: { replicas: HUGE } }), `${WORKERS}: must be from 0 to 99999`],
  [mpiJob('v2beta1', { worker: { replicas: HUGE } }), `${WORKERS}: must be from 1 to 99999`],
  [mpiJob('v2beta1', { worker: { replicas: 90_000 } }), `${WORKERS}: makes a hostfile above the 1 MiB`],
  [mpiJob('v1', { worker: { replicas: 2000, container: heavy } }), `${WORKERS}: makes 1908 MiB of pods`],
  [modelServing({ replicas: HUGE }), 'spec.replicas: makes 4000000000 pods, above the limit of 100000'],
  [
    modelServing({ replicas: 300, roles: [role('decode', { replicas: 400 })] }),
    `${ROLE}.replicas: makes 240000 pods`,
  ],
  [
    modelServing({ replicas: 0, roles: [role('decode', { workers: HUGE })] }),
    `${ROLE}.workerReplicas: makes 2000000000 pods`,
  ],
  [
    modelServing({ replicas: 2000, roles: [role('decode', { workers: 0, container: heavy })] }),
    'spec.replicas: makes 1908 MiB of pods',
  ],
  [modelServing({ replicas: 10_001 }), 'spec.replicas: must be at most 10000'],
  [modelServing({ plugins: many(33, () => tweaks([])) }), 'spec.plugins: has 33 entries'],
  [
    modelServing({
      plugins: [tweaks(heavy.env)],
      roles: [role('decode', { podSpec: { initContainers: many(4, (index) => ({ name: `c${index}` })) } })],
    }),
    'spec.plugins: make a pod larger than the 3 MiB',
  ],
  [
    gpuWorkload('deep', { autoScalingConfig: many(101, String).reduce((inner) => ({ inner }), {}) }),
    'spec.autoScalingConfig: is nested more than 100 levels deep',
  ],
  [gpuWorkload('big', { replicas: HUGE }), 'spec.replicas: must be from 0 to 100000'],
  [gpuWorkload('big', { replicas: 2000, gpuModel: MEGABYTE }), 'spec.replicas: makes 1908 MiB of pods'],
].map(([manifest, says], index) => ({
  manifest: { ...manifest, metadata: { name: `bad-${index}`, namespace: 'default' } },
  says,
}));
