import { truncateSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { describeProblem, parseFile, readFiles, readManifests } from '../../../src/inspect/manifests/read.ts';
import { folderWith } from '../../support/files.ts';

const HEAD = 'apiVersion: v1\nkind: Thing\n';
const THING = { apiVersion: 'v1', kind: 'Thing' };
const read = (content) => parseFile({ file: 'f', bytes: Buffer.from(content) });
const problems = (content) => read(content).problems.map(describeProblem);

function values(content) {
  expect(problems(content)).toEqual([]);
  return read(content).documents.map(({ value }) => value);
}

describe('a file as people save it', () => {
  const text = `# é\n${HEAD}script: |\n  é\n  b\n`;
  const json = JSON.stringify({ ...THING, script: 'é\nb\n' }, null, '\t');
  it.each([
    ['a byte order mark', `\uFEFF${text}`],
    ['CRLF', text.replaceAll('\n', '\r\n')],
    ['UTF-16 from PowerShell', Buffer.from(`\uFEFF${text}`, 'utf16le')],
    ['UTF-16, big-endian', Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
    ['the mark of a second file that was joined to it', `\uFEFF# first\n---\n\uFEFF${text}`],
    ['empty documents around it', `---\n# nothing\n---\n${text}...\n---\n`],
    ['JSON indented with tabs', json],
    ['a List', `{"apiVersion":"v1","kind":"List","items":[${json}]}`],
    ['a typed list', '{"apiVersion":"v1","kind":"ThingList","items":[{"script":"é\\nb\\n"}]}'],
  ])('reads %s', (_, content) => {
    expect(values(content)).toEqual([{ ...THING, script: 'é\nb\n' }]);
  });

  it('reads JSON objects one after another, each at its own line', () => {
    const { documents } = read(`${json}\n${json}\n`);
    expect(documents.map((each) => each.locate(['kind']).line)).toEqual([3, 8]);
  });

  // The expected values in the next three are what kubectl 1.34 made of the same text.
  it('reads scalars as kubectl does', () => {
    const read = (words) => values(`${HEAD}all: [${words}]`)[0].all;
    expect(read('y, Off, yEs, ~, <<')).toEqual([true, false, 'yEs', null, '<<']);
    expect(read('0777, 0o17, 08, 0X1f, -0b11, 1_000, 1e3, 2.10, .5')).toEqual([
      511, 15, 8, 31, -3, 1000, 1000, 2.1, 0.5,
    ]);
    expect(read('!!str 12, !!binary aGk=, !!int "12"')).toEqual(['12', 'hi', 12]);
    const text = ['e3', '.', '1:30', '2024-01-01', '1e999', '0x'];
    expect(read(text.join(', '))).toEqual(text);
  });

  it('merges as kubectl does, even over a key written above', () => {
    const [value] = values(
      `${HEAD}b: &b {a: 1, b: 1}\nc: &c {a: 3, c: 3}\nabove: {a: 2, <<: *b}\nmany: {<<: [*b, *c], b: 2}\nkeys: {on: 1, 010: 2}`,
    );
    expect([value.above, value.many, value.keys]).toEqual([
      { a: 1, b: 1 },
      { a: 1, b: 2, c: 3 },
      { true: 1, 8: 2 },
    ]);
  });

  it('lets brackets and quotes continue without indentation, as kubectl does', () => {
    const content = `${HEAD}in:\n  args: [\n  "a]", # it's\n  b\n]\n  text: "a\n  b"#c\n`;
    expect(values(content)[0].in).toEqual({ args: ['a]', 'b'], text: 'a b' });
    expect(read(content).documents[0].locate(['in', 'args', 1])).toEqual({ file: 'f', line: 6, column: 3 });
  });

  it('keeps __proto__ as a plain key', () => {
    expect(Object.keys(values(`${HEAD}__proto__: {polluted: 1}`)[0])).toContain('__proto__');
  });
});

describe('positions', () => {
  const [document] = read(`${HEAD}base: &base\n  size: 2.10\nspec:\n  list:\n    - <<: *base\n`).documents;
  it('follow a merge to where the field was written', () => {
    expect(document.locate(['spec', 'list', 0, 'size'], 'value')).toMatchObject({ line: 4, column: 9 });
    expect(document.spelling(['spec', 'list', 0, 'size'])).toBe('2.10');
  });
  it('of a missing field are those of the key around it', () => {
    expect(document.locate(['spec', 'absent', 'deeper'], 'value')).toMatchObject({ line: 5, column: 1 });
  });
});

describe('a file that cannot be read', () => {
  it.each([
    [`${HEAD}a:\n\tb: 1\n`, /^f:4:1: a tab indents/],
    [`${HEAD}a: "open\nb: "x"\nc: 1\n`, /^f:3:4: this " is never closed/],
    [`${HEAD}a: [1, 2\nb: 1\n`, /^f:3:4: this \[ is never closed/],
    [`${HEAD}a: echo x: y\n`, /^f:3:4: a second ": "/],
    [`${HEAD}a:\n    b: 1\n  c: 2\n`, /^f:5:\d: .*indented like its neighbours/],
    [`${HEAD}a: *nowhere\n`, /^f:3:4: this alias has no anchor/],
    [`${HEAD}a: &a [*a]\n`, /^f:3:8: this alias is inside its own anchor/],
    [`${HEAD}a: {{ .Values.a }}\n`, /^f:3:5: .*helm template/],
    [`${HEAD}<<<<<<< HEAD\na: 1\n`, /^f:3:1: a merge conflict/],
    [`${HEAD}a: \u001b\n`, /^f:3:4: control character U\+001B/],
    // kubectl refuses it too.
    [Buffer.from(`${HEAD}a: é\n`, 'utf16le'), /^f:1:2: a zero byte, as in UTF-16 without a byte order mark/],
    [Buffer.from(`${HEAD}a: é\n`, 'latin1'), /^f:3:4: this is not UTF-8/],
    [
      'apiversion: v1\nkind: Thing\n',
      /^f:1:1: this object has no apiVersion; did you mean that by "apiversion"/,
    ],
    ['apiVersion:\u00a0v1\nkind: Thing\n', /^f:1:12: this is a no-break space/],
    ['// mine\n{\n  "kind": "Thing"\n}', /^f:1:1: JSON has no comments/],
    [`${HEAD}a:\n${'- 1\n'.repeat(600_000)}`, /^f:500001:\d+: past the limit of 500000 lines/],
    ['- a\n', /^f:1:1: this is a list/],
    [`${HEAD}a: ${'['.repeat(5000)}${']'.repeat(5000)}`, /^f:3:\d+: nested deeper than the limit of 200/],
  ])('says where and why: %#', (content, expected) => {
    expect(problems(content)).toEqual([expect.stringMatching(expected)]);
  });

  it('still gives its other documents', () => {
    const { documents, problems } = read(`${HEAD}a: *b\n---\n${HEAD}`);
    expect([documents.length, problems.length]).toEqual([1, 1]);
  });

  it.each(['"hunter2\\q"', '|hunter2', '*hunter2', '"a" hunter2', '@hunter2', '!hunter2! a', '[a] hunter2'])(
    'does not quote %s',
    (secret) => {
      const [problem] = problems(`${HEAD}password: ${secret}\n`);
      expect(problem).toMatch(/^f:3:/);
      expect(problem).not.toContain('hunter2');
    },
  );

  it('refuses aliases that multiply', () => {
    const levels = Array.from({ length: 30 }, (_, n) => `l${n + 1}: &l${n + 1} [${`*l${n},`.repeat(9)}]\n`);
    expect(problems(`${HEAD}l0: &l0 x\n${levels.join('')}`)[0]).toMatch(
      /^f:11:\d+: aliases expand .* 16 MiB/,
    );
  });

  it('notices a forgotten ---', () => {
    expect(problems(HEAD + HEAD)[0]).toBe(
      'f:3:1: warning: apiVersion: replaces the same key on line 1; part the objects with ---',
    );
  });
});

describe('paths', () => {
  const named = (name) => `${HEAD}metadata: {name: ${name}}`;
  const names = async (...args) =>
    (await readFiles(...args)).documents.map(({ value }) => value.metadata.name);

  it('may be folders, whose subfolders are read on request', async () => {
    const folder = folderWith({
      'b.yml': named('b'),
      'a.yaml': named('a'),
      'notes.txt': ':',
      '.git/x.yaml': ':',
      'sub/c.json': named('c'),
    });
    expect(await names([folder])).toEqual(['a', 'b']);
    expect(await names([folder], { recursive: true })).toEqual(['a', 'b', 'c']);
    expect(await names([`${folder}/b.yml,${folder}/a.yaml`, `${folder}/a.yaml`])).toEqual(['b', 'a']);
  });

  it('are refused with the cause', async () => {
    const folder = folderWith({ 'sub/big.yaml': '', 'sub/empty.yaml': '# none', 'sub/bad.yaml': 'a' });
    truncateSync(`${folder}/sub/big.yaml`, 2 ** 32);
    await expect(readFiles([`${folder}/x.yaml`])).rejects.toThrow(/x.yaml: no such file or directory$/);
    await expect(readFiles([folder])).rejects.toThrow('-R reads subfolders');
    await expect(readFiles([`${folder}/sub/big.yaml`])).rejects.toThrow('larger than the limit of 16 MiB');
    await expect(readFiles([`${folder}/sub/empty.yaml`])).rejects.toThrow('there is no object in');
    await expect(readManifests([`${folder}/sub/bad.yaml`])).rejects.toThrow('bad.yaml:1:1: this is not');
  });
});
