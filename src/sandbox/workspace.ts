// A running sandbox's folder is locked by a clean-up shell that outlives the sandbox's owner just long
// enough to clean up. If that shell was killed, the next sandbox command finds the folder unlocked.
import { existsSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../lib/user-error.ts';
import { withLock } from './cache.ts';
import { cacheDir } from './paths.ts';
import { hold, shell, succeeds } from './programs.ts';

/** Lists, one a line, the cgroups to remove with the folder. */
export const CGROUP_LIST = 'cgroups';

// It retries because processes that were just killed still hold their cgroups and may still write files.
const CLEAN_UP = `
  trap '' HUP INT TERM PIPE
  echo locked
  cat >/dev/null
  remove_cgroups() {
    [ -f "$1" ] || return 0
    while read -r cgroup; do
      [ ! -d "$cgroup" ] || find "$cgroup" -depth -type d -exec rmdir {} + || return 1
    done <"$1"
  }
  for attempt in $(seq 600); do
    remove_cgroups "$1/${CGROUP_LIST}" 2>/dev/null && rm -rf "$1" 2>/dev/null && exit
    sleep 0.1
  done
  exit 1`;

const cleanUp = (dir: string) => ['flock', '--nonblock', dir, ...shell(CLEAN_UP, dir)];
const sandboxesDir = () => join(cacheDir(), 'sandboxes');

export function workspaceOf(name: string): string {
  if (!/^[a-z0-9][a-z0-9-]{0,39}$/.test(name)) {
    throw new UserError(
      `"${name}" cannot name a sandbox: use up to 40 lower-case letters, digits and hyphens`,
    );
  }
  return join(sandboxesDir(), name);
}

async function removeAbandoned(): Promise<string[]> {
  for (const name of await readdir(sandboxesDir())) {
    // Opened by the shell, since flock would create a folder's name as a file if it had just gone.
    await succeeds(
      shell(`exec 9<"$1" && flock --nonblock 9 && { ${CLEAN_UP}; }`, join(sandboxesDir(), name)),
    );
  }
  return readdir(sandboxesDir());
}

/** Clears away what is left of dead sandboxes, and names the rest. */
export async function runningSandboxes(): Promise<string[]> {
  return existsSync(sandboxesDir()) ? withLock(sandboxesDir(), removeAbandoned) : [];
}

export interface Workspace {
  dir: string;
  remove(): Promise<void>;
}

export async function claimWorkspace(name: string): Promise<Workspace> {
  const dir = workspaceOf(name);
  return withLock(sandboxesDir(), async () => {
    if ((await removeAbandoned()).includes(name)) {
      throw new UserError(
        `the sandbox "${name}" is already running. Stop it with: muster sandbox down --name ${name}`,
      );
    }
    await mkdir(dir, { mode: 0o700 });
    const holder = await hold(cleanUp(dir));
    return { dir, remove: () => holder.release() };
  });
}
