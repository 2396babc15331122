import { DEFAULT_RAY_VERSION, rayImage } from '../../src/sandbox/image/ray-version.ts';

/** The oldest release that the docs claim. */
const OLDEST_RAY_VERSION = '2.9.0';
const chosen = process.env.MUSTER_TEST_RAY_VERSION;

/** The Ray that tests on real pods run. MUSTER_TEST_RAY_VERSION chooses another release, or `oldest`. */
export const RAY_VERSION = chosen === 'oldest' ? OLDEST_RAY_VERSION : chosen || DEFAULT_RAY_VERSION;
export const RAY_IMAGE = rayImage(RAY_VERSION);

/** A copy of an example that has the sandbox's Ray in place of the one that it names. */
export function onSandboxRay(example) {
  const text = JSON.stringify(example)
    .replaceAll(/(rayproject|muster\.local)\/ray:[\d.]+/g, RAY_IMAGE)
    .replaceAll(/"rayVersion":"[\d.]+"/g, `"rayVersion":"${RAY_VERSION}"`);
  return JSON.parse(text);
}
