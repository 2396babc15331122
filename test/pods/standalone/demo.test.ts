import { chmodSync, cpSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { whyNoRealPods } from '../../../src/sandbox/isolation.ts';
import { musterCommand, packageFile } from '../../../src/sandbox/paths.ts';
import { footprintOf, launch, muster, temporaryFolder } from '../../support/sandbox-commands.ts';

const NOBODY = 65534;
const whyNot = await whyNoRealPods();
if (whyNot) console.warn(`Skipping the demo's Ray job on real pods, because ${whyNot}.`);

test.skipIf(whyNot)(
  'the demo runs its Ray job on two workers, prints the result, and leaves nothing',
  async () => {
    const { output, result, said } = launch(musterCommand('demo'));
    await said(/ [34] of [34] pods ready/);
    const footprint = footprintOf(dirname(/--kubeconfig '?(.*?)'? get/.exec(output.stderr)[1]));
    expect(footprint.pidOf('raylet')).toBeGreaterThan(0);

    const { code, stdout, stderr } = await result;
    expect(code, stderr).toBe(0);
    expect(stdout).toContain('There are 664,579 primes below 10,000,000.\n');
    expect(new Set(stdout.match(/^\S+-worker-\S+(?= found)/gm)).size).toBe(2);
    await expect.poll(footprint.remaining, { timeout: 60_000 }).toEqual([]);
  },
);

test.each([
  [['--context', ''], 'cannot be empty'],
  [['--kubeconfig', 'some-file'], '--kubeconfig needs --context'],
  [['--ray-version', 'latest'], 'Give a release of Ray in full'],
  [['--ray-version', '2.9.0', '--context', 'kind'], 'cannot be used with'],
  [['no-such-file.yaml'], 'no-such-file.yaml'],
])('the demo refuses %j in one line', async (args, words) => {
  const { code, stdout, stderr } = await muster('demo', ...args);
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(new RegExp(`^muster: .*${words}.*\n$`));
});

describe.runIf(process.platform === 'linux' && process.arch === 'x64')('for a user who is not root', () => {
  /** Runs in a copy of `files` that anybody may write to, and tells what appeared there. */
  async function asUser(argv, files) {
    const cwd = temporaryFolder();
    chmodSync(cwd, 0o777);
    for (const [name, source] of Object.entries(files)) cpSync(source, join(cwd, name), { recursive: true });
    const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
    const result = await launch(argv, { cwd, env: { PATH: '/usr/bin:/bin', HOME: cwd }, ...user }).result;
    return { ...result, written: readdirSync(cwd).filter((name) => !(name in files)) };
  }
  const ours = (...names) => Object.fromEntries(names.map((name) => [name, packageFile(name)]));

  test('make demo says so, and what to run instead, before it downloads anything', async () => {
    const { code, stdout, written } = await asUser(
      ['make', 'demo'],
      ours('Makefile', 'package.json', 'package-lock.json'),
    );
    expect(stdout).toMatch(
      /^The sandbox cannot run pods here: you are not root\..*muster demo --context NAME\n+$/s,
    );
    expect({ code, written }).toEqual({ code: 2, written: [] });
  });

  test('muster demo does the same, and shows no result', async () => {
    const files = { ...ours('dist', 'examples', 'package.json'), node: process.execPath };
    expect(await asUser(['./node', 'dist/muster.js', 'demo'], files)).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/^muster: .*you are not root.*muster demo --context NAME\n$/),
      written: [],
    });
  });
});
