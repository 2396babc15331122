import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { packageFile } from '../../src/sandbox/paths.ts';
import { contextFlags, example, launch, manifestFile, temporaryFolder } from '../support/sandbox-commands.ts';

async function install() {
  const cwd = temporaryFolder();
  async function npm(...args) {
    const { code, stdout, stderr } = await launch(['npm', '--offline', ...args], { cwd }).result;
    expect(code, stderr).toBe(0);
    return stdout.trim().split('\n').at(-1);
  }
  const archive = await npm('pack', '--ignore-scripts', packageFile('.'));
  await npm('install', '--no-audit', '--prefix', cwd, `./${archive}`);
  return cwd;
}

test.runIf(inject('realPods'))(
  'installed from its archive, the demo prints the output of an MPIJob, and fails with one that fails',
  async () => {
    const cwd = await install();
    const demo = (file) =>
      launch([join(cwd, 'node_modules/.bin/muster'), 'demo', file, ...contextFlags()], { cwd }).result;

    const [job] = example('mpi-job.yaml');
    const { template } = job.spec.mpiReplicaSpecs.Launcher;
    Object.assign(template.spec.containers[0], {
      command: ['sh', '-c', 'echo last words; exit 3'],
      args: [],
    });

    const [good, bad] = await Promise.all([
      demo('node_modules/muster-operator/examples/mpi-job.yaml'),
      demo(manifestFile(job)),
    ]);
    expect(good.code).toBe(0);
    expect(good.stdout.match(/the sum is 42$/gm)).toHaveLength(2);
    expect(bad).toMatchObject({
      code: 1,
      stdout: 'last words\n',
      stderr: expect.stringMatching(/\nmuster: the MPIJob did not succeed: .*\n$/),
    });
  },
);
