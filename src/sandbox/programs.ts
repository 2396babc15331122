import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { UserError } from '../lib/user-error.ts';

export type Argv = readonly string[];

/** PATH plus the administrator's folders, which `su` and cron leave out. */
export function searchPath(...first: string[]): string {
  return [...first, process.env.PATH, '/usr/sbin', '/sbin'].filter(Boolean).join(delimiter);
}

export function findProgram(name: string, path = searchPath()): string | undefined {
  return path
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** `packages` maps each program to the distribution's package that has it. */
export function requirePrograms(packages: Readonly<Record<string, string>>): void {
  const missing = Object.entries(packages).filter(([program]) => !findProgram(program));
  if (missing.length === 0) return;
  const programs = missing.map(([program]) => program).join(', ');
  const names = [...new Set(missing.map(([, name]) => name))].join(' ');
  throw new UserError(`the sandbox needs ${programs}. Install with: ${installCommand()} ${names}`);
}

function installCommand(): string {
  if (findProgram('dnf')) return 'sudo dnf install';
  if (findProgram('zypper')) return 'sudo zypper install';
  if (findProgram('pacman')) return 'sudo pacman -S';
  return 'sudo apt-get install';
}

/** Has the kernel kill the program when this process ends, however it ends. Only Linux can. */
export function diesWithUs(argv: Argv): Argv {
  if (process.platform !== 'linux') return argv;
  return ['setpriv', '--pdeathsig', 'KILL', '--', ...argv];
}

/** A shell script that is given values as arguments, so that none of them is ever read as code. */
export function shell(script: string, ...args: string[]): Argv {
  return ['sh', '-c', script, 'muster-sandbox', ...args];
}

export function lastLines(text: string, count: number): string {
  return text.trimEnd().split('\n').slice(-count).join('\n');
}

interface RunOptions {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  input?: Readable;
  /** What to call it in an error, if not by its first word. */
  name?: string;
}

/** Runs a program to its end and returns what it printed. A failure has the end of its output. */
export async function run(argv: Argv, { env, cwd, input, name }: RunOptions = {}): Promise<string> {
  const [program = '', ...args] = diesWithUs(argv);
  const child = spawn(program, args, { cwd, env: { ...process.env, PATH: searchPath(), ...env } });
  let [output, errors] = ['', ''];
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (errors += text));
  // A program that stops reading says why in its exit code.
  if (input) pipeline(input, child.stdin).catch(() => {});
  else child.stdin.end();
  await once(child, 'close');
  if (child.exitCode === 0) return output;
  const words = lastLines(errors || output, 8) || `ended by ${child.signalCode ?? `code ${child.exitCode}`}`;
  throw new UserError(`${name ?? basename(argv[0] ?? '')} failed: ${words}`);
}

export async function succeeds(argv: Argv, options?: RunOptions): Promise<boolean> {
  return run(argv, options).then(
    () => true,
    () => false,
  );
}

/** A script that sets something up, prints a line, and holds it until its input closes. */
export interface Holder {
  pid: number;
  ended: Promise<unknown>;
  release(): Promise<void>;
}

/** The script's input also closes when this process dies, so not even `kill -9` leaves it holding. */
export async function hold([program = '', ...args]: Argv): Promise<Holder> {
  // In a session of its own, Ctrl-C does not interrupt its clean-up.
  const child = spawn(program, args, {
    detached: true,
    cwd: '/',
    env: { ...process.env, PATH: searchPath() },
  });
  let errors = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => (errors += text));
  child.stdin.on('error', () => {});
  const ended = once(child, 'close');
  await Promise.race([
    once(child.stdout, 'data'),
    ended.then(() => Promise.reject(new UserError(`cannot set up the sandbox: ${lastLines(errors, 4)}`))),
  ]);
  return {
    pid: Number(child.pid),
    ended,
    async release() {
      child.stdin.end();
      await ended;
    },
  };
}
