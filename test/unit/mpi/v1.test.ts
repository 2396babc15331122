import { describe, expect, test } from 'vitest';
import { configMaps, roleBindings, roles, serviceAccounts } from '../../../src/api/core-kinds.ts';
import { MINUTE, SECOND } from '../../../src/lib/time.ts';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { mpiJob } from '../../support/mpi.ts';

const run = (fields = {}, options = {}) => simulateMpi(mpiJob('v1', fields), options);
const envOf = (pod) =>
  Object.fromEntries(pod.spec.containers[0].env.map(({ name, value }) => [name, value ?? '']));
const execRules = (world) =>
  world.get(roles, 'pi-launcher').rules.filter(({ resources }) => resources.includes('pods/exec'));
const inDefault = (kind, name, more = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace: 'default' },
  ...more,
});

describe("the launcher's right to exec", () => {
  test('covers the workers that exist, and ends with them', () => {
    const world = run({ runPolicy: { cleanPodPolicy: 'All' } });
    expect(execRules(world)).toMatchObject([{ resourceNames: ['pi-worker-0', 'pi-worker-1'] }]);
    world.edit({ mpiReplicaSpecs: { Worker: { replicas: 1 } } });
    expect(execRules(world)).toMatchObject([{ resourceNames: ['pi-worker-0'] }]);
    world.edit({ runPolicy: { suspend: true } });
    expect(execRules(world)).toEqual([]);
    world.edit({ runPolicy: { suspend: false } });
    world.finish();
    expect(execRules(world)).toEqual([]);
  });

  test('is absent without workers', () => {
    expect(execRules(run({ worker: { replicas: 0 } }))).toEqual([]);
  });

  test("leaves out somebody else's pod that has a worker's name", () => {
    const before = (sim) => sim.apply(inDefault('Pod', 'pi-worker-1', { spec: { containers: [] } }));
    const world = run({}, { before });
    expect(execRules(world)).toMatchObject([{ resourceNames: ['pi-worker-0'] }]);
    expect(world.launcher).toBeUndefined();
    expect(world.events('ErrResourceExists')).not.toEqual([]);
  });

  test("is never a binding to somebody else's Role", () => {
    const before = (sim) =>
      sim.apply(inDefault('Role', 'pi-launcher', { apiVersion: 'rbac.authorization.k8s.io/v1' }));
    expect(run({}, { before }).get(roleBindings, 'pi-launcher')).toBeUndefined();
  });

  test("goes to the template's account, which is used as it is, and follows it only while no launcher runs", () => {
    const world = run(
      { launcher: { spec: { serviceAccountName: 'mine' } } },
      { before: (sim) => sim.apply(inDefault('ServiceAccount', 'mine')) },
    );
    const subject = () => world.get(roleBindings, 'pi-launcher').subjects[0].name;
    expect(world.get(serviceAccounts, 'mine').metadata.ownerReferences).toBeUndefined();
    world.edit({ mpiReplicaSpecs: { Launcher: { template: { spec: { serviceAccountName: 'other' } } } } });
    expect(subject()).toBe('mine');
    world.delete(world.launcher);
    expect([subject(), world.launcher.spec.serviceAccountName]).toEqual(['other', 'other']);
  });
});

