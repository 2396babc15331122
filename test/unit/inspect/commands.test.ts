import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { musterCommand } from '../../../src/sandbox/paths.ts';
import { folderWith } from '../../support/files.ts';
import { rayCluster, rayTemplate } from '../../support/ray-cluster.ts';
import { rayJob } from '../../support/ray-job.ts';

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

it('escapes control and bidirectional characters in every form of output, and JSON and YAML read back the same', () => {
  const value = 'a\u009b2J\u202eb\u2028c\u0085\nd\\\u007f';
  const raw = /[\u007f-\u009f\u202e\u2028]/;
  const written = String.raw`"a\u009b2J\u202eb\u2028c\u0085\nd\\\u007f"`;
  const template = rayTemplate({ env: [{ name: 'A', value: 'VALUE' }] });
  const job = JSON.stringify(rayJob({ rayClusterSpec: rayCluster({ head: { template } }).spec }));
  const input = job.replace('"VALUE"', written);
  const [yaml, json] = ['yaml', 'json'].map((form) => piped(input, 'render', '-o', form).stdout);
  for (const objects of [parseAllDocuments(yaml).map((each) => each.toJS()), JSON.parse(json).items])
    expect(objects.find(({ kind }) => kind === 'Pod').spec.containers[0].env).toContainEqual({
      name: 'A',
      value,
    });

  const problem = piped(job.replace('"entrypoint"', written), 'check').stdout;
  const failure = piped(job, 'check', '-n', value).stderr;
  for (const output of [yaml, json, problem, failure]) {
    expect(output).toContain(String.raw`\u202e`);
    expect(output).not.toMatch(raw);
  }
});
