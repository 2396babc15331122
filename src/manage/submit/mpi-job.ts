// The spec of an MPIJob from a request, alone or on top of a manifest's.
import { posix } from 'node:path';
import { shellQuote } from '../../api/names.ts';
import type { Container, PodSpec } from '../../api/objects.ts';
import { defaultEnv, envOf, literal, mount } from '../../common/pods/edit.ts';
import { UserError } from '../../lib/user-error.ts';
import type { MpiJobSpec } from '../../workloads/mpi/api.ts';
import { defaultSize, hideGpus, mainOf, setEnvironment, setSize } from './pods.ts';
import type { JobRequest } from './request.ts';

/** A command that starts with one of these starts the ranks itself. */
const LAUNCHERS = /^(mpirun|mpiexec)(\.\w+)?$|^(horovodrun|deepspeed)$/;

/**
 * Takes the command as one quoted word, since mpirun reads a `:` among its arguments. Ranks that Open MPI starts over
 * SSH have none of the image's or the job's variables, PATH included, so it is told to pass on all that are not this
 * pod's own. Other implementations do that unasked. Open MPI would also bind each rank to one core.
 */
const LAUNCH = `command=$1
set --
if mpirun --version 2>&1 | grep -Eq 'Open MPI|OpenRTE'; then
  set -- --bind-to none
  for name in $(env | sed -n 's/^\\([A-Za-z_][A-Za-z0-9_]*\\)=.*/\\1/p'); do
    case $name in
      _ | HOSTNAME | PWD | OLDPWD | SHLVL | K_MPI_JOB_ROLE | NVIDIA_* | OMPI_* | PRTE_*) ;;
      *) if printenv "$name" >/dev/null; then set -- "$@" -x "$name"; fi ;;
    esac
  done
fi
exec mpirun "$@" /bin/sh -c "exec $command"`;

function launchCommand(command: readonly string[]): string[] {
  if (LAUNCHERS.test(posix.basename(command[0] ?? ''))) return command.map(literal);
  return ['/bin/sh', '-c', LAUNCH, 'launcher', command.map(shellQuote).join(' ')].map(literal);
}

function defaultWorker(image: string | undefined, gpus: number | undefined): { spec: PodSpec } {
  const main: Container = { name: 'worker', image, resources: defaultSize(gpus) };
  const spec = { containers: [main] };
  // NCCL and PyTorch's data loaders need more than the 64 MiB that a container gets.
  mount(spec, main, { name: 'shared-mem', emptyDir: { medium: 'Memory' } }, { mountPath: '/dev/shm' });
  if (!gpus) hideGpus(main);
  return { spec };
}

export function defaultMpiSpec({ image, gpus }: JobRequest): MpiJobSpec {
  const resources = { requests: { cpu: '250m', memory: '512Mi' }, limits: { memory: '2Gi' } };
  const launcher = { spec: { containers: [{ name: 'launcher', image, resources }] } };
  return {
    runPolicy: { cleanPodPolicy: 'Running', backoffLimit: 0, suspend: false },
    mpiReplicaSpecs: {
      Launcher: { replicas: 1, restartPolicy: 'Never', template: launcher },
      Worker: { replicas: 1, restartPolicy: 'Never', template: defaultWorker(image, gpus) },
    },
  };
}

/** Changes `spec`. */
export function applyToMpiJob(spec: MpiJobSpec, request: JobRequest): void {
  const { command, workers, gpus, retries, deadline, slots = gpus || undefined } = request;
  if (request.pip)
    throw new UserError('--pip is for a Ray job; an MPI job needs its packages in the --image');
  const roles = spec.mpiReplicaSpecs;
  const pod = roles.Launcher?.template?.spec;
  if (!pod) throw new UserError('spec.mpiReplicaSpecs.Launcher.template is required; add it to the manifest');
  const launcher = mainOf(pod);
  if (workers !== undefined)
    roles.Worker = { template: defaultWorker(launcher.image, gpus), ...roles.Worker, replicas: workers };
  if (slots !== undefined) spec.slotsPerWorker = slots;
  const limits = {
    ...(retries !== undefined && { backoffLimit: retries }),
    ...(deadline && { activeDeadlineSeconds: deadline }),
  };
  spec.runPolicy = { suspend: false, ...spec.runPolicy, ...limits };
  if (command.length > 0) {
    if (!roles.Worker?.replicas && !spec.runLauncherAsWorker)
      throw new UserError('an MPI job needs workers; give --workers 1 or more');
    [launcher.command, launcher.args] = [launchCommand(command), undefined];
    defaultEnv(
      launcher,
      ...envOf({ PYTHONUNBUFFERED: 1, OMPI_ALLOW_RUN_AS_ROOT: 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: 1 }),
    );
  }
  const worker = roles.Worker?.template?.spec;
  if (!worker || spec.runLauncherAsWorker) setSize(pod, launcher, request);
  setEnvironment(pod, launcher, request);
  if (!worker) return;
  setSize(worker, mainOf(worker, spec.mainContainer), request);
  setEnvironment(worker, mainOf(worker, spec.mainContainer), request);
}
