// A build is a folder with `dist` and `charts` in it: this checkout, or a release built from its history.
import { execFile, spawnSync } from 'node:child_process';
import { mkdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { cached } from '../../src/sandbox/cache.ts';
import { progressOn } from '../../src/sandbox/progress.ts';

/** Today's build is held to each of these. Add a line for each release that stores or offers something new. */
export const RELEASES = [{ version: '0.1.0', commit: '6222f152b7cb803b105b4305aa6396701bf3ec26' }];

export const TODAY = resolve(import.meta.dirname, '../..');

export const execute = (program, args, options = {}) =>
  promisify(execFile)(program, args, { maxBuffer: 2 ** 27, ...options });

/** Undefined if the release can be built here. */
function whyUnbuildable({ version, commit }) {
  if (spawnSync('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: TODAY }).status === 0)
    return undefined;
  return `release ${version} is built from commit ${commit}, which this checkout lacks. Use a git clone, and in a shallow one run: git fetch --unshallow`;
}

/** With the release's own dependencies and build script, once for each commit. */
export async function build(release) {
  const obstacle = whyUnbuildable(release);
  if (obstacle) throw new Error(obstacle);
  const { version, commit } = release;
  async function make(cwd) {
    const archive = join(cwd, 'source.tar');
    await mkdir(cwd);
    await execute('git', ['archive', `--output=${archive}`, commit], { cwd: TODAY });
    await execute('tar', ['-xf', archive], { cwd });
    await rm(archive);
    await execute('npm', ['ci', '--ignore-scripts', '--include=dev', '--prefer-offline', '--no-audit'], {
      cwd,
    });
    await execute('npm', ['run', 'build'], { cwd });
  }
  const entry = { name: `release-${version}`, title: `Building release ${version}`, inputs: commit, make };
  return cached(entry, progressOn(process.stderr));
}

export const bundleOf = (folder) => join(folder, 'dist/muster.js');

/** What a build's command prints. `check` and `diff` exit with 1 when they have found something. */
export async function outputOf(folder, ...args) {
  const { stdout } = await execute(process.execPath, [bundleOf(folder), ...args]).catch((error) => {
    if (error.code === 1 && error.stdout) return error;
    throw error;
  });
  return stdout;
}
