// The floor on real pods: the workload's processes, started by a script in pods that are already running.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pods } from '../src/api/core-kinds.ts';
import { literal } from '../src/common/pods/edit.ts';
import { isReady } from '../src/common/pods/state.ts';
import { NAMESPACE as namespace } from './manifests.ts';
import type { Stage } from './stage.ts';
import { MPI_PROGRAM, rayClusterFor, template, type Training } from './training.ts';

/** Shell scripts by the name of their pod. Each pod finds another's address in the file of that name. */
type Scripts = Record<string, { before?: string; run: string }>;

const untilPort = (host: string, port: number) =>
  `until (: <>/dev/tcp/${host}/${port}) 2>/dev/null; do sleep 0.05; done`;

/** Returns how to set the scripts off. */
export async function standBy(stage: Stage, training: Training, scripts: Scripts): Promise<() => void> {
  const go = `go-${Object.keys(scripts).join('-')}`;
  for (const [name, { before = ':', run }] of Object.entries(scripts)) {
    const script = `${before}; until [ -e /work/${go} ]; do sleep 0.02; done; ${run}`;
    const { spec } = template(training, 'main', ['bash', '-c', literal(script)]);
    const metadata = { name, namespace };
    await stage.client.create(pods, { metadata, spec: { ...spec, restartPolicy: 'Never' } });
    await stage.until(
      `pod ${name}`,
      async () => {
        const pod = await stage.client.get(pods, metadata);
        writeFileSync(join(training.folder, name), pod?.status?.podIP ?? '');
        return pod && isReady(pod);
      },
      100,
    );
  }
  return () => writeFileSync(join(training.folder, go), '');
}

/** `driver` runs on the head. The worker is killed once `/work/end` exists, and then leaves `/work/released`. */
export function rayScripts(training: Training, head: string, driver: string): Scripts {
  const { headGroupSpec, workerGroupSpecs } = rayClusterFor(training);
  const start = (params: object = {}) =>
    [
      'RAY_AUTH_MODE=disabled ray start',
      ...Object.entries(params).map(([key, value]) => `--${key}=${value}`),
    ].join(' ');
  const address = `$(</work/${head})`;
  const worker = [
    untilPort(address, 6379),
    `${start(workerGroupSpecs[0]?.rayStartParams)} --address=${address}:6379`,
    'until [ -e /work/end ]; do sleep 0.1; done',
    'kill -KILL -1',
    ': >/work/released',
  ];
  return {
    [head]: {
      run: `${start(headGroupSpec.rayStartParams)} --head; RAY_AUTH_MODE=disabled ${driver}; sleep 1h`,
    },
    [`${head}-worker`]: { run: worker.join('; ') },
  };
}

export function mpiScripts({ folder }: Training): Scripts {
  writeFileSync(join(folder, 'train.py'), MPI_PROGRAM);
  const key = '/root/.ssh/id_ed25519';
  const hosts = ['worker-0', 'worker-1'].map((name) => `$(</work/${name})`);
  const worker = { run: 'mkdir -p /root/.ssh; cp /work/key /root/.ssh/authorized_keys; /usr/sbin/sshd -De' };
  const mpirun = `mpirun --host ${hosts.join(',')} --mca mpi_yield_when_idle 1 python /work/train.py`;
  return {
    launcher: {
      before: `ssh-keygen -q -t ed25519 -N '' -f ${key}; cp ${key}.pub /work/key`,
      run: [...hosts.map((host) => untilPort(host, 22)), mpirun].join('; '),
    },
    'worker-0': worker,
    'worker-1': worker,
  };
}
