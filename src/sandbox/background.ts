// `muster sandbox up` leaves a background process that owns the sandbox, and so has to outlive the command.
// Other commands find it by the record in its folder, and never by a process id, which could be reused.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, UserError } from '../lib/user-error.ts';
import { customResourceDefinitions } from '../operator/families.ts';
import { cacheDir, musterCommand } from './paths.ts';
import { requirePlatform } from './platform.ts';
import type { Progress } from './progress.ts';
import { type Sandbox, type SandboxOptions, startSandbox } from './start.ts';
import { runningSandboxes, workspaceOf } from './workspace.ts';

const RECORD = 'sandbox.json';
const STOP_REQUEST = 'stop';
const STOP_SECONDS = 60;

export type SandboxRecord = Omit<Sandbox, 'stop' | 'failed'>;
export type BackgroundOptions = Pick<
  SandboxOptions,
  'name' | 'simulate' | 'operator' | 'rayVersion' | 'kubernetesVersion' | 'gpuPool'
>;
type Message = { began: string } | { finished: true } | { failed: string } | { ready: SandboxRecord };

const crashReportOf = (name: string) => join(cacheDir(), `${name}.crash`);

/** Until this returns, the sandbox still ends with this process. */
export function startInBackground(request: BackgroundOptions, progress: Progress): Promise<SandboxRecord> {
  requirePlatform();
  const [program = '', ...args] = musterCommand('sandbox', 'keep', JSON.stringify(request));
  const child = spawn(program, args, {
    detached: true,
    cwd: '/',
    env: { ...process.env, MUSTER_CACHE_DIR: cacheDir() },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });

  return new Promise((resolve, reject) => {
    let step: { finish(): void; fail(error: Error): void } | undefined;
    let shown: Promise<unknown> = Promise.resolve();
    let error = new UserError('the sandbox was killed while it started');
    child.on('message', (message: Message) => {
      if ('began' in message) {
        const work = new Promise<void>((finish, fail) => (step = { finish, fail }));
        work.catch(() => {});
        shown = shown.then(() => progress(message.began, () => work)).catch(() => {});
      } else if ('finished' in message) {
        step?.finish();
      } else if ('failed' in message) {
        error = new UserError(message.failed);
      } else {
        child.disconnect();
        child.unref();
        void shown.then(() => resolve(message.ready));
      }
    });
    child.on('error', reject).on('close', () => {
      step?.fail(error);
      void shown.then(() => reject(error));
    });
  });
}

/** The body of the background process. */
export async function keepSandbox(request: BackgroundOptions & { name: string }): Promise<void> {
  const tell = (message: Message) => new Promise((sent) => process.send?.(message, sent));
  const abandon = () => process.exit(1);
  process.once('disconnect', abandon);
  const progress: Progress = async (title, work) => {
    await tell({ began: title });
    const result = await work();
    await tell({ finished: true });
    return result;
  };

  let sandbox: Sandbox;
  try {
    sandbox = await startSandbox({ ...request, definitions: customResourceDefinitions(), progress });
  } catch (error) {
    await tell({ failed: messageOf(error) });
    return abandon();
  }
  const { failed, stop, ...record } = sandbox;
  await rm(crashReportOf(request.name), { force: true });
  await writeFile(join(record.dir, `${RECORD}.new`), JSON.stringify(record));
  await rename(join(record.dir, `${RECORD}.new`), join(record.dir, RECORD));
  process.off('disconnect', abandon);
  await tell({ ready: record });

  const isWanted = () => existsSync(join(record.dir, RECORD)) && !existsSync(join(record.dir, STOP_REQUEST));
  while (isWanted() && !failed.aborted) await sleep(200);
  // The logs are about to be deleted, and no terminal shows the error.
  if (failed.aborted) await writeFile(crashReportOf(request.name), `${messageOf(failed.reason)}\n`);
  await stop();
}

/** Why there is no such sandbox, and what to do about it. */
export async function describeAbsence(name: string): Promise<string> {
  const others = await runningSandboxes();
  const crash = existsSync(crashReportOf(name)) ? `; it crashed, as ${crashReportOf(name)} tells` : '';
  return `no sandbox named "${name}" is running${crash}${others.length > 0 ? ` (running: ${others.join(', ')})` : ''}`;
}

export async function findSandbox(name: string): Promise<SandboxRecord | undefined> {
  const record = join(workspaceOf(name), RECORD);
  if (!(await runningSandboxes()).includes(name)) return undefined;
  if (existsSync(record)) return JSON.parse(await readFile(record, 'utf8')) as SandboxRecord;
  throw new UserError(
    `the sandbox "${name}" belongs to a command that is still running; Ctrl-C there stops it`,
  );
}

/** Returns once nothing of it is left. */
export async function stopSandbox({ dir }: SandboxRecord): Promise<void> {
  // It fails only if the folder is already being removed.
  await writeFile(join(dir, STOP_REQUEST), '').catch(() => {});
  const deadline = performance.now() + STOP_SECONDS * 1000;
  while (existsSync(dir)) {
    if (performance.now() > deadline) throw new UserError(`${dir} is still in use after ${STOP_SECONDS} s`);
    await sleep(100);
  }
}
