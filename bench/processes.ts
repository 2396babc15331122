// Operators as processes, and what the kernel says that they cost.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { diesWithUs, lastLines } from '../src/sandbox/programs.ts';

const TICKS_PER_SECOND = 100;

export class Processes {
  /** Aborted if one of them ends unasked. */
  readonly failed: AbortSignal;
  readonly #children: ChildProcess[];
  readonly #ended: Promise<unknown>;
  #stopping = false;

  constructor(commands: readonly string[][], env: NodeJS.ProcessEnv, logFile: string) {
    const failure = new AbortController();
    const log = openSync(logFile, 'a');
    this.failed = failure.signal;
    this.#children = commands.map((command) => {
      const [program = '', ...args] = diesWithUs(command);
      return spawn(program, args, { env: { PATH: process.env.PATH, ...env }, stdio: ['ignore', log, log] });
    });
    closeSync(log);
    const ends = this.#children.map(async (child) => {
      await once(child, 'exit');
      if (this.#stopping) return;
      failure.abort(new Error(`the operator stopped:\n${lastLines(readFileSync(logFile, 'utf8'), 12)}`));
    });
    this.#ended = Promise.all(ends);
  }

  get pids(): number[] {
    return this.#children.flatMap(({ pid }) => pid ?? []);
  }

  /** User and system time of all threads, in seconds. */
  cpu(): number {
    return this.#sum('stat', (stat) => {
      const [user, system] = stat
        .slice(stat.lastIndexOf(')') + 2)
        .split(' ')
        .slice(11);
      return (Number(user) + Number(system)) / TICKS_PER_SECOND;
    });
  }

  /** Resident memory in MiB, mapped program text included. */
  memory(when: 'now' | 'peak'): number {
    const field = when === 'now' ? /VmRSS:\s+(\d+)/ : /VmHWM:\s+(\d+)/;
    return this.#sum('status', (status) => Number(field.exec(status)?.[1]) / 1024);
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    this.#stopping = true;
    for (const child of this.#children) child.kill(signal);
    await this.#ended;
  }

  #sum(file: string, read: (text: string) => number): number {
    return this.pids.reduce((sum, pid) => sum + read(readFileSync(`/proc/${pid}/${file}`, 'utf8')), 0);
  }
}
