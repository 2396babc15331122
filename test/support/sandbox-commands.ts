import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { musterCommand } from '../../src/sandbox/paths.ts';
import { CGROUP_LIST } from '../../src/sandbox/workspace.ts';

/** Starts a program; `output` fills as it runs, and `result` is there once it has ended. */
export function launch([program, ...args], options = {}) {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (text) => (output.stdout += text));
  child.stderr.on('data', (text) => (output.stderr += text));
  return { child, output, result: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

export const muster = (...args) => launch(musterCommand(...args)).result;

function quietly(read) {
  try {
    return read();
  } catch {
    return '';
  }
}

export const commandLineOf = (pid) => quietly(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'));
export const parentOf = (pid) =>
  Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);

/** Notes all that the running sandbox in `dir` consists of. `remaining` lists what of it still exists. */
export function footprintOf(dir) {
  const cgroups = quietly(() => readFileSync(join(dir, CGROUP_LIST), 'utf8'))
    .split('\n')
    .filter(Boolean);
  const belongs = (pid) =>
    quietly(() => readlinkSync(`/proc/${pid}/cwd`)) === dir ||
    commandLineOf(pid).includes(dir) ||
    (cgroups.length > 0 &&
      quietly(() => readFileSync(`/proc/${pid}/cgroup`, 'utf8')).includes(cgroups[0].split('/').at(-1)));
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name) && belongs(name));
  return {
    cgroups,
    pidOf: (word) => Number(pids.find((pid) => commandLineOf(pid).includes(word))),
    remaining: () => [...[dir, ...cgroups].filter(existsSync), ...pids.map(commandLineOf).filter(Boolean)],
  };
}
