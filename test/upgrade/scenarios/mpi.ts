import { expect } from 'vitest';
import { conditionOf, exited, mpiJob, VERSIONS } from '../../support/mpi.ts';
import { until } from '../cluster.ts';
import { holds, type Scenario } from './scenario.ts';

const isLauncher = ({ metadata }) => metadata.name.includes('-launcher');
const untilIn = (world, state) => until(() => holds(world.one('MPIJob'), state));
const untilRunning = (world, workers) =>
  until(() => world.runs(workers + 1) && holds(world.one('MPIJob'), 'Running'));

async function endLauncher(world, exitCode) {
  const launcher = await until(() => world.ready(isLauncher)[0]);
  await world.setStatus(launcher, exited(launcher, exitCode));
  await until(() => !world.ready().some(({ metadata }) => metadata.uid === launcher.metadata.uid));
}

async function start(world, version, more = {}) {
  await world.create(mpiJob(version, { worker: { replicas: 1 }, ...more }));
  await untilRunning(world, 1);
}

async function succeed(world) {
  await endLauncher(world, 0);
  await untilIn(world, 'Succeeded');
}

const running = (version): Scenario => ({
  name: `mpijob-${version}-running`,
  start: (world) => start(world, version),
  async edit(world) {
    await world.edit('MPIJob', { mpiReplicaSpecs: { Worker: { replicas: 2 } } });
    await untilRunning(world, 2);
    await succeed(world);
  },
  pods: { start: 2, edit: 1 },
});

const finished = (version): Scenario => ({
  name: `mpijob-${version}-finished`,
  async start(world) {
    await start(world, version, { runPolicy: { cleanPodPolicy: 'Running' } });
    await succeed(world);
    await until(() => world.all('Pod').every(isLauncher));
  },
  async finish(world) {
    expect(conditionOf(world.one('MPIJob'), 'Succeeded').status).toBe('True');
  },
  pods: { start: 2 },
});

const KILLED = 137;
const BY_EXIT_CODE = { launcher: { restartPolicy: 'ExitCode' } };

/**
 * The swap comes while the second of its three launchers is being replaced. The first has left no trace but the count,
 * so with that lost there would be a fourth.
 */
const retrying: Scenario = {
  name: 'mpijob-v1-retrying',
  async start(world) {
    await start(world, 'v1', { ...BY_EXIT_CODE, runPolicy: { backoffLimit: 2 } });
    await endLauncher(world, KILLED);
    await untilRunning(world, 1);
    world.unpin = await world.pin(world.ready(isLauncher)[0]);
    await endLauncher(world, KILLED);
    await until(() => world.all('Pod').find(isLauncher).metadata.deletionTimestamp);
  },
  async finish(world) {
    await world.unpin();
    await untilRunning(world, 1);
    await endLauncher(world, KILLED);
    await until(() => holds(world.one('MPIJob'), 'Failed') || world.ready(isLauncher)[0]);
    expect(conditionOf(world.one('MPIJob'), 'Failed')?.message).toContain('backoffLimit');
  },
  pods: { start: 3, finish: 1 },
};

export const MPI_SCENARIOS = [
  ...VERSIONS.flatMap((version) => [running(version), finished(version)]),
  retrying,
];

/** A counter shows its labels only once it has counted something. */
export async function countMpiEvents(world) {
  await start(world, 'v1', BY_EXIT_CODE);
  await endLauncher(world, KILLED);
  await untilIn(world, 'Restarting');
  await endLauncher(world, 1);
  await untilIn(world, 'Failed');
  await world.delete(world.one('MPIJob'));
}
