// The job that `muster submit` creates: an ordinary RayJob or MPIJob.
import { existsSync, readFileSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { apiVersionOf, isOfKind } from '../../api/kind.ts';
import { shellQuote } from '../../api/names.ts';
import { podSpecsIn } from '../../api/objects.ts';
import { DISRUPTION_RETRIES } from '../../common/recovery/settings.ts';
import { QUEUE_LABEL } from '../../inspect/kueue.ts';
import { suggestion } from '../../inspect/spelling.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Manifest } from '../../simulate/store.ts';
import { type MpiJobSpec, mpiJobs } from '../../workloads/mpi/api.ts';
import { modeNamed, type RayJobSpec, rayJobs, selectedCluster } from '../../workloads/ray/job/api.ts';
import { EXPAND } from '../../workloads/ray/job/names.ts';
import { NAME_STEM, stemFrom } from '../names.ts';
import type { CodeFile, Selection } from './files.ts';
import { applyToMpiJob, defaultMpiSpec } from './mpi-job.ts';
import { CODE_PATH } from './pods.ts';
import { applyToRayJob, defaultRaySpec } from './ray-job.ts';
import type { JobRequest } from './request.ts';

const DEFAULT_DISRUPTION_RETRIES = 10;
/** Linux takes no single argument above 128 KiB, and the command is quoted twice more on its way. */
const MAX_COMMAND_BYTES = 24 * 1024;
const INTERPRETER = /^(python[\d.]*|bash|sh)$/;

/** The file that a command such as `python -u train.py` or `./run.sh` runs. */
function scriptOf([program = '', ...args]: readonly string[]): string | undefined {
  if (program.startsWith('./')) return program;
  const first = args.find((word) => !/^-[uBOxe]+$/.test(word));
  return INTERPRETER.test(posix.basename(program)) && /^[^-].*\.(py|sh)$/s.test(first ?? '')
    ? first
    : undefined;
}

/** What a generated name starts with. */
export function stemFor({ name, command }: JobRequest, base: Manifest | undefined, folder: string): string {
  const script = scriptOf(command) ?? (command[1] === '-m' ? command[2] : undefined);
  const fromCommand = script && posix.basename(script).replace(/\.(py|sh)$/, '');
  return stemFrom(
    name ?? base?.metadata.name ?? base?.metadata.generateName ?? fromCommand ?? basename(folder),
  );
}

/** Finds now what would otherwise show only once the pods are up. */
export function checkCommand(command: readonly string[], selection: Selection | undefined): void {
  const [program = ''] = command;
  if (command.length > 0 && !program.trim()) throw new UserError('the command is empty');
  if (Buffer.byteLength(command.map(shellQuote).join(' ')) > MAX_COMMAND_BYTES)
    throw new UserError(`the command is longer than ${MAX_COMMAND_BYTES / 1024} KiB; put it in a script`);
  if (command.length === 1 && /\s/.test(program) && !/^\.?\//.test(program))
    throw new UserError(
      `no shell reads the command, so give its words apart, or write: -- sh -c ${shellQuote(program)}`,
    );
  if (/^\w+=/.test(program))
    throw new UserError(
      `no shell reads the command; set a variable with --env ${program.split('=')[0]}=VALUE`,
    );
  if (/^[^/]+\.py$/.test(program))
    throw new UserError(`say what runs ${program}, as in: -- python ${shellQuote(program)}`);
  const script = scriptOf(command);
  if (!selection || !script || posix.isAbsolute(script)) return;
  const { root, files } = selection;
  const path = posix.normalize(script);
  if (files.some((file) => file.path === path || (file.target && path.startsWith(`${file.path}/`)))) return;
  if (path.startsWith('../'))
    throw new UserError(`${script} is outside ${root}; choose a --working-dir that holds it`);
  if (existsSync(join(root, path)))
    throw new UserError(
      `${script} is ignored, so it would not be shipped; add --include ${shellQuote(path)}`,
    );
  const hint = suggestion(
    path,
    files.map((file) => file.path),
    '; the command runs in a copy of that folder',
  );
  throw new UserError(`there is no ${script} in ${root}${hint}`);
}

const MOST_SCANNED = 2 ** 20;

/** What is likely a mistake, though the job can run. */
export function* doubtsAbout(
  job: Manifest,
  { command, workers }: JobRequest,
  selection: Selection | undefined,
) {
  if (!selection) return;
  const unpacking = podSpecsIn(job.spec).flatMap(({ containers }) => containers);
  const elsewhere = unpacking.find(
    ({ workingDir, volumeMounts }) =>
      workingDir !== CODE_PATH && volumeMounts?.some(({ mountPath }) => mountPath === CODE_PATH),
  );
  if (elsewhere)
    yield `the code is in ${CODE_PATH}, but the manifest's workingDir is ${elsewhere.workingDir}`;
  const script = scriptOf(command);
  if (job.kind !== rayJobs.kind || !workers || !script?.endsWith('.py') || posix.isAbsolute(script)) return;
  const mentionsRay = ({ path, size, target }: CodeFile) =>
    path.endsWith('.py') &&
    (target !== undefined ||
      size > MOST_SCANNED ||
      /\bray\b/i.test(readFileSync(join(selection.root, path), 'latin1')));
  if (!selection.files.some(mentionsRay))
    yield 'no file seems to use Ray, so the workers may stay idle: the command itself runs once, on the head. Leave out --workers, or use --mpi';
}

function defaultJob(request: JobRequest): Manifest {
  if (request.command.length === 0)
    throw new UserError('say what to run after --, as in: muster submit -- python train.py');
  if (!request.mpi)
    return {
      apiVersion: apiVersionOf(rayJobs),
      kind: rayJobs.kind,
      metadata: {},
      spec: defaultRaySpec(request),
    };
  if (!request.image) throw new UserError('--mpi needs an --image that has MPI, ssh and sshd');
  return {
    apiVersion: `${mpiJobs.group}/v2beta1`,
    kind: mpiJobs.kind,
    metadata: {},
    spec: defaultMpiSpec(request),
  };
}

const canRestart = (spec: RayJobSpec) =>
  selectedCluster(spec) === undefined && modeNamed(spec.submissionMode) !== 'InteractiveMode';

/** `base` has passed its schema. Unless it or the request has a name, the job gets `generateName`. */
export function buildJob(request: JobRequest, stem: string, base?: Manifest): Manifest {
  const job = JSON.parse(JSON.stringify(base ?? defaultJob(request))) as Manifest;
  const isMpi = job.kind === mpiJobs.kind;
  if (request.mpi && !isMpi) throw new UserError(`--mpi does not fit the manifest, which is a ${job.kind}`);
  if (isMpi) applyToMpiJob(job.spec as MpiJobSpec, request);
  else applyToRayJob(job.spec as RayJobSpec, request);

  const { command, label, queue, disruptionRetries } = request;
  const name = request.name ?? job.metadata.name;
  const annotations = {
    ...((isMpi || canRestart(job.spec as RayJobSpec)) && {
      [DISRUPTION_RETRIES]: String(DEFAULT_DISRUPTION_RETRIES),
    }),
    ...job.metadata.annotations,
    ...(disruptionRetries !== undefined && { [DISRUPTION_RETRIES]: String(disruptionRetries) }),
    // Whatever the operator's default, no other shell is to read the command.
    ...(!isMpi && command.length > 0 && { [EXPAND]: 'false' }),
    [NAME_STEM]: name ? undefined : stem,
  };
  const labels = { ...job.metadata.labels, ...label, ...(queue && { [QUEUE_LABEL]: queue }) };
  const metadata = {
    ...(name ? { name } : { generateName: `${stem}-` }),
    namespace: job.metadata.namespace,
    labels,
    annotations,
  };
  return JSON.parse(JSON.stringify({ ...job, metadata }, withoutEmpty)) as Manifest;
}

const OMITTED_IF_EMPTY = new Set([
  'labels',
  'env',
  'limits',
  'requests',
  'initContainers',
  'volumes',
  'volumeMounts',
]);
const withoutEmpty = (key: string, value: unknown) =>
  OMITTED_IF_EMPTY.has(key) && typeof value === 'object' && Object.keys(value ?? {}).length === 0
    ? undefined
    : value;

export const isJobManifest = (manifest: Pick<Manifest, 'apiVersion' | 'kind'>): boolean =>
  isOfKind(rayJobs, manifest) || isOfKind(mpiJobs, manifest);
