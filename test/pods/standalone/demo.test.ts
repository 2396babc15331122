import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { whyNoRealPods } from '../../../src/sandbox/isolation.ts';
import { musterCommand, packageFile } from '../../../src/sandbox/paths.ts';
import { findProgram } from '../../../src/sandbox/programs.ts';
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

const SIMULATED =
  /^SIMULATED: .*RayCluster\/primes-.*create Pod\/primes-\S+-worker-.*The job itself did not run/s;

describe('for a user who is not root', () => {
  /** Runs in a copy of the package that anybody may write to, and tells what appeared there. */
  function asUser(argv, { input, more = {} } = {}) {
    const cwd = temporaryFolder();
    chmodSync(cwd, 0o777);
    for (const name of ['dist', 'examples', 'package.json'])
      cpSync(packageFile(name), join(cwd, name), { recursive: true });
    cpSync(process.execPath, join(cwd, 'node'));
    for (const [name, text] of Object.entries(more)) writeFileSync(join(cwd, name), text, { mode: 0o755 });
    const before = readdirSync(cwd);
    const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
    const env = { PATH: `${cwd}:/usr/bin:/bin`, HOME: cwd, NO_COLOR: '1' };
    const { status, stdout, stderr } = spawnSync(argv[0], argv.slice(1), {
      cwd,
      env,
      input,
      encoding: 'utf8',
      ...user,
    });
    return {
      code: status,
      stdout,
      stderr,
      written: readdirSync(cwd).filter((name) => !before.includes(name)),
    };
  }
  const DEMO = ['./node', 'dist/muster.js', 'demo'];

  test('the bundled job is simulated, which is said, and nothing is fetched', () => {
    expect(asUser(DEMO)).toEqual({
      code: 0,
      stdout: expect.stringMatching(SIMULATED),
      stderr: expect.stringContaining('you are not root'),
      written: [],
    });
  });

  test('a job of their own is refused, and shows no result', () => {
    expect(asUser([...DEMO, 'examples/mpi-job.yaml'])).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/^muster: .*you are not root.*--simulate.*--context NAME\n$/),
      written: [],
    });
  });

  // util-linux's script gives the demo a terminal.
  test.runIf(findProgram('script')).each([
    ['y\n', 7, /stand-in for sudo: -H env PATH=\S+ \S+node \S+muster.js demo/],
    ['\n', 0, /SIMULATED/],
  ])('at a terminal, sudo runs only after a yes: %j', (input, code, said) => {
    const more = { sudo: '#!/bin/sh\necho "stand-in for sudo: $*"; exit 7' };
    const result = asUser(['script', '-qec', DEMO.join(' '), '/dev/null'], { input, more });
    expect(result).toMatchObject({ code, stdout: expect.stringMatching(said) });
  });
});

describe('where Node.js says that it is on macOS', () => {
  const onMac = (...args) => {
    const [node, ...rest] = musterCommand(...args);
    const pretend = 'data:text/javascript,Object.defineProperty(process, "platform", { value: "darwin" })';
    return launch([node, '--import', pretend, ...rest]).result;
  };

  test('the demo is simulated', async () => {
    expect(await onMac('demo')).toMatchObject({ code: 0, stdout: expect.stringMatching(SIMULATED) });
  });

  test('a sandbox is refused at once, even a simulated one', async () => {
    expect(await onMac('sandbox', 'up', '--simulate', '1')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^muster: the sandbox needs Linux on x86-64.*\n$/),
    });
  });
});
