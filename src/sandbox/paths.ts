import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Everything that the sandbox writes is under this folder. */
export function cacheDir(): string {
  const { MUSTER_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  return resolve(MUSTER_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'muster'));
}

/** A file of Muster's own package, whether this code runs from src/ or from the bundle. */
export function packageFile(path: string): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, 'package.json')) && folder !== dirname(folder)) folder = dirname(folder);
  return join(folder, path);
}

/** The command line that runs `muster` again. */
export function musterCommand(...args: string[]): string[] {
  return [process.execPath, packageFile('dist/muster.js'), ...args];
}
