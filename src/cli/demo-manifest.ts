import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { isObject, valueAt } from '../model/json.ts';
import type { Container, Metadata } from '../model/objects.ts';
import { messageOf, UserError } from '../model/user-error.ts';
import { KUBERNETES_YAML } from '../model/yaml.ts';
import { FAMILIES } from '../operator/families.ts';
import type { Family } from '../operator/family.ts';
import { IMAGES, RAY_IMAGE } from '../sandbox/image-contents.ts';
import { JOB_KINDS, type JobKind } from './demo-kinds.ts';

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  spec?: unknown;
}

/** One job, and the other objects in its file. */
export interface Demo {
  job: Manifest;
  kind: JobKind;
  family: Family;
  others: Manifest[];
}

function isManifest(value: unknown): value is Manifest {
  return (
    isObject(value) &&
    typeof value.apiVersion === 'string' &&
    typeof value.kind === 'string' &&
    isObject(value.metadata)
  );
}

function readManifests(file: string): Manifest[] {
  try {
    return parseAllDocuments(readFileSync(file, 'utf8'), KUBERNETES_YAML).flatMap((document, index) => {
      if (document.errors[0]) throw document.errors[0];
      // Through JSON, so that no two objects share what a YAML alias refers to.
      const value: unknown = JSON.parse(JSON.stringify(document.toJS() ?? null));
      if (value === null) return [];
      if (isManifest(value)) return [value];
      throw new Error(`document ${index + 1} needs an apiVersion, a kind and metadata`);
    });
  } catch (error) {
    throw new UserError(`cannot read ${file}: ${messageOf(error).split(/:?\n/)[0]}`);
  }
}

export function readDemo(file: string): Demo {
  const manifests = readManifests(file);
  const jobs = manifests.flatMap((job) =>
    JOB_KINDS.filter(({ group, kind }) => job.kind === kind && job.apiVersion.startsWith(`${group}/`)).map(
      (kind) => ({ job, kind }),
    ),
  );
  const [only] = jobs;
  const family = FAMILIES.find(({ definitions }) =>
    definitions.some(({ kind }) => kind.kind === only?.job.kind),
  );
  if (only && family && jobs.length === 1) {
    if (isObject(only.job.spec)) only.kind.keepOutput?.(only.job.spec);
    return { ...only, family, others: manifests.filter((other) => other !== only.job) };
  }
  throw new UserError(
    `${file} must hold one ${JOB_KINDS.map(({ kind }) => kind).join(' or ')}, and holds ${jobs.length}. ` +
      'For anything else, use `muster sandbox up` and kubectl',
  );
}

/** The containers of each pod template anywhere in `value`, the main one first. */
function podsIn(value: unknown): Container[][] {
  if (typeof value !== 'object' || value === null) return [];
  const lists = ['containers', 'initContainers'].map((key) => valueAt(value, [key]));
  if (!Array.isArray(lists[0])) return Object.values(value).flatMap(podsIn);
  return [lists.flat().filter(isObject) as unknown as Container[]];
}

const containersOf = ({ job, others }: Demo) => podsIn([job, others]).flat();

/** Replaces, throughout the file, the images of the job's main containers. Sidecars keep theirs. */
export function replaceImage(demo: Demo, image: string): void {
  const main = new Set(podsIn(demo.job).map(([first]) => first?.image));
  for (const container of containersOf(demo)) if (main.has(container.image)) container.image = image;
}

/** Puts the sandbox's image in place of Ray's public ones, and returns those. Any other image is an error. */
export function useSandboxImages(demo: Demo): string[] {
  const replaced = new Set<string>();
  for (const container of containersOf(demo)) {
    const { image } = container;
    if (!image) continue;
    container.imagePullPolicy = 'IfNotPresent';
    if (Object.hasOwn(IMAGES, image)) continue;
    if (!/(^|\/)rayproject\/ray(-ml)?([:@]|$)/.test(image)) {
      throw new UserError(
        `the sandbox cannot pull ${image}. Use its own Ray and MPI image with --image ${RAY_IMAGE}, ` +
          'another cluster with --context NAME, or `muster sandbox up` and `muster sandbox load`',
      );
    }
    replaced.add(image);
    container.image = RAY_IMAGE;
  }
  return [...replaced];
}
