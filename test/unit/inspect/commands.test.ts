import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { musterCommand } from '../../../src/sandbox/paths.ts';
import { folderWith } from '../../support/files.ts';

const JOB = readFileSync('examples/ray-job.yaml', 'utf8');

/** With no kubeconfig to be found. */
function piped(input, ...words) {
  const [program, ...args] = musterCommand(...words, '-f', '-');
  return spawnSync(program, args, { input, encoding: 'utf8', env: { KUBECONFIG: '/absent' } });
}

it('render prints a List, with the scheduler of --batch-scheduler', () => {
  const { status, stdout } = piped(JOB, 'render', '-o', 'json', '--batch-scheduler', 'volcano');
  const { kind, items } = JSON.parse(stdout);
  expect([status, kind]).toEqual([0, 'List']);
  expect(items.map((item) => item.kind)).toContain('PodGroup');
});

it("render takes the operator's configuration file, also one that names namespaces", () => {
  const config = {
    apiVersion: 'config.ray.io/v1alpha1',
    kind: 'Configuration',
    watchNamespace: 'ml',
    defaultPodLabels: { team: 'vision' },
  };
  const { stdout, stderr } = piped(JOB, 'render', '--config', join(folderWith({ config }), 'config'));
  expect(stdout, stderr).toContain('team: vision');
});

it('a repeated key fails check, and is a warning beside the output of render', () => {
  const repeated = JOB.replace('  entrypoint:', '  entrypoint: a\n  entrypoint:');
  expect(piped(repeated, 'check')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^<stdin>:\d+:3: entrypoint: replaces the same key/),
  });
  expect(piped(repeated, 'render')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^apiVersion: /),
    stderr: expect.stringContaining('warning: entrypoint'),
  });
});

it('diff fails with 2, since 1 means a difference', () => {
  expect(piped(JOB, 'diff')).toMatchObject({ status: 2, stderr: expect.stringContaining('KUBECONFIG') });
});
