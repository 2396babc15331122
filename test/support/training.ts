// Checkpointing jobs for real pods. Each adds up its steps, and is steered by files in the folder of its checkpoint.
import { RAY_IMAGE, RAY_VERSION } from './ray-image.ts';
import { mpiJob } from './mpi.ts';
import { rayJob } from './ray-job.ts';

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

const MPI_PROGRAM = `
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

function withFolder(folder, container) {
  return {
    container: { image: RAY_IMAGE, volumeMounts: [{ name: 'work', mountPath: '/work' }], ...container },
    spec: { volumes: [{ name: 'work', hostPath: { path: folder } }] },
  };
}

export function mpiTraining(version, folder, metadata = {}) {
  const serve = version === 'v1' ? 'sleep 365d' : '/usr/sbin/sshd -De';
  const mpirun = ['mpirun', '--mca', 'mpi_yield_when_idle', '1', 'python', '-c', MPI_PROGRAM];
  const worker = ['sh', '-c', `trap 'exit 143' TERM; ${serve} & wait`];
  return mpiJob(version, {
    name: version,
    metadata,
    runPolicy: { cleanPodPolicy: 'Running', backoffLimit: 2 },
    launcher: { restartPolicy: 'OnFailure', ...withFolder(folder, { command: mpirun }) },
    worker: { restartPolicy: 'OnFailure', ...withFolder(folder, { command: worker }) },
  });
}

export function rayTraining(folder, metadata = {}) {
  const group = (cpus) => {
    const { container, spec } = withFolder(folder, { name: 'ray' });
    return {
      rayStartParams: { 'num-cpus': cpus, 'object-store-memory': '100000000' },
      template: { spec: { ...spec, containers: [container], terminationGracePeriodSeconds: 5 } },
    };
  };
  const workers = { groupName: 'work', replicas: 1, minReplicas: 1, maxReplicas: 1, ...group('1') };
  const spec = {
    submissionMode: 'HTTPMode',
    entrypoint: `python -c '${RAY_PROGRAM}'`,
    backoffLimit: 2,
    shutdownAfterJobFinishes: true,
    rayClusterSpec: { rayVersion: RAY_VERSION, headGroupSpec: group('0'), workerGroupSpecs: [workers] },
  };
  return rayJob(spec, { name: 'ray', ...metadata });
}
