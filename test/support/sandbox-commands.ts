import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { inject, onTestFailed, onTestFinished } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { musterCommand, packageFile } from '../../src/sandbox/paths.ts';
import { CGROUP_LIST } from '../../src/sandbox/workspace.ts';

/** Starts a program; `output` fills as it runs, and `result` is there once it has ended. */
export function launch([program, ...args], options = {}) {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
  onTestFinished(() => void child.kill('SIGKILL'));
  onTestFailed(() => console.error(`${args.join(' ')}\n${output.stderr}${output.stdout}`));
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (text) => (output.stdout += text));
  child.stderr.on('data', (text) => (output.stderr += text));
  const result = once(child, 'close').then(([code]) => ({ code, ...output }));

  /** Waits for a match in stderr, and fails if the program ends without one. */
  async function said(pattern) {
    for (let ended; !pattern.test(output.stderr);) {
      if (ended) throw new Error(`it ended without saying ${pattern}:\n${output.stderr}`);
      ended = await Promise.race([result, once(child.stderr, 'data').then(() => false)]);
    }
    return pattern.exec(output.stderr);
  }
  return { child, output, result, said };
}

export const muster = (...args) => launch(musterCommand(...args)).result;

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'muster-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** The objects in a file under examples/. */
export const example = (name) =>
  parseAllDocuments(readFileSync(packageFile(`examples/${name}`), 'utf8')).map((document) => document.toJS());

/** A temporary file that holds these objects, or texts, as YAML documents. */
export function manifestFile(...documents) {
  const file = join(temporaryFolder(), 'job.yaml');
  writeFileSync(
    file,
    documents.map((each) => (typeof each === 'string' ? each : stringify(each))).join('---\n'),
  );
  return file;
}

/** The flags with which `muster demo` uses the project's sandbox as it would any other cluster. */
export function contextFlags() {
  const kubeconfig = inject('kubeconfig');
  return [
    '--kubeconfig',
    kubeconfig,
    '--context',
    parse(readFileSync(kubeconfig, 'utf8'))['current-context'],
  ];
}

function quietly(read) {
  try {
    return read();
  } catch {
    return '';
  }
}

const commandLineOf = (pid) => quietly(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'));
const parentOf = (pid) => Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);

/** Notes all that the running sandbox in `dir` consists of. `remaining` lists what of it still exists. */
export function footprintOf(dir) {
  const cgroups = quietly(() => readFileSync(join(dir, CGROUP_LIST), 'utf8'))
    .split('\n')
    .filter(Boolean);
  const belongs = (pid) =>
    quietly(() => readlinkSync(`/proc/${pid}/cwd`)) === dir ||
    // Not the folder's name alone, which another sandbox's may begin with.
    ['/', '\0'].some((end) => commandLineOf(pid).includes(dir + end)) ||
    (cgroups.length > 0 &&
      quietly(() => readFileSync(`/proc/${pid}/cgroup`, 'utf8')).includes(cgroups[0].split('/').at(-1)));
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name) && belongs(name));
  function pidOf(word) {
    const pid = pids.find((each) => commandLineOf(each).includes(word));
    if (!pid) throw new Error(`no process of ${dir} has ${JSON.stringify(word)} in its command line`);
    return Number(pid);
  }
  return {
    cgroups,
    pidOf,
    /** An orphan's parent is some other process, so the command line has to name this very sandbox. */
    keeper() {
      const pid = parentOf(pidOf('bin/etcd'));
      const words = commandLineOf(pid).split('\0');
      const expected = musterCommand('sandbox', 'keep');
      const isKeeper = expected.every((word, index) => words[index] === word);
      if (isKeeper && JSON.parse(words[expected.length]).name === basename(dir)) return pid;
      throw new Error(`process ${pid} is not the keeper of ${dir}: ${words.join(' ')}`);
    },
    remaining: () => [...[dir, ...cgroups].filter(existsSync), ...pids.map(commandLineOf).filter(Boolean)],
  };
}