describe('the pods', () => {
  test('tell Open MPI 4 and 5 of the hosts, and keep what the user set for Intel MPI', () => {
    const { launcher } = run({
      launcher: { container: { env: [{ name: 'I_MPI_HYDRA_BOOTSTRAP', value: 'ssh' }] } },
    });
    expect(envOf(launcher)).toMatchObject({
      OMPI_MCA_orte_default_hostfile: '/etc/mpi/hostfile',
      PRTE_MCA_prte_default_hostfile: '/etc/mpi/hostfile',
      OMPI_MCA_plm_rsh_agent: '/etc/mpi/kubexec.sh',
      PRTE_MCA_plm_ssh_agent: '/etc/mpi/kubexec.sh',
      I_MPI_HYDRA_BOOTSTRAP: 'ssh',
      NVIDIA_VISIBLE_DEVICES: '',
    });
  });

  test('include a launcher with a GPU among the hosts', () => {
    const world = run({
      slotsPerWorker: 4,
      launcher: { container: { resources: { limits: { 'amd.com/gpu': 1 } } } },
    });
    const { data } = world.get(configMaps, 'pi-config');
    expect(data.hostfile).toBe('pi-launcher slots=4\npi-worker-0 slots=4\npi-worker-1 slots=4\n');
    expect(data['discover_hosts.sh']).toContain('sh\necho pi-launcher:4\n');
    expect(envOf(world.launcher)).not.toHaveProperty('NVIDIA_VISIBLE_DEVICES');
  });

  test("keep a worker's args when it has no command", () => {
    const [container] = run({ worker: { container: { args: ['serve'] } } }).worker(0).spec.containers;
    expect([container.command, container.args]).toEqual([undefined, ['serve']]);
  });

  test('fetch kubectl as confined as the launcher, and not as root if that is forbidden', () => {
    const confined = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
    const contextFor = (securityContext) => {
      const container = {
        securityContext: { ...confined, capabilities: { drop: ['ALL'], add: ['IPC_LOCK'] } },
      };
      return run({ launcher: { container, spec: { securityContext } } }).launcher.spec.initContainers[0]
        .securityContext;
    };
    expect(contextFor({ runAsNonRoot: true })).toEqual({ ...confined, runAsUser: 65_534 });
    expect(contextFor({ runAsNonRoot: true, runAsUser: 7 })).toEqual(confined);
  });

  test("leave the fetching of kubectl to the user's init container of that name", () => {
    const initContainers = [{ name: 'kubectl-delivery', image: 'mine' }];
    const { launcher } = run({ launcher: { spec: { initContainers } } });
    expect(launcher.spec.initContainers.map(({ image }) => image)).toEqual(['mine', 'mpi']);
  });

  test("run the user's init containers, then fetch kubectl from the chosen image, then wait", () => {
    const initContainers = [{ name: 'mine', image: 'mine' }];
    const { launcher } = run(
      { launcher: { spec: { initContainers } } },
      { settings: { kubectlDeliveryImage: 'mirror/kubectl' } },
    );
    expect(launcher.spec.initContainers.map(({ image }) => image)).toEqual(['mine', 'mirror/kubectl', 'mpi']);
  });
});

describe('the run policy', () => {
  const restarted = (world, pod, restartCount) =>
    world.patch(pod, {
      status: { containerStatuses: [{ ...pod.status.containerStatuses[0], restartCount }] },
    });

  test('fails the job when a worker fails', () => {
    const world = run();
    world.exit(world.worker(1), 137);
    expect(world.condition('Failed')).toMatchObject({
      reason: 'MPIJobFailed',
      message: 'pod pi-worker-1 exited with code 137',
    });
  });

  test('adds up the restarts of all pods against backoffLimit', () => {
    const role = { restartPolicy: 'OnFailure' };
    const world = run({ launcher: role, worker: role, runPolicy: { backoffLimit: 3 } });
    restarted(world, world.launcher, 1);
    restarted(world, world.worker(0), 1);
    expect(world.states.at(-1)).toBe('Running');
    restarted(world, world.worker(1), 1);
    expect(world.states.at(-1)).toBe('Failed');
    expect(world.podNames).toHaveLength(3);
  });

  test('with backoffLimit 0 fails at the first restart, and not before', () => {
    const world = run({ launcher: { restartPolicy: 'OnFailure' }, runPolicy: { backoffLimit: 0 } });
    expect(world.states.at(-1)).toBe('Running');
    restarted(world, world.launcher, 1);
    expect(world.states.at(-1)).toBe('Failed');
  });

  test('fails a quiet job on time, and does not count time before a suspension', () => {
    const world = run({ runPolicy: { activeDeadlineSeconds: 60 } });
    world.sim.advance(50 * SECOND);
    world.edit({ runPolicy: { suspend: true } });
    world.sim.advance(10 * MINUTE);
    world.edit({ runPolicy: { suspend: false } });
    world.sim.advance(59 * SECOND);
    expect(world.states.at(-1)).toBe('Running');
    world.sim.advance(SECOND);
    expect(world.condition('Failed').message).toContain('deadline of 60 s');
  });

  const limited = (runPolicy = {}) => run({ runPolicy: { activeDeadlineSeconds: 10, ...runPolicy } });

  test.for([
    ['running', () => {}, []],
    ['invalid', (world) => world.edit({ slotsPerWorker: -1 }), []],
    ['failed, with a launcher that runs on', (world) => world.exit(world.worker(0), 1), ['worker-0']],
  ])('stops the pods at the deadline of a job that is %s', ([, happen, left]) => {
    const world = limited();
    happen(world);
    world.sim.advance(9 * SECOND);
    expect(world.podNames).toHaveLength(3);
    world.sim.advance(SECOND);
    expect([world.states.at(-1), world.podNames]).toEqual(['Failed', left]);
  });

  test('at the deadline stops only the launcher if cleanPodPolicy says None, and nothing if it has ended', () => {
    const [kept, ended] = [limited({ cleanPodPolicy: 'None' }), limited()];
    ended.finish(1);
    for (const world of [kept, ended]) world.sim.advance(MINUTE);
    ended.noise();
    expect([kept.podNames, ended.podNames.length]).toEqual([['worker-0', 'worker-1'], 3]);
  });

  test('deletes the job at its TTL', () => {
    const world = run({ runPolicy: { ttlSecondsAfterFinished: 30 } });
    world.finish();
    world.sim.advance(29 * SECOND);
    expect(world.job).toBeDefined();
    world.sim.advance(SECOND);
    expect(world.sim.store.all()).toEqual([]);
  });

  test.for([
    [undefined, 0],
    ['None', 3],
  ])('takes the older cleanPodPolicy unless its own is set (%s)', ([cleanPodPolicy, left]) => {
    const world = run({ cleanPodPolicy: 'All', runPolicy: { cleanPodPolicy } });
    world.finish();
    expect(world.podNames).toHaveLength(left);
  });
});

