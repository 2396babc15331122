import { describe, expect, test } from 'vitest';
import { pods } from '../../../src/api/core-kinds.ts';
import { assumeHealthy } from '../../../src/simulate/assumed-health.ts';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { mpiJob, VERSIONS } from '../../support/mpi.ts';

const RESTORED = { 'velero.io/restore-name': 'monday' };

/** Without its UID, status or owners. */
function copyOf({ metadata: { name, namespace, labels, annotations }, status, ...rest }, more = {}) {
  return { ...rest, metadata: { name, namespace, labels: { ...labels, ...more }, annotations } };
}

function restore({ job, children }) {
  const before = (sim) => {
    for (const child of children)
      assumeHealthy(sim.store.create(copyOf(child, RESTORED)), sim.store, sim.now, () => true);
  };
  const manifest = copyOf(job, RESTORED);
  return simulateMpi({ ...manifest, metadata: { ...manifest.metadata, uid: 'restored' } }, { before });
}

const ownerless = ({ sim }) =>
  sim.store.all().filter(({ kind, metadata }) => kind !== 'MPIJob' && !metadata.ownerReferences);
const madeOrDeleted = ({ sim }) => sim.writes.filter(({ verb }) => /create|delete/.test(verb));

describe.for(VERSIONS)('a restored %s job', (version) => {
  test('adopts its children, in its own version, and runs on', () => {
    const world = restore(simulateMpi(mpiJob(version)));
    expect([ownerless(world), madeOrDeleted(world), world.states]).toEqual([[], [], ['Created', 'Running']]);
    expect(world.worker(0).metadata.ownerReferences[0].apiVersion).toBe(`kubeflow.org/${version}`);
    world.finish();
    expect(world.states.at(-1)).toBe('Succeeded');
  });

  test("stays finished, while a user's copy runs", () => {
    const first = simulateMpi(mpiJob(version, { runPolicy: { cleanPodPolicy: 'All' } }));
    first.finish();
    const world = restore({ job: first.job, children: first.children.filter(({ kind }) => kind !== 'Job') });
    expect([ownerless(world), madeOrDeleted(world), world.job.status]).toEqual([[], [], first.job.status]);
    const copy = copyOf(world.job);
    expect(simulateMpi({ ...copy, metadata: { ...copy.metadata, uid: 'copy' } }).states).toEqual([
      'Created',
      'Running',
    ]);
  });

  test('leaves alone a pod that has its labels and is none of its members', () => {
    const first = simulateMpi(mpiJob(version));
    const debug = { ...first.worker(0), metadata: { ...first.worker(0).metadata, name: 'debug' } };
    const world = restore({ job: first.job, children: [...first.children, debug] });
    expect(ownerless(world)).toEqual([world.get(pods, 'debug')]);
  });
});

test('a restored v1 job keeps the count of its retries', () => {
  const first = simulateMpi(
    mpiJob('v1', { launcher: { restartPolicy: 'ExitCode' }, runPolicy: { backoffLimit: 1 } }),
  );
  first.exit(first.launcher, 137);
  const world = restore(first);
  world.exit(world.launcher, 137);
  expect(world.states.at(-1)).toBe('Failed');
});

test('a restored launcher pod that its restored Job does not select is deleted, so that mpirun runs once', () => {
  const first = simulateMpi(mpiJob('v2beta1'));
  const old = { ...first.launcher, metadata: { ...first.launcher.metadata, name: 'pi-launcher-old' } };
  const world = restore({ job: first.job, children: [...first.children, old] });
  expect([world.writes('delete'), world.podNames.length]).toEqual([['pi-launcher-old'], 3]);
});
