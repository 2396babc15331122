// `muster submit`: packs the folder, builds and checks the job, creates it, and follows it.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { nodes } from '../../api/core-kinds.ts';
import { type Demand, demandCells } from '../../inspect/demand.ts';
import { ignoreApiError } from '../../inspect/live/operator-lease.ts';
import { printYaml } from '../../inspect/terminal/escape.ts';
import { counted } from '../../inspect/terminal/text.ts';
import type { Client } from '../../kube/client.ts';
import { authorityOf, chooseTarget } from '../../kube/kubeconfig.ts';
import { textOf } from '../../lib/encoding.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { randomSuffix, referenceTo } from '../../manage/names.ts';
import { formatSize, packFiles, sizeOf } from '../../manage/submit/archive.ts';
import { checkJob, type JobFile, readJobFile } from '../../manage/submit/check.ts';
import { checkInCluster, createJob, type Submission } from '../../manage/submit/create.ts';
import { type FileOptions, type Selection, selectFiles } from '../../manage/submit/files.ts';
import { buildJob, checkCommand, doubtsAbout, stemFor } from '../../manage/submit/job.ts';
import type { JobRequest } from '../../manage/submit/request.ts';
import { partsOf } from '../../manage/submit/stored-code.ts';
import { listSome } from '../../plan/cause.ts';
import { DEFAULT_RAY_VERSION, rayImage } from '../../sandbox/image/ray-version.ts';
import type { Manifest } from '../../simulate/store.ts';
import { namespaceOf, paint, plannersFor, printLines } from '../commands/setup.ts';
import { attach } from './follow.ts';
import { Screen } from './screen.ts';
import { type ClusterFlags, connected, interruption } from './session.ts';

export interface SubmitFlags extends Omit<JobRequest, 'command' | 'code'>, FileOptions, ClusterFlags {
  filename?: string;
  workingDir?: string;
  /** False after --no-code. */
  code: boolean;
  detach?: boolean;
  dryRun?: boolean;
  listFiles?: boolean;
}

/** By its certificate authority, since a context can be renamed. False without a kubeconfig, which --dry-run does not need. */
function isSandbox({ kubeconfig, context }: ClusterFlags): boolean {
  try {
    const authority = authorityOf(chooseTarget({ kubeconfig, context }).cluster);
    return new X509Certificate(authority ?? '').subject === 'CN=muster-sandbox';
  } catch {
    return false;
  }
}

/** The sandbox can pull nothing, and its one image has both Ray and MPI. */
function defaultImage(flags: SubmitFlags): string | undefined {
  if (flags.filename) return undefined;
  if (isSandbox(flags)) return rayImage(DEFAULT_RAY_VERSION);
  return flags.mpi ? undefined : `rayproject/ray:${DEFAULT_RAY_VERSION}${flags.gpus ? '-gpu' : ''}`;
}

