import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, UserError } from '../lib/user-error.ts';
import { cacheDir } from './paths.ts';
import { findProgram, hold, shell } from './programs.ts';
import type { Progress } from './progress.ts';

/** For macOS, which has no flock command. */
const PERL_FLOCK = 'open(F, "<", $ARGV[0]) && flock(F, 2) or die "$!\\n"; $| = 1; print "locked\\n"; <STDIN>';

/** Makes the folder if need be, and runs `work` while no other process does so for that folder. */
export async function withLock<T>(folder: string, work: () => Promise<T>): Promise<T> {
  await mkdir(folder, { recursive: true }).catch((error: unknown) => {
    throw new UserError(`${messageOf(error)}. Set MUSTER_CACHE_DIR to a folder that you can write to`);
  });
  const lock = await hold(
    findProgram('flock')
      ? ['flock', folder, ...shell('echo locked; exec cat')]
      : ['perl', '-e', PERL_FLOCK, folder],
  );
  try {
    return await work();
  } finally {
    await lock.release();
  }
}

interface CacheEntry {
  name: string;
  /** What the user is told while it is made. */
  title: string;
  /** All that decides the contents. Other inputs give another folder. */
  inputs: unknown;
  make(folder: string): Promise<unknown>;
}

/** The entry's folder, made on first use. One whose making was interrupted is made again. */
export async function cached(entry: CacheEntry, progress: Progress): Promise<string> {
  const hash = createHash('sha256').update(JSON.stringify(entry.inputs)).digest('hex').slice(0, 10);
  const folder = join(cacheDir(), `${entry.name}-${hash}`);
  const marker = join(folder, '.complete');
  if (existsSync(marker)) return folder;

  await progress(entry.title, () =>
    withLock(cacheDir(), async () => {
      if (existsSync(marker)) return;
      await rm(folder, { recursive: true, force: true });
      await entry.make(folder).catch(async (error: unknown) => {
        // A folder for a mistyped version would never be used or rebuilt.
        await rm(folder, { recursive: true, force: true });
        throw error;
      });
      await writeFile(marker, '');
    }),
  );
  return folder;
}
