import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../kube/client.ts';
import { messageOf, UserError } from '../lib/user-error.ts';
import type { Credentials } from './credentials.ts';
import { type Argv, diesWithUs, lastLines, searchPath } from './programs.ts';

const PATIENCE_SECONDS = 180;

/** `{ a: 1 }` as `--a=1`. */
export function flags(values: Readonly<Record<string, string | number | boolean>>): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`);
}

interface DaemonOptions {
  env?: NodeJS.ProcessEnv;
  /** Lets this process send it a socket. */
  ipc?: boolean;
}

/** The long-running programs of one sandbox, each with a log file. None is expected to end by itself. */
export class Daemons {
  readonly #dir: string;
  readonly #running = new Map<ChildProcess, Promise<unknown>>();
  readonly #latest = new Map<string, { child: ChildProcess; argv: Argv; options: DaemonOptions }>();
  readonly #restarting = new WeakSet<ChildProcess>();
  readonly #failed = new AbortController();
  #stopping = false;

  constructor(dir: string) {
    this.#dir = dir;
    mkdirSync(join(dir, 'logs'), { recursive: true });
  }

  /** Aborted, with the end of the program's log as the reason, when one of them ends. */
  get failed(): AbortSignal {
    return this.#failed.signal;
  }

  fail(reason: unknown): void {
    if (!this.#stopping) this.#failed.abort(reason);
  }

  start(name: string, argv: Argv, { env, ipc }: DaemonOptions = {}): ChildProcess {
    this.failed.throwIfAborted();
    const logFile = join(this.#dir, 'logs', `${name}.log`);
    const log = openSync(logFile, 'a');
    const [program = '', ...args] = diesWithUs(argv);
    const child = spawn(program, args, {
      cwd: this.#dir,
      // The user's proxies and ETCD_* settings are not meant for these programs.
      env: { PATH: searchPath(), HOME: this.#dir, ...env },
      stdio: ['ignore', log, log, ...(ipc ? ['ipc' as const] : [])],
      detached: true,
    });
    closeSync(log);
    const ended = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
    this.#running.set(child, ended);
    this.#latest.set(name, { child, argv, options: { env, ipc } });
    void ended.then((how) => {
      this.#running.delete(child);
      if (this.#stopping || this.#restarting.has(child)) return;
      const words = lastLines(readFileSync(logFile, { encoding: 'utf8', flag: 'a+' }), 12);
      this.fail(
        new UserError(`the sandbox's ${name} stopped (${messageOf(how ?? child.signalCode)}):\n${words}`),
      );
    });
    return child;
  }

  /** Kills a program, as a crash would, and starts it again as it was started before. */
  async restart(name: string): Promise<void> {
    const daemon = this.#latest.get(name);
    if (!daemon) throw new Error(`the sandbox has no ${name}`);
    this.#restarting.add(daemon.child);
    daemon.child.kill('SIGKILL');
    await this.#running.get(daemon.child);
    if (!this.#stopping) this.start(name, daemon.argv, daemon.options);
  }

  /** Asks until the answer is truthy. An error counts as "not yet", and is reported on a timeout. */
  async waitFor(what: string, isReady: () => unknown): Promise<void> {
    const deadline = performance.now() + PATIENCE_SECONDS * 1000;
    let detail = '';
    while (performance.now() < deadline) {
      this.failed.throwIfAborted();
      try {
        if (await isReady()) return;
      } catch (error) {
        detail = `: ${messageOf(error)}`;
      }
      await sleep(100);
    }
    throw new UserError(`gave up waiting for ${what} after ${PATIENCE_SECONDS} s${detail}`);
  }

  /**
   * Kills rather than asks, since all that they could save is about to be deleted. `first` may end them
   * some other way, without that counting as a failure.
   */
  async stop(first?: () => Promise<unknown> | undefined): Promise<void> {
    this.#stopping = true;
    await first?.();
    for (const child of this.#running.keys()) child.kill('SIGKILL');
    await Promise.all(this.#running.values());
  }
}

/** What every part of one sandbox is started with. */
export interface SandboxContext {
  dir: string;
  /** The API server's port, which is the same inside the sandbox's network and on the host's loopback. */
  port: number;
  credentials: Credentials;
  client: Client;
  daemons: Daemons;
  /** Put before a command, runs it in the sandbox's network. Empty when that is the host's. */
  inNetwork: Argv;
}
