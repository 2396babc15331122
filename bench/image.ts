// What the Dockerfile says of how the operator is run.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fetchPrograms } from '../src/sandbox/conda.ts';
import { packageFile } from '../src/sandbox/paths.ts';
import { progressOn } from '../src/sandbox/progress.ts';

const DOCKERFILE = readFileSync(packageFile('Dockerfile'), 'utf8');

export const BASE_IMAGE = /^FROM (node:\S+)/m.exec(DOCKERFILE)?.[1] ?? '';
const NODE_RELEASE = /\d+/.exec(BASE_IMAGE)?.[0];

/** The base image's release of Node.js, from conda-forge. */
export async function fetchImageNode(): Promise<string> {
  const [title, packages] = [`Node.js ${NODE_RELEASE}`, [`nodejs=${NODE_RELEASE}`]];
  return join(await fetchPrograms('node-js', title, packages, progressOn(process.stderr)), 'node');
}

/** The image's entrypoint, on this checkout's bundle. */
export async function imageCommand(): Promise<string[]> {
  const entrypoint = JSON.parse(/^ENTRYPOINT (.*)/m.exec(DOCKERFILE)?.[1] ?? '') as string[];
  const flags = [...entrypoint.slice(1, -1), ...(process.env.MUSTER_BENCH_NODE_FLAGS?.split(' ') ?? [])];
  return [await fetchImageNode(), ...flags, packageFile('dist/muster.js')];
}
