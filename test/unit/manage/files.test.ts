import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { packFiles } from '../../../src/manage/submit/archive.ts';
import { selectFiles } from '../../../src/manage/submit/files.ts';
import { partsOf } from '../../../src/manage/submit/stored-code.ts';
import { folderWith } from '../../support/files.ts';
import { expectAlways } from '../../support/seeded.ts';

const empty = (...names) => Object.fromEntries(names.map((name) => [name, '']));
const shipped = (folder, options = {}) => selectFiles(folder, options).files.map(({ path }) => path);
const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'core.excludesFile=/dev/null', '-c', 'core.ignoreCase=false', ...args], {
    cwd,
    encoding: 'utf8',
  });

test('it ships what git would add, from the top of a repository and from a folder in it', () => {
  const folder = folderWith(
    empty(
      'a.py',
      'a.log',
      'A.LOG',
      'data/x.log',
      'data/b/y',
      'src/a.py',
      'src/data/x.log',
      'src/data/b/y',
      'src/b',
      'src/[c] d/a.py',
    ),
  );
  git(folder, 'init', '--quiet');
  const pattern = fc
    .tuple(
      fc.constantFrom('', '', '!'),
      fc.constantFrom(
        '*.log',
        'data',
        'data/',
        '/data',
        'data/*',
        'b',
        'b/',
        '**/b/y',
        'a.*',
        '\\[c*',
        'y',
        'src/data',
        '# a.py',
      ),
    )
    .map((parts) => parts.join(''));
  const lines = fc.array(pattern, { maxLength: 4 }).map((all) => all.join('\n'));
  const property = fc.property(lines, lines, lines, lines, (...texts) => {
    const files = ['.git/info/exclude', '.gitignore', 'src/.gitignore', 'src/data/.gitignore'];
    for (const [index, file] of files.entries()) writeFileSync(join(folder, file), texts[index]);
    const expected = git(folder, 'ls-files', '-z', '--others', '--exclude-standard')
      .split('\0')
      .filter(Boolean)
      .sort();
    expect(shipped(folder)).toEqual(expected);
    expect(shipped(join(folder, 'src')).map((path) => `src/${path}`)).toEqual(
      expected.filter((path) => path.startsWith('src/')),
    );
  });
  return expectAlways(property, 40);
});

test.each([
  ['a BOM and CRLF', Buffer.from('\ufeffkey.pem\r\n*.log\r\n')],
  ['UTF-16', Buffer.from('\ufeffkey.pem\r\n*.log\r\n', 'utf16le')],
])('a .gitignore with %s counts, outside a repository too', (_, content) => {
  expect(shipped(folderWith({ '.gitignore': content, ...empty('key.pem', 'a.log', 'a.py') }))).toEqual([
    '.gitignore',
    'a.py',
  ]);
});

test('a folder that its repository ignores is shipped when it is asked for', () => {
  const folder = folderWith({
    '.gitignore': 'build/\n*.log',
    ...empty('.git/HEAD', 'build/a.py', 'build/a.log'),
  });
  expect(shipped(join(folder, 'build'))).toEqual(['a.py']);
});

test('credentials, .git and environments go only if they are named, whatever .gitignore says', () => {
  const folder = folderWith({
    '.gitignore': '!.env\n!.git\ndata/',
    ...empty(
      'a.py',
      '.env',
      'b/.env.local',
      'b/.git',
      '.git/config',
      '.ssh/id',
      'v/pyvenv.cfg',
      '__pycache__/a',
      'data/x',
      'data/.env',
    ),
  });
  expect(shipped(folder)).toEqual(['.gitignore', 'a.py']);
  expect(selectFiles(folder).withheld).toEqual(['.env', '.ssh', 'b/.env.local']);
  const asked = selectFiles(folder, { include: ['.env', 'data'], exclude: ['./a.py'] });
  expect(asked.files.map(({ path }) => path)).toEqual(['.env', '.gitignore', 'data/x']);
  expect(asked.withheld).toEqual(['.ssh', 'b/.env.local', 'data/.env']);
  expect(() => shipped(join(folder, 'b'), { include: ['../a.py'] })).toThrow('is outside');
  expect(() => shipped(folder, { include: ['nothing'] })).toThrow('there is no nothing');
});

test('tar unpacks the parts into the same names, bytes, modes and links, and no link is followed', async () => {
  const names = [
    '-rf',
    '@list',
    'a b',
    'two\nlines',
    'back\\slash',
    '...',
    '$(id)',
    `é/${'long/'.repeat(40)}名`,
  ];
  const big = randomBytes(1_100_000);
  const folder = folderWith({ ...Object.fromEntries(names.map((name) => [name, name])), big });
  const outside = folderWith({ secret: 'hunter2' });
  chmodSync(join(folder, 'big'), 0o600);
  symlinkSync(join(folder, 'a b'), join(folder, 'inner'));
  symlinkSync(outside, join(folder, 'outer'));
  const selection = selectFiles(folder);
  const parts = partsOf(await packFiles(selection), 'code');
  const copy = folderWith();
  execFileSync('tar', ['-xzof', '-', '-C', copy], { input: Buffer.concat(parts.map(({ bytes }) => bytes)) });

  expect(parts.map(({ key }) => key)).toEqual(['part-000', 'part-001']);
  expect(names.map((name) => readFileSync(join(copy, name), 'utf8'))).toEqual(names);
  expect(readFileSync(join(copy, 'big')).equals(big)).toBe(true);
  expect(['big', 'a b'].map((name) => statSync(join(copy, name)).mode & 0o100)).toEqual([0, 0o100]);
  expect(['inner', 'outer'].map((name) => readlinkSync(join(copy, name)))).toEqual(['a b', outside]);
  expect(selection.warnings).toEqual([expect.stringContaining('outer is a link')]);
  expect(() => shipped(folder, { include: ['outer/secret'] })).toThrow('is outside');
});

test('past the limit, the largest files are named', async () => {
  const folder = folderWith({ 'a.py': 'x', 'model.pt': randomBytes(17 * 2 ** 20) });
  await expect(packFiles(selectFiles(folder))).rejects.toThrow(
    /limit is 16 MiB[^]*\n +17 MiB {2}model\.pt\n +1 B {2}a\.py/,
  );
  truncateSync(join(folder, 'a.py'), 2 ** 36);
  await expect(packFiles(selectFiles(folder))).rejects.toThrow(/\n +64 GiB {2}a\.py\n/);
});
