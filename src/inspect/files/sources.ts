// From what follows -f to text: files, folders and standard input, in the encodings that editors save.
import { createReadStream, existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { compareText } from '../../api/objects.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { inMebibytes, MAX_FILE_BYTES, MAX_TOTAL_BYTES } from './limits.ts';

export interface Source {
  file: string;
  bytes: Buffer;
}

const STANDARD_INPUT = '-';
const MANIFEST_NAME = /\.(ya?ml|json)$/i;

function cannotRead(path: string, error: unknown): UserError {
  return new UserError(`cannot read ${path}: ${messageOf(error).replace(/^\w+: ([^,]*),.*/s, '$1')}`);
}

/** Hidden entries are editors' and Git's. Links to folders are not followed, so no walk goes in circles. */
function filesIn(folder: string, recursive: boolean): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.'))
    .toSorted((a, b) => compareText(a.name, b.name))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return recursive ? filesIn(path, true) : [];
      return MANIFEST_NAME.test(entry.name) ? [path] : [];
    });
}

function expand(path: string, recursive: boolean): string[] {
  if (path === STANDARD_INPUT) return [path];
  if (/^https?:\/\//.test(path))
    throw new UserError('-f reads no URL; pipe the file in instead: curl -fsSL URL | muster … -f -');
  if (path.includes(',') && !existsSync(path))
    return path.split(',').flatMap((part) => expand(part, recursive));
  let files: string[];
  try {
    files = statSync(path).isDirectory() ? filesIn(path, recursive) : [path];
  } catch (error) {
    throw cannotRead(path, error);
  }
  if (files.length > 0) return files;
  throw new UserError(`${path} has no .yaml, .yml or .json file${recursive ? '' : '; -R reads subfolders'}`);
}

/** Stops at the limit rather than trusting a size, which a pipe does not have. */
async function bytesOf(file: string, stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      if ((size += chunk.length) > MAX_FILE_BYTES) break;
    }
  } catch (error) {
    throw cannotRead(file, error);
  }
  if (size <= MAX_FILE_BYTES) return Buffer.concat(chunks);
  throw new UserError(`${file} is larger than the limit of ${inMebibytes(MAX_FILE_BYTES)}; split it`);
}

export async function readSources(paths: readonly string[], recursive: boolean): Promise<Source[]> {
  const sources: Source[] = [];
  let total = 0;
  for (const path of new Set(paths.flatMap((given) => expand(given, recursive)))) {
    const file = path === STANDARD_INPUT ? '<stdin>' : path;
    const bytes = await bytesOf(file, path === STANDARD_INPUT ? process.stdin : createReadStream(path));
    if ((total += bytes.length) > MAX_TOTAL_BYTES)
      throw new UserError(`the files are larger than ${inMebibytes(MAX_TOTAL_BYTES)} in all; give fewer`);
    sources.push({ file, bytes });
  }
  return sources;
}
