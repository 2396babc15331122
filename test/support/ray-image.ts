import { DEFAULT_RAY_VERSION, rayImage } from '../../src/sandbox/ray-version.ts';

/** The Ray that tests on real pods run. MUSTER_TEST_RAY_VERSION chooses another release. */
export const RAY_VERSION = process.env.MUSTER_TEST_RAY_VERSION || DEFAULT_RAY_VERSION;
export const RAY_IMAGE = rayImage(RAY_VERSION);

/** A copy of an example that has the sandbox's Ray in place of the one that it names. */
export function onSandboxRay(example) {
  const text = JSON.stringify(example)
    .replaceAll(/(rayproject|muster\.local)\/ray:[\d.]+/g, RAY_IMAGE)
    .replaceAll(/"rayVersion":"[\d.]+"/g, `"rayVersion":"${RAY_VERSION}"`);
  return JSON.parse(text);
}
