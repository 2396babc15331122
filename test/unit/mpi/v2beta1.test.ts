import { describe, expect, test } from 'vitest';
import { configMaps, secrets, services } from '../../../src/api/core-kinds.ts';
import { MINUTE, SECOND } from '../../../src/lib/time.ts';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { mpiJob } from '../../support/mpi.ts';

const run = (fields = {}, options = {}) => simulateMpi(mpiJob('v2beta1', fields), options);
const envOf = (pod) =>
  Object.fromEntries(pod.spec.containers[0].env.map(({ name, value }) => [name, value ?? '']));
const hostfileOf = (world) => world.get(configMaps, 'pi-config').data.hostfile;
const INDEX = 'training.kubeflow.org/replica-index';

describe('the pods', () => {
  test.for([
    [
      'OpenMPI',
      ' slots=4',
      { OMPI_MCA_orte_set_default_slots: '4', PRTE_MCA_prte_default_hostfile: '/etc/mpi/hostfile' },
    ],
    ['Intel', ':4', { I_MPI_HYDRA_HOST_FILE: '/etc/mpi/hostfile', I_MPI_PERHOST: '4' }],
    [
      'MPICH',
      ':4',
      { HYDRA_HOST_FILE: '/etc/mpi/hostfile', HYDRA_LAUNCH_EXTRA_ARGS: '-o ConnectionAttempts=10' },
    ],
  ])('tell %s of the hosts in its own way', ([mpiImplementation, slots, env]) => {
    const world = run({ mpiImplementation, slotsPerWorker: 4, worker: { replicas: 1 } });
    expect(hostfileOf(world)).toBe(`pi-worker-0.pi.default.svc${slots as string}\n`);
    expect(envOf(world.launcher)).toMatchObject(env);
  });

  test('use the cluster domain in host names and in the search path', () => {
    const world = run({}, { settings: { clusterDomain: 'lab.example' } });
    expect(hostfileOf(world)).toContain('pi-worker-0.pi.default.svc.lab.example slots=1');
    expect(world.worker(0).spec.dnsConfig.searches).toEqual(['pi.default.svc.lab.example']);
  });

  test("use the cluster's DNS on the host's network", () => {
    expect(run({ worker: { spec: { hostNetwork: true } } }).worker(0).spec.dnsPolicy).toBe(
      'ClusterFirstWithHostNet',
    );
  });

  test('count a launcher that is a worker first, and scale down by name', () => {
    const world = run({ runLauncherAsWorker: true, worker: { replicas: 3 } });
    expect([world.launcher, world.worker(0)].map(({ metadata }) => metadata.labels[INDEX])).toEqual([
      '0',
      '1',
    ]);
    expect(hostfileOf(world)).toMatch(/^pi-launcher\.pi\.default\.svc slots=1\npi-worker-0/);
    expect(world.get(services, 'pi').spec.publishNotReadyAddresses).toBe(true);
    expect(envOf(world.launcher).PRTE_MCA_prte_do_not_resolve).toBe('0');
    expect(envOf(world.launcher)).not.toHaveProperty('NVIDIA_VISIBLE_DEVICES');
    world.edit({ mpiReplicaSpecs: { Worker: { replicas: 2 } } });
    expect(world.writes('delete')).toEqual(['pi-worker-2']);
  });

  test.for([
    [false, 1],
    [true, 0],
  ])(
    "with runLauncherAsWorker %s warn %i times that the launcher's GPU is hidden",
    ([runLauncherAsWorker, times]) => {
      const container = { resources: { limits: { 'nvidia.com/gpu': 1 } } };
      expect(run({ runLauncherAsWorker, launcher: { container } }).events('LauncherGpuHidden')).toHaveLength(
        times,
      );
    },
  );

  test('keep their key unless a half of it is missing', () => {
    const world = run();
    world.patch(world.get(secrets, 'pi-ssh'), { data: { extra: '' } });
    expect(world.writes('create', 'Secret')).toHaveLength(1);
    world.patch(world.get(secrets, 'pi-ssh'), { data: { 'ssh-publickey': null } });
    expect(Object.keys(world.get(secrets, 'pi-ssh').data)).toEqual(['ssh-privatekey', 'ssh-publickey']);
  });
});