describe('the ExitCode policy', () => {
  const role = { restartPolicy: 'ExitCode' };
  const launches = (world) => world.writes('create').filter((name) => name === 'pi-launcher').length;

  test('retries exit code 137 up to the limit, with a growing delay, across restarts of the operator', () => {
    const world = run({ launcher: role, runPolicy: { backoffLimit: 2 } });
    expect(world.launcher.spec.restartPolicy).toBe('Never');
    world.exit(world.launcher, 137);
    expect([launches(world), world.states]).toEqual([2, ['Created', 'Running']]);

    world.exit(world.launcher, 137);
    expect(world.states).toEqual(['Created', 'Restarting']);
    expect(world.noise()).toEqual([]);
    world.sim.advance(5 * SECOND);
    expect(launches(world)).toBe(3);

    world.exit(world.launcher, 137);
    world.sim.advance(10 * MINUTE);
    expect([launches(world), world.states.at(-1)]).toEqual([3, 'Failed']);
    expect(world.events('MPIJobRestarting')).toHaveLength(2);
  });

  test.for([1, 127])('fails at once on exit code %i', (code) => {
    const world = run({ launcher: role, runPolicy: { backoffLimit: 2 } });
    world.exit(world.launcher, code);
    expect([launches(world), world.states.at(-1)]).toEqual([1, 'Failed']);
  });

  test('replaces an evicted worker and nothing else', () => {
    const world = run({ worker: role });
    world.evict(world.worker(1));
    expect(world.writes('delete')).toEqual(['pi-worker-1']);
    expect(world.states).toEqual(['Created', 'Running']);
  });

  test('keeps its count through kubectl replace, also while it waits to retry', () => {
    const world = run({ launcher: role, runPolicy: { backoffLimit: 2 } });
    for (let failures = 0; failures < 3; failures++) {
      world.exit(world.launcher, 137);
      world.replace();
      world.sim.advance(MINUTE);
    }
    expect([launches(world), world.states.at(-1)]).toEqual([3, 'Failed']);
  });

  test('gives a copy of a job its own retries', () => {
    const first = run({ launcher: role, runPolicy: { backoffLimit: 1 } });
    first.exit(first.launcher, 137);
    const copy = run({
      metadata: { annotations: first.job.metadata.annotations, uid: 'copy' },
      launcher: role,
      runPolicy: { backoffLimit: 1 },
    });
    copy.exit(copy.launcher, 137);
    expect(launches(copy)).toBe(2);
  });
});
