// Checkpointing jobs for real pods. Each adds up its steps, and is steered by files in the folder of its checkpoint.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Labels } from '../src/api/objects.ts';
import { rayImage } from '../src/sandbox/image/ray-version.ts';
import type { Version } from '../src/workloads/mpi/api.ts';

/** Needs `leads`, and `add(step)`, which gives twice the step by way of the workers and their attempt numbers. */
const LOOP = `
attempt = os.environ.get("MUSTER_ATTEMPT")
step, total = map(int, open("/work/checkpoint").read().split()[:2]) if os.path.exists("/work/checkpoint") else (0, 0)
while not agree(os.path.exists("/work/finish")):
    while os.path.exists(f"/work/hang-{attempt}"): time.sleep(1)
    step += 1
    amount, attempts = add(step)
    total += amount
    if leads:
        with open("/work/next", "w") as file: print(step, total, run, *attempts, file=file)
        os.replace("/work/next", "/work/checkpoint")
        print("step", step, flush=True)
    time.sleep(0.2)
if leads: print("result", step, total, flush=True)`;

export const MPI_PROGRAM = `
import os, time, uuid
from mpi4py import MPI
world, run = MPI.COMM_WORLD, uuid.uuid4()
leads, agree = world.rank == 0, world.bcast
add = lambda step: (world.allreduce(step), world.allgather(attempt))${LOOP}`;

const RAY_PROGRAM = `
import os, time, uuid, ray
@ray.remote(num_cpus=1)
class Trainer:
    def add(self, step): return 2 * step, os.environ.get("MUSTER_ATTEMPT")
trainer, run, leads, agree = Trainer.remote(), uuid.uuid4(), True, bool
def add(step):
    amount, theirs = ray.get(trainer.add.remote(step))
    return amount, [attempt, theirs]${LOOP}`;

export interface Training {
  name: string;
  /** On the node. */
  folder: string;
  rayVersion: string;
  annotations?: Labels;
  env?: Labels;
}

/** `run` differs each time the program starts. `attempts` has what each process took its attempt's number to be. */
export function readCheckpoint(folder: string) {
  const [step, total, run, ...attempts] = readFileSync(join(folder, 'checkpoint'), 'utf8').trim().split(' ');
  return { step: Number(step), total: Number(total), run, attempts };
}

export function template({ folder, rayVersion, env = {} }: Training, name: string, command?: string[]) {
  const volumeMounts = [{ name: 'work', mountPath: '/work' }];
  const variables = Object.entries(env).map(([key, value]) => ({ name: key, value }));
  const containers = [{ name, image: rayImage(rayVersion), command, env: variables, volumeMounts }];
  return { spec: { containers, volumes: [{ name: 'work', hostPath: { path: folder } }] } };
}

/** Its workers end on SIGTERM, and Kubernetes may restart any container. */
export function mpiTraining(version: Version, training: Training) {
  const serve = version === 'v1' ? 'sleep 365d' : '/usr/sbin/sshd -De';
  // The upstream operators set only Open MPI 4's variables, so Open MPI 5 is given the same as flags.
  const ofRuntime =
    version === 'v1'
      ? { plm_ssh_agent: '/etc/mpi/kubexec.sh', plm_ssh_no_tree_spawn: '1' }
      : { prte_keep_fqdn_hostnames: '1', plm_ssh_args: '-o ConnectionAttempts=10' };
  const options = Object.entries<string | undefined>(ofRuntime).flatMap(([key, value = '']) => [
    '--prtemca',
    key,
    value,
  ]);
  const mpirun = [
    'mpirun',
    '--hostfile',
    '/etc/mpi/hostfile',
    ...options,
    '--mca',
    'mpi_yield_when_idle',
    '1',
  ];
  const role = (name: string, replicas: number, command: string[]) => ({
    replicas,
    restartPolicy: 'OnFailure',
    template: template(training, name, command),
  });
  const mpiReplicaSpecs = {
    Launcher: role('launcher', 1, [...mpirun, 'python', '-c', MPI_PROGRAM]),
    Worker: role('worker', 2, ['sh', '-c', `trap 'exit 143' TERM; ${serve} & wait`]),
  };
  return {
    apiVersion: `kubeflow.org/${version}`,
    kind: 'MPIJob',
    metadata: { name: training.name, annotations: training.annotations },
    spec: { runPolicy: { cleanPodPolicy: 'Running', backoffLimit: 2 }, mpiReplicaSpecs },
  };
}

/** A head that runs no task, and one worker. */
export function rayClusterFor(training: Training) {
  const group = (cpus: string) => ({
    rayStartParams: { 'num-cpus': cpus, 'object-store-memory': '100000000' },
    // KubeRay 1.7 leaves Ray 2.61's default auth on and gives it no token, so its head would not start.
    template: template({ ...training, env: { RAY_AUTH_MODE: 'disabled', ...training.env } }, 'ray'),
  });
  const workers = { groupName: 'work', replicas: 1, minReplicas: 1, maxReplicas: 1, ...group('1') };
  return { rayVersion: training.rayVersion, headGroupSpec: group('0'), workerGroupSpecs: [workers] };
}

export function rayTraining(training: Training) {
  return {
    apiVersion: 'ray.io/v1',
    kind: 'RayJob',
    metadata: { name: training.name, annotations: training.annotations },
    spec: {
      submissionMode: 'HTTPMode',
      entrypoint: `python -c '${RAY_PROGRAM}'`,
      backoffLimit: 2,
      shutdownAfterJobFinishes: true,
      rayClusterSpec: rayClusterFor(training),
    },
  };
}
