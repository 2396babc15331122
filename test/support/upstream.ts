// Upstream's CRDs and samples, and what its operators made of them. They are not ours to ship, so tests that use
// them skip when the folder is absent.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { KUBERNETES_YAML } from '../../src/lib/yaml.ts';

const ROOT = process.env.MUSTER_UPSTREAM_DATA ?? resolve(import.meta.dirname, '../../../shared/upstream');

export const hasUpstream = existsSync(ROOT);

if (!hasUpstream)
  console.warn("Skipping tests against upstream's files: set MUSTER_UPSTREAM_DATA to their folder.");

export const describeWithUpstream = describe.runIf(hasUpstream);

export function readManifests(path) {
  return parseAllDocuments(readFileSync(path, 'utf8'), KUBERNETES_YAML)
    .map((document) => document.toJS())
    .filter(Boolean);
}

/** `upstreamCrd('kuberay-1.1/ray.io_rayjobs')` */
export function upstreamCrd(name) {
  return readManifests(join(ROOT, 'crds', `${name}.yaml`))[0];
}

/** All of them, each with its path in the folder. */
export function upstreamCrds() {
  if (!hasUpstream) return [];
  const files = readdirSync(join(ROOT, 'crds'), { recursive: true, encoding: 'utf8' });
  return files
    .filter((file) => file.endsWith('.yaml'))
    .map((file) => ({ file, crd: upstreamCrd(file.replace(/\.yaml$/, '')) }));
}

/** Each sample of a folder, with the recording of the same name in `recordedIn` if there is one. */
export function upstreamSamples(folder, recordedIn = folder) {
  if (!hasUpstream) return [];
  return readdirSync(join(ROOT, 'samples', folder)).map((file) => {
    const name = file.replace(/\.yaml$/, '');
    const path = join(ROOT, 'samples', folder, file);
    const recording = join(ROOT, 'recorded', recordedIn, `${name}.json`);
    const recorded = existsSync(recording) ? JSON.parse(readFileSync(recording, 'utf8')) : undefined;
    return { name, path, manifests: readManifests(path), recorded };
  });
}
