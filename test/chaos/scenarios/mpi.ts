import { mpiJobs } from '../../../src/workloads/mpi/api.ts';
import { mpiJob, statesOf, VERSIONS } from '../../support/mpi.ts';
import { isLauncher } from '../world.ts';
import { endGracePeriod, NODE_MASKS, preemptions, WITH_BUDGET } from './recovery.ts';
import { hasImage, scenario } from './scenario.ts';

const isWorker = (pod) => !isLauncher(pod);
const isIn = (world, state) => statesOf(world.one(mpiJobs)).includes(state);
const runs = (workers) => (world) => isIn(world, 'Running') && world.runs(workers + 1);

const finish = {
  name: 'finish',
  endsJob: true,
  act: (world) => world.setStatus(world.ready(isLauncher)[0], { phase: 'Succeeded' }),
  done: (world) => isIn(world, 'Succeeded') && world.runs(0, isWorker),
};

function mpiJobScenario(version) {
  const kind = { ...mpiJobs, version };
  const setWorkers = (replicas) => (world) => world.edit(kind, { mpiReplicaSpecs: { Worker: { replicas } } });
  return scenario({
    name: `MPIJob ${version}`,
    kind,
    flags: { controllers: 'mpi' },
    imitate: isWorker,
    create: (world) =>
      world.create(mpiJob(version, { worker: { replicas: 1 }, runPolicy: { cleanPodPolicy: 'Running' } })),
    created: runs(1),
    stages: [
      { name: 'scale up', act: setWorkers(2), done: runs(2) },
      { name: 'scale down', act: setWorkers(1), done: runs(1) },
      {
        name: 'suspend',
        act: (world) => world.edit(kind, { runPolicy: { suspend: true } }),
        done: (world) => isIn(world, 'Suspended') && world.runs(0),
      },
      {
        name: 'edit and resume',
        act(world) {
          const Worker = { template: { spec: { containers: [{ name: 'worker', image: 'mpi:2' }] } } };
          return world.edit(kind, { runPolicy: { suspend: false }, mpiReplicaSpecs: { Worker } });
        },
        done: (world) => runs(1)(world) && world.runs(1, hasImage('mpi:2')),
      },
      finish,
    ],
  });
}

function recoveryScenario(version) {
  const kind = { ...mpiJobs, version };
  const spec = { launcher: { restartPolicy: 'OnFailure' }, runPolicy: { cleanPodPolicy: 'Running' } };
  return scenario({
    name: `MPIJob ${version} in recovery`,
    kind,
    flags: { controllers: 'mpi' },
    masks: NODE_MASKS,
    imitate: isWorker,
    onPod: endGracePeriod,
    create: (world) => world.create(mpiJob(version, { metadata: WITH_BUDGET, ...spec })),
    created: runs(2),
    stages: [...preemptions(kind, [isWorker, isLauncher], 3, runs(2)), finish],
  });
}

export const mpiJobScenarios = [...VERSIONS.map(mpiJobScenario), ...VERSIONS.map(recoveryScenario)];
