// Reads what follows -f: files, folders and standard input.
import { isUtf8 } from 'node:buffer';
import { createReadStream, existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { compareText } from '../../api/objects.ts';
import { encodingOf } from '../../lib/encoding.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { TextError } from '../../lib/yaml.ts';

export interface InputFile {
  file: string;
  bytes: Buffer;
}

/** The API server stores no object above 1.5 MiB. */
export const MAX_FILE_MIB = 16;
const MAX_TOTAL_MIB = 128;
const MIB = 2 ** 20;
const STANDARD_INPUT = '-';
const MANIFEST_NAME = /\.(ya?ml|json)$/i;

function cannotRead(path: string, error: unknown): UserError {
  return new UserError(`cannot read ${path}: ${messageOf(error).replace(/^\w+: ([^,]*),.*/s, '$1')}`);
}

/** Skips hidden entries, which editors and Git make, and links to folders, which may form a loop. */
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
      if ((size += chunk.length) > MAX_FILE_MIB * MIB) break;
    }
  } catch (error) {
    throw cannotRead(file, error);
  }
  if (size <= MAX_FILE_MIB * MIB) return Buffer.concat(chunks);
  throw new UserError(`${file} is larger than the limit of ${MAX_FILE_MIB} MiB; split it`);
}

export async function readInputFiles(paths: readonly string[], recursive: boolean): Promise<InputFile[]> {
  const files: InputFile[] = [];
  let total = 0;
  for (const path of new Set(paths.flatMap((given) => expand(given, recursive)))) {
    const file = path === STANDARD_INPUT ? '<stdin>' : path;
    const bytes = await bytesOf(file, path === STANDARD_INPUT ? process.stdin : createReadStream(path));
    if ((total += bytes.length) > MAX_TOTAL_MIB * MIB)
      throw new UserError(`the files are larger than ${MAX_TOTAL_MIB} MiB in all; give fewer`);
    files.push({ file, bytes });
  }
  return files;
}

/** The first thing in a file that is not text. */
export function findNonText(text: string, bytes: Buffer): TextError | undefined {
  const fix = 'save the file as UTF-8';
  if (text.includes('\0'))
    return new TextError(text.indexOf('\0'), `a zero byte, as in UTF-16 without a byte order mark; ${fix}`);
  if (encodingOf(bytes) === 'utf-8' && !isUtf8(bytes))
    return new TextError(text.indexOf('\uFFFD'), `this is not UTF-8 or UTF-16 text; ${fix}`);
  const control = text.search(/[^\P{Cc}\t\n\u0085]/u);
  if (control < 0) return undefined;
  const code = text.charCodeAt(control).toString(16).toUpperCase().padStart(4, '0');
  return new TextError(control, `control character U+${code}; remove it, or ${fix}`);
}