function requirementsIn(given: string): string[] {
  if (!/\.txt$/i.test(given)) return [given];
  try {
    const lines = textOf(readFileSync(given))
      .replaceAll(/\\\r?\n/g, ' ')
      .split(/\r\n?|\n/);
    return lines.map((line) => line.replace(/(^|\s)#.*/, '').trim()).filter(Boolean);
  } catch (error) {
    throw new UserError(
      `--pip: cannot read ${given}: ${messageOf(error).replace(/^\w+: ([^,]*),.*/s, '$1')}`,
    );
  }
}

function select({ workingDir, ...flags }: SubmitFlags): Selection {
  const here = process.cwd();
  if (workingDir === undefined && (here === homedir() || here === dirname(here)))
    throw new UserError(
      `this would ship all of ${here}; run it in your code's folder, or add --working-dir or --no-code`,
    );
  return selectFiles(workingDir ?? '.', flags);
}

function sayWhatIsShipped({ root, files, withheld, warnings }: Selection, screen: Screen): void {
  screen.say(`Code: ${counted(files.length, 'file')}, ${formatSize(sizeOf(files))}, from ${root}`);
  if (withheld.length > 0) screen.say(`Left out, since it may hold credentials: ${listSome(withheld)}`);
  for (const warning of warnings) screen.warn(warning);
}

function inWords(demand: Demand): string {
  const [, cpus, memory, gpus] = demandCells(demand);
  const parts = [
    counted(Number(cpus), 'CPU'),
    `${memory} of memory`,
    ...(demand.gpus > 0 ? [counted(Number(gpus), 'GPU')] : []),
  ];
  return `${counted(demand.pods, 'pod')} with ${new Intl.ListFormat('en-GB').format(parts)} in all`;
}

function namespaceFor(flags: SubmitFlags, file: JobFile | undefined): string | undefined {
  const asked = namespaceOf(flags, '');
  const written = [file?.job, ...(file?.others ?? []).map(({ value }) => value as Partial<Manifest>)];
  const all = [...new Set([asked, ...written.map((each) => each?.metadata?.namespace)].filter(Boolean))];
  if (all.length > 1)
    throw new UserError(
      `${flags.filename}${asked && ' and -n'} name the namespaces ${all.join(' and ')}; choose one`,
    );
  return all[0];
}

/** What would leave a first job in the sandbox waiting for ever. */
async function warnOfSandbox(client: Client, demand: Demand, screen: Screen): Promise<void> {
  const all = (await client.list(nodes).catch(ignoreApiError)) ?? [];
  if (all.some(({ status }) => status?.conditions?.some(({ reason }) => reason === 'Simulated')))
    screen.warn('this sandbox only simulates pods, so the job will never run or end');
  else if (
    demand.gpus > 0 &&
    all.length > 0 &&
    all.every(({ status }) => !Number(status?.capacity?.['nvidia.com/gpu']))
  )
    screen.warn(
      `the sandbox has no GPU. The job waits until you let it pretend: muster sandbox gpus ${demand.gpus}`,
    );
}

async function prepare(command: string[], flags: SubmitFlags, screen: Screen) {
  const planners = await plannersFor({});
  const file = flags.filename === undefined ? undefined : await readJobFile(flags.filename, planners);
  const namespace = namespaceFor(flags, file);
  const image = flags.image ?? defaultImage(flags);
  const request: JobRequest = {
    ...flags,
    command,
    image,
    pip: flags.pip?.flatMap(requirementsIn),
    code: undefined,
  };
  const folder = flags.workingDir ?? '.';
  const stem = stemFor(request, file?.job, resolve(folder));
  // A mistake in the flags is told before a large folder is read.
  buildJob(request, stem, file?.job);
  const selection = flags.code ? select(flags) : undefined;
  checkCommand(command, selection);
  const suffix = randomSuffix();
  const parts = selection ? partsOf(await packFiles(selection), `${stem}-${suffix}-code`) : [];
  const job = buildJob({ ...request, code: selection && parts }, stem, file?.job);
  if (namespace) job.metadata.namespace = namespace;
  const { demand, warnings } = checkJob(job, file, planners);
  if (selection) sayWhatIsShipped(selection, screen);
  for (const warning of [...warnings, ...doubtsAbout(job, request, selection)]) screen.warn(warning);
  const others = (file?.others ?? []).map(({ value }) => ({ metadata: {}, ...value }) as Manifest);
  return { job, parts, others, demand, name: job.metadata.name ?? `${stem}-${suffix}` };
}

export async function submit(command: string[], flags: SubmitFlags): Promise<void> {
  const screen = new Screen();
  if (flags.listFiles) {
    const selection = select(flags);
    printLines(selection.files.map(({ path }) => paint(undefined, path)));
    return sayWhatIsShipped(selection, screen);
  }
  const { job: built, parts, others, demand, name } = await prepare(command, flags, screen);
  if (flags.dryRun) {
    screen.say(`It would ask for ${inWords(demand)}.`);
    return printYaml([built, ...others]);
  }
  const where = { ...flags, namespace: built.metadata.namespace };
  await connected(where, async (snapshot, namespace) => {
    const job = { ...built, metadata: { ...built.metadata, generateName: undefined, name, namespace } };
    const submission: Submission = { job, parts, others };
    await checkInCluster(snapshot, submission, !flags.detach);
    if (isSandbox(flags)) await warnOfSandbox(snapshot.client, demand, screen);
    const signal = interruption();
    const total = formatSize(parts.reduce((sum, { bytes }) => sum + bytes.length, 0));
    const uploaded = (bytes: number) => screen.status(`Uploading: ${formatSize(bytes)} of ${total}`);
    const created = await createJob(snapshot, submission, {
      signal,
      uploaded,
      warn: (text) => screen.warn(text),
    }).catch((error: unknown) => {
      screen.clear();
      if (!signal.aborted) throw error;
    });
    if (!created) return screen.say('Interrupted. No job was submitted.');
    for (const other of others) screen.say(`Applied ${referenceTo(other)}.`);
    screen.say(`Submitted ${referenceTo(created)} in namespace ${namespace}: ${inWords(demand)}.`, 'bold');
    await attach(created, { snapshot, screen, flags: where, signal }, flags.detach);
  });
}
