import { relative } from 'node:path';
import { whyNoRealPods } from '../../src/sandbox/isolation.ts';
import { RAY_VERSION } from './ray-image.ts';
import { provideSandbox } from './sandbox-project.ts';

/** Tests on real pods start with `describe.runIf(inject('realPods'))`. */
export default async function setup(project) {
  const why = await whyNoRealPods();
  if (!why) return provideSandbox(project, { rayVersion: RAY_VERSION });
  const { testFiles } = await project.globTestFiles();
  const files = testFiles.map((file) => `\n  ${relative(project.config.root, file)}`).join('');
  console.warn(`Skipping the tests on real pods, because ${why}:${files}`);
  project.provide('realPods', false);
}
