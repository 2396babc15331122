// Packs the files as a gzipped tar, which any image can unpack.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createGzip } from 'node:zlib';
import { pack } from 'tar-stream';
import { UserError } from '../../lib/user-error.ts';
import { cannotRead, type CodeFile, type Selection } from './files.ts';

const MIB = 2 ** 20;
/** It is all kept in etcd, for as long as the job is. */
const MAX_PACKED = 16 * MIB;
/** So that a folder of data is refused without being read. */
const MAX_UNPACKED = 128 * MIB;
const LARGEST_NAMED = 5;

export function formatSize(bytes: number): string {
  const power = [3, 2, 1].find((each) => bytes >= 1024 ** each) ?? 0;
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}

export const sizeOf = (files: readonly CodeFile[]): number => files.reduce((sum, { size }) => sum + size, 0);

function tooLarge(files: readonly CodeFile[]): UserError {
  const largest = files.toSorted((a, b) => b.size - a.size).slice(0, LARGEST_NAMED);
  const limits = `${formatSize(MAX_PACKED)} once compressed and ${formatSize(MAX_UNPACKED)} before`;
  const lines = [
    `the folder is too large to ship: it has ${formatSize(sizeOf(files))}, and the limit is ${limits}. Its largest files:`,
    ...largest.map(({ path, size }) => `${formatSize(size).padStart(12)}  ${path}`),
    'Leave some out with .gitignore or --exclude. Data and weights belong on a --volume or in the image.',
  ];
  return new UserError(lines.join('\n'));
}

export async function packFiles({ root, files }: Pick<Selection, 'root' | 'files'>): Promise<Buffer> {
  if (sizeOf(files) > MAX_UNPACKED) throw tooLarge(files);
  const [tar, gzip] = [pack(), createGzip()];
  const chunks: Buffer[] = [];
  let size = 0;
  gzip.on('data', (chunk: Buffer) => (size += chunks[chunks.push(chunk) - 1]?.length ?? 0));
  const ended = new Promise((resolve) => gzip.on('end', resolve));
  tar.pipe(gzip);
  for (const { path, target, isExecutable, modified } of files) {
    const content = target
      ? ''
      : await readFile(join(root, path)).catch((error: unknown) => {
          throw cannotRead(path, error);
        });
    // A time in the future draws a warning from tar, and one before 1970 an error.
    const mtime = new Date(Math.max(Math.min(modified.getTime(), Date.now()), 0));
    const header = { name: path, mtime, mode: isExecutable ? 0o755 : 0o644, linkname: target };
    await new Promise((resolve) =>
      tar.entry({ ...header, type: target ? 'symlink' : 'file' }, content, resolve),
    );
    if (size > MAX_PACKED) throw tooLarge(files);
  }
  tar.finalize();
  await ended;
  if (size > MAX_PACKED) throw tooLarge(files);
  return Buffer.concat(chunks);
}
