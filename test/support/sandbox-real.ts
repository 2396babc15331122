import { whyNoRealPods } from '../../src/sandbox/isolation.ts';
import { provideSandbox } from './sandbox-project.ts';

/** Tests on real pods start with `describe.runIf(inject('realPods'))`. */
export default async function setup(project) {
  const why = await whyNoRealPods();
  if (!why) return provideSandbox(project, {});
  console.warn(`Skipping the tests on real pods in test/${project.name}: ${why}.`);
  project.provide('realPods', false);
}