describe('the launcher Job', () => {
  test('has the limits of the run policy, and follows edits to them', () => {
    const world = run({ runPolicy: { backoffLimit: 0, activeDeadlineSeconds: 60 } });
    expect(world.launcherJob.spec).toMatchObject({
      backoffLimit: 0,
      activeDeadlineSeconds: 60,
      podReplacementPolicy: 'Failed',
    });
    world.edit({ runPolicy: { backoffLimit: null, activeDeadlineSeconds: null } });
    expect(world.launcherJob.spec.backoffLimit).toBe(6);
    expect(world.launcherJob.spec).not.toHaveProperty('activeDeadlineSeconds');
  });

  test('goes on when a worker fails, which is counted and not replaced', () => {
    const world = run();
    world.exit(world.worker(0), 1);
    expect(world.job.status.replicaStatuses.Worker).toEqual({ active: 1, failed: 1 });
    expect(world.states).toEqual(['Stalled', 'Created', 'Running']);
    expect(world.writes('delete')).toEqual([]);
  });

  test('gives the job its reason for failing, with that of its last pod, even if it never ran', () => {
    const world = run({}, { starts: () => false });
    world.evict(world.launcher);
    expect(world.condition('Failed')).toBeUndefined();
    world.patch(world.launcherJob, {
      status: { conditions: [{ type: 'Failed', status: 'True', reason: 'BackoffLimitExceeded' }] },
    });
    expect(world.states).toEqual(['Created', 'Running=False', 'Failed']);
    expect(world.condition('Failed').reason).toBe('BackoffLimitExceeded/Evicted');
  });

  test('is made only once the workers are ready, if the job asks for that', () => {
    const world = run({ launcherCreationPolicy: 'WaitForWorkersReady' }, { starts: () => false });
    world.start(world.worker(0));
    expect(world.launcherJob).toBeUndefined();
    world.start(world.worker(1));
    expect(world.launcherJob.spec.suspend).toBe(false);
  });

  test('with a TTL of 0 outlives an operator that is down when it ends, and runs once', () => {
    const world = run({ runPolicy: { ttlSecondsAfterFinished: 0 } });
    expect(world.launcherJob.spec).not.toHaveProperty('ttlSecondsAfterFinished');
    world.finish(0, { settle: false });
    while (world.sim.round(1)) world.sim.restart();
    expect([world.states.at(-1), world.launcherJob]).toEqual(['Succeeded', undefined]);
    expect(world.writes('create', 'Job')).toHaveLength(1);
  });

  test.for([
    ['as Muster left it', {}],
    ['replaced', { annotations: null }],
  ])('that ends and is removed while the operator is down is lost, with the job %s', ([, metadata]) => {
    const world = run();
    world.finish(0, { settle: false });
    world.sim.store.delete(world.launcherJob);
    world.sim.store.patch(world.job, { metadata });
    world.noise();
    expect(world.condition('Failed').reason).toBe('LauncherLost');
    expect(world.writes('create', 'Job')).toHaveLength(1);
  });

  test('is made again after a deletion only once its pod has ended', () => {
    const world = run();
    const end = world.linger(world.launcher);
    world.sim.store.delete(world.launcherJob);
    world.settle();
    expect(world.launcherJob).toBeUndefined();
    end();
    expect([world.launcherJob.status.active, world.states.at(-1)]).toEqual([1, 'Running']);
  });

  test('is all that the TTL deletes, unless the job asks to go too', () => {
    const runPolicy = { ttlSecondsAfterFinished: 60 };
    const [kept, gone] = [
      run({ runPolicy }),
      run({ runPolicy, metadata: { annotations: { 'muster.dev/delete-after-ttl': 'true' } } }),
    ];
    for (const world of [kept, gone]) {
      world.finish();
      world.sim.advance(MINUTE - SECOND);
      expect(world.launcherJob).toBeDefined();
      world.sim.advance(SECOND);
    }
    expect([kept.launcherJob, kept.states.at(-1), gone.job]).toEqual([undefined, 'Succeeded', undefined]);
  });
});
