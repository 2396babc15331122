// The scripts that run in pods, run here by a real shell, with stand-ins for ssh and kubectl.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { configMaps, services } from '../../../src/api/core-kinds.ts';
import { folderWith } from '../../support/files.ts';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { mpiJob, VERSIONS } from '../../support/mpi.ts';

const waiterOf = (world) =>
  world.launcher.spec.initContainers?.find(({ name }) => name === 'wait-for-workers');

/** Each host answers with what its file says; one without a file is unknown, and one with an empty file is up. */
const SSH = `#!/bin/sh
for word; do host=$command command=$word; done
cd "$(dirname "$0")"; echo "$host" >>asked
[ -e "$host" ] || { echo "Could not resolve $host" >&2; exit 255; }
[ ! -s "$host" ] || { cat "$host" >&2; exit 255; }`;

function startWaiting(fields, files) {
  const world = simulateMpi(mpiJob('v2beta1', fields));
  const { data } = world.get(configMaps, 'pi-config');
  const folder = folderWith({ ...data, ssh: SSH, sleep: '#!/bin/sh\nexec /bin/sleep 0.02', ...files });
  const asKubelet = (word) => word.replaceAll('$$', '$').replace('/etc/mpi', folder);
  const [shell, ...args] = waiterOf(world).command.map(asKubelet);
  const child = spawn(shell, args, { detached: true, env: { PATH: `${folder}:${process.env.PATH}` } });
  onTestFinished(() => {
    if (child.stdout.readable) process.kill(-Number(child.pid));
  });
  const waiter = {
    log: '',
    child,
    exit: once(child, 'exit').then(([code]) => code),
    write: (name, text) => writeFileSync(join(folder, name), text),
    asked: () => readFileSync(join(folder, 'asked'), 'utf8').trim().split('\n'),
    untilTried: (name, times) =>
      vi.waitFor(
        () => expect(waiter.asked().filter((each) => each === name).length).toBeGreaterThanOrEqual(times),
        30_000,
      ),
  };
  child.stdout.on('data', (chunk) => (waiter.log += chunk));
  return waiter;
}

const host = (index) => `pi-worker-${index}.pi.default.svc`;

