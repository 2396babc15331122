import { Command } from 'commander';
import { expect, test } from 'vitest';
import { rayVersionOption } from '../../../src/cli/commands/sandbox.ts';
import { imagesFor } from '../../../src/sandbox/image/contents.ts';
import { DEFAULT_RAY_VERSION } from '../../../src/sandbox/image/ray-version.ts';
import { explainMissingRay } from '../../../src/sandbox/image/ray-wheels.ts';

function parse(version) {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  return command
    .addOption(rayVersionOption())
    .parse([`--ray-version=${version}`], { from: 'user' })
    .opts();
}

const pipOffering = (versions) =>
  new Error(
    `pip failed: ERROR: Could not find a version that satisfies the requirement ray==2.0.0 (from versions: ${versions})\n` +
      'ERROR: No matching distribution found for ray==2.0.0',
  );

test.each(['2.9.0', '2.61.0', '3.0.10'])('%s is a version', (rayVersion) => {
  expect(parse(rayVersion)).toEqual({ rayVersion });
});

test.each(['', 'latest', '2.61', 'v2.61.0', '2.061.0', '2.61.0-py311', '2.61.0\n', '2.61.0 --pre'])(
  '%j is not a version',
  (text) => {
    expect(() => parse(text)).toThrow(/--ray-version.*Give a release of Ray in full, such as/s);
  },
);

test.each([
  ['2.2.0', '2.3.0'],
  ['2.6.9', '2.3.0 or 2.7.0'],
  ['2.13.0', '2.12.0 or 2.20.0'],
  ['2.100.0', '2.20.0'],
])('in place of %s, which pip lacks, %s is suggested', (wanted, nearest) => {
  expect(explainMissingRay(pipOffering('2.3.0, 2.7.0rc0, 2.7.0, 2.12.0, 2.20.0'), wanted).message).toBe(
    `--ray-version ${wanted}: PyPI has no such release with a wheel for the image's Python 3.11. ` +
      `The nearest that has one is ${nearest}`,
  );
});

test('an index that cannot be reached is not blamed on the version', () => {
  const error = pipOffering('none');
  expect(explainMissingRay(error, '2.61.0')).toBe(error);
});

test.each([DEFAULT_RAY_VERSION, '2.9.0'])('the image of Ray %s keeps the released names', (version) => {
  const images = imagesFor(version);
  expect(images[`muster.local/ray:${version}`]).toMatchObject({ Cmd: ['bash'] });
  expect(images['muster.local/ray:2.54.0']).toEqual(images[`muster.local/ray:${version}`]);
});
