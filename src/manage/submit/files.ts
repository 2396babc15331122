// Which files of a folder are shipped.
import {
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { compareText } from '../../api/objects.ts';
import { counted } from '../../inspect/terminal/text.ts';
import { textOf } from '../../lib/encoding.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';

export interface CodeFile {
  /** From the folder, with `/`. */
  path: string;
  size: number;
  isExecutable: boolean;
  modified: Date;
  /** Of a symbolic link, which is shipped as one and never followed. */
  target?: string;
}

export interface Selection {
  root: string;
  files: CodeFile[];
  /** What may hold credentials, and was left out though no .gitignore says so. */
  withheld: string[];
  warnings: string[];
}

export interface FileOptions {
  /** Paths, from the folder, that are shipped whatever would leave them out. */
  include?: readonly string[];
  /** Patterns, as in a .gitignore. */
  exclude?: readonly string[];
}

const MAX_FILES = 20_000;
const PRIVATE =
  /^(\.env([.-].*)?|.+\.env|\.envrc|\.ssh|\.aws|\.kube|\.gnupg|\.netrc|\.pypirc|\.git-credentials)$/i;
const USELESS = /^(\.git|__pycache__|\.DS_Store)$/i;

/** The patterns of one file, and the folder that they start from. */
interface Rules {
  base: string;
  patterns: Ignore;
}

const pathFrom = (base: string, path: string) => relative(base, path).split(sep).join('/');
const isOutside = (path: string) => path === '..' || path.startsWith('../') || isAbsolute(path);
const patternsOf = (lines: readonly string[]) =>
  ignore({ ignorecase: false, allowRelativePaths: true }).add(lines);

function rulesIn(base: string, file = join(base, '.gitignore')): Rules[] {
  if (!existsSync(file) || !statSync(file).isFile()) return [];
  return [{ base, patterns: patternsOf(textOf(readFileSync(file)).split(/\r\n?|\n/)) }];
}

/** The file nearest to the path decides. */
function isIgnored(rules: readonly Rules[], path: string, isFolder: boolean): boolean {
  for (const { base, patterns } of rules.toReversed()) {
    const { ignored, unignored } = patterns.test(pathFrom(base, path) + (isFolder ? '/' : ''));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** `ignore` tests a path's folders too, and would miss that a nearer file, or the user, has brought one back. */
function inside(rules: readonly Rules[], folder: string): Rules[] {
  return rules.map(({ base, patterns }) => {
    const path = pathFrom(base, folder);
    if (!path || !patterns.ignores(`${path}/`)) return { base, patterns };
    const literal = path.replaceAll(/[\\*?[ ]/g, String.raw`\$&`);
    return { base, patterns: patternsOf([]).add(patterns).add(`!/${literal}/`) };
  });
}

/** Those of the repository that the folder is in, from its top down. */
function rulesAbove(root: string): Rules[] {
  const chain = [root];
  for (let at = root; !existsSync(join(at, '.git')); chain.unshift(at)) {
    if (dirname(at) === at) return [];
    at = dirname(at);
  }
  const [top = root] = chain;
  const below = (rules: Rules[], folder: string) => [
    ...inside(rules, folder),
    ...(folder === root ? [] : rulesIn(folder)),
  ];
  return chain.reduce(below, rulesIn(top, join(top, '.git/info/exclude')));
}

const isEnvironment = (folder: string) =>
  ['pyvenv.cfg', 'conda-meta'].some((mark) => existsSync(join(folder, mark)));

function tooManyFiles(files: readonly CodeFile[]): UserError {
  const counts = new Map<string, number>();
  for (const { path } of files) {
    const top = path.includes('/') ? path.slice(0, path.indexOf('/') + 1) : './';
    counts.set(top, (counts.get(top) ?? 0) + 1);
  }
  const fullest = [...counts].toSorted(([, a], [, b]) => b - a).slice(0, 3);
  return new UserError(
    `the folder has more than ${MAX_FILES} files, the most that can be shipped. So far: ` +
      `${fullest.map(([folder, count]) => `${counted(count, 'file')} in ${folder}`).join(', ')}. ` +
      'Leave some out with .gitignore or --exclude, or choose a smaller --working-dir',
  );
}

export function cannotRead(path: string, error: unknown): UserError {
  const why = path.includes('\ufffd')
    ? 'its name is not UTF-8'
    : messageOf(error).replace(/^\w+: ([^,]*),.*/s, '$1');
  return new UserError(`cannot ship ${JSON.stringify(path)}: ${why}; leave it out with --exclude`);
}

class Walk {
  readonly files = new Map<string, CodeFile>();
  readonly withheld: string[] = [];
  readonly warnings: string[] = [];
  readonly #root: string;
  readonly #excluded: Ignore;

  constructor(root: string, exclude: readonly string[]) {
    this.#root = root;
    this.#excluded = patternsOf(exclude.map((pattern) => pattern.replace(/^\.\//, '/')));
  }

  /** Without `rules`, no .gitignore counts. */
  add(absolute: string, rules: readonly Rules[] | undefined): void {
    const path = pathFrom(this.#root, absolute);
    try {
      const stats = lstatSync(absolute);
      if (stats.isDirectory()) return this.#addFolder(absolute, rules);
      if (!stats.isFile() && !stats.isSymbolicLink()) return;
      const target = stats.isFile() ? undefined : this.#targetOf(absolute);
      const size = stats.isFile() ? stats.size : 0;
      this.files.set(path, {
        path,
        size,
        target,
        isExecutable: (stats.mode & 0o100) !== 0,
        modified: stats.mtime,
      });
    } catch (error) {
      throw error instanceof UserError ? error : cannotRead(path || '.', error);
    }
    if (this.files.size > MAX_FILES) throw tooManyFiles([...this.files.values()]);
  }

  #addFolder(folder: string, above: readonly Rules[] | undefined): void {
    const rules = above && [...inside(above, folder), ...rulesIn(folder)];
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const [absolute, isFolder] = [join(folder, entry.name), entry.isDirectory()];
      const path = pathFrom(this.#root, absolute);
      if (USELESS.test(entry.name) || this.#excluded.ignores(path + (isFolder ? '/' : ''))) continue;
      if ((rules && isIgnored(rules, absolute, isFolder)) || (isFolder && isEnvironment(absolute))) continue;
      if (PRIVATE.test(entry.name)) this.withheld.push(path);
      else this.add(absolute, rules);
    }
  }

  #targetOf(link: string): string {
    const written = readlinkSync(link);
    const target = resolve(dirname(link), written);
    if (!isOutside(pathFrom(this.#root, target))) return pathFrom(dirname(link), target) || '.';
    const path = pathFrom(this.#root, link);
    this.warnings.push(`${path} is a link to ${written}, outside the folder; only the link is shipped`);
    return written;
  }
}

function rootOf(folder: string): string {
  if (!existsSync(folder)) throw new UserError(`--working-dir: there is no folder ${JSON.stringify(folder)}`);
  if (!statSync(folder).isDirectory()) throw new UserError(`--working-dir: ${folder} is not a folder`);
  return realpathSync(folder);
}

export function selectFiles(folder: string, { include = [], exclude = [] }: FileOptions = {}): Selection {
  const root = rootOf(folder);
  const walk = new Walk(root, exclude);
  walk.add(root, rulesAbove(root));
  for (const given of include) {
    const path = resolve(root, given);
    if (!lstatSync(path, { throwIfNoEntry: false }))
      throw new UserError(`--include: there is no ${given} in ${root}`);
    const isInside = path === root || !isOutside(pathFrom(root, path));
    if (!isInside || (path !== root && realpathSync(dirname(path)) !== dirname(path)))
      throw new UserError(`--include: ${given} is outside ${root}; choose a --working-dir that holds both`);
    walk.add(path, undefined);
  }
  const files = [...walk.files.values()].toSorted((a, b) => compareText(a.path, b.path));
  const isShipped = (path: string) => files.some((file) => `${file.path}/`.startsWith(`${path}/`));
  const withheld = [...new Set(walk.withheld)].filter((path) => !isShipped(path)).toSorted();
  return { root, files, withheld, warnings: [...new Set(walk.warnings)] };
}