describe('waiting for the workers', () => {
  test('lasts until the last one answers, and logs each obstacle once', async () => {
    const waiter = startWaiting({}, { [host(0)]: '' });
    await waiter.untilTried(host(1), 3);
    expect(waiter.child.exitCode).toBeNull();
    expect(waiter.log).toBe(`waiting for ${host(1)}: Could not resolve ${host(1)}\n`);
    waiter.write(host(1), '');
    expect(await waiter.exit).toBe(0);
  });

  test("asks every worker, in Intel's hostfile too", async () => {
    const hosts = [...Array.from({ length: 35 }, (_, index) => host(index)), 'pi-launcher.pi.default.svc'];
    const fields = { mpiImplementation: 'Intel', worker: { replicas: 35 } };
    const waiter = startWaiting(fields, Object.fromEntries(hosts.map((name) => [name, ''])));
    expect(await waiter.exit).toBe(0);
    expect(waiter.asked().toSorted()).toEqual(hosts.toSorted());
  });

  test.for([{ runLauncherAsWorker: true }, { mpiImplementation: 'MPICH' }])(
    "with %j needs the launcher's name too",
    async (fields) => {
      expect(simulateMpi(mpiJob('v2beta1', fields)).get(services, 'pi').spec.publishNotReadyAddresses).toBe(
        true,
      );
      const launcher = 'pi-launcher.pi.default.svc';
      const waiter = startWaiting(fields, { [host(0)]: '', [host(1)]: '' });
      await waiter.untilTried(launcher, 2);
      waiter.write(launcher, 'Connection refused');
      expect(await waiter.exit).toBe(0);
    },
  );

  test('ends when the job is scaled down to those that answer', async () => {
    const waiter = startWaiting({}, { [host(0)]: '' });
    await waiter.untilTried(host(1), 1);
    waiter.write('hostfile', `${host(0)} slots=1\n`);
    expect(await waiter.exit).toBe(0);
  });

  test('takes an sshd that refuses the key for one that listens', async () => {
    const waiter = startWaiting(
      {},
      { [host(0)]: '', [host(1)]: 'root@worker: Permission denied (publickey).' },
    );
    expect(await waiter.exit).toBe(0);
  });

  test('ends with a warning when Muster says to go on', async () => {
    const waiter = startWaiting({}, { [host(0)]: '', [host(1)]: 'Connection refused' });
    await waiter.untilTried(host(1), 2);
    waiter.write('discover_hosts.sh', '#!/bin/sh\n# go on\n');
    expect(await waiter.exit).toBe(0);
    await vi.waitFor(() => expect(waiter.log).toContain('warning: going on'));
  });

  test('ends at once when its pod is deleted', async () => {
    const waiter = startWaiting({}, {});
    await waiter.untilTried(host(1), 1);
    waiter.child.kill('SIGTERM');
    expect(await waiter.exit).toBe(143);
  });

  test.for([
    ['2222', { command: ['mpirun', '-mca', 'plm_rsh_args', '-p 2222', '-np', '2', 'app'] }],
    ['2222', { args: ['-c', 'mpirun --mca plm_ssh_args "-o Port=2222" app'] }],
    ['2222', { args: ['-c', "mpirun --mca plm_rsh_args '-p 2222' app"] }],
    ['2222', { env: [{ name: 'PRTE_MCA_plm_ssh_args', value: '-q -p2222' }] }],
    ['2222', { command: ['horovodrun', '-np', '2', '-p', '2222', 'python', 'train.py'] }],
    ['2222', { command: ['deepspeed', '--ssh_port=2222', 'train.py'] }],
    [
      '2222',
      { args: ['mpirun -mca plm_rsh_args "-p $SSH_PORT" app'], env: [{ name: 'SSH_PORT', value: '2222' }] },
    ],
    ['2222', { args: ['P=2222; horovodrun -np 2 -p "${P}" app'] }],
    ['2222', { args: ['deepspeed --ssh_port ${P:-2222} app'] }],
    ['$(P)', { args: ['-mca', 'plm_rsh_args', '-p $(P)'], envFrom: [{ configMapRef: { name: 'ports' } }] }],
    ['$(SSH_PORT)', { command: ['/run.sh'], env: [{ name: 'SSH_PORT', value: '2222' }] }],
    ['2222', { command: ['/run.sh'] }, { command: ['/usr/sbin/sshd', '-De', '-p', '2222'] }],
    ['2222', { command: ['/run.sh'] }, { ports: [{ name: 'ssh', containerPort: 2222 }] }],
    [undefined, { args: ['mpirun -mca plm_rsh_args "-p $SET_BY_THE_IMAGE" app'] }],
    [undefined, { command: ['horovodrun', '-np', '2', 'python', 'train.py', '-p', '8'] }],
    [undefined, { command: ['mpirun', '-mca', 'plm_rsh_args', '-q', 'train', '-p', '8'] }],
  ])('uses the port %s for %j', ([port, container, ofWorker]) => {
    const { command } = waiterOf(
      simulateMpi(mpiJob('v2beta1', { launcher: { container }, worker: { container: ofWorker } })),
    );
    expect(command.includes('-p') ? command.at(-1) : undefined).toBe(port);
  });

  test.for(VERSIONS)(
    "in %s is done as the launcher's own container would, unless the job opts out",
    (version) => {
      const container = {
        envFrom: [{ secretRef: { name: 'keys' } }],
        resources: { limits: { cpu: 2 } },
        securityContext: { runAsUser: 1000 },
      };
      const world = simulateMpi(mpiJob(version, { launcher: { container } }));
      const { name, ...inherited } = world.launcher.spec.containers[0];
      expect(waiterOf(world)).toMatchObject(inherited);
      const metadata = { annotations: { 'muster.dev/wait-for-workers': 'false' } };
      expect(waiterOf(simulateMpi(mpiJob(version, { metadata })))).toBeUndefined();
    },
  );
});

test('kubexec.sh hands its command to a shell in the main container as one line', () => {
  const { data } = simulateMpi(mpiJob('v1', { mainContainer: 'worker' })).get(configMaps, 'pi-config');
  const folder = folderWith({ kubectl: '#!/bin/sh\nprintf "%s\\n" "$@"' });
  const script = data['kubexec.sh'].replace('/opt/kube', folder);
  const printed = execFileSync('/bin/sh', ['-c', script, 'kubexec', 'pi-worker-0', 'echo', '"$HOME" *'], {
    stdio: 'pipe',
  });
  expect(String(printed).trim().split('\n')).toEqual([
    'exec',
    'pi-worker-0',
    '--container',
    'worker',
    '--',
    '/bin/sh',
    '-c',
    'echo "$HOME" *',
  ]);
});
