import { type Container, podSpecsIn } from '../../api/objects.ts';
import type { Family } from '../../common/family.ts';
import { readManifests } from '../../inspect/manifests/read.ts';
import { isObject, valueAt } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import { FAMILIES } from '../../operator/families.ts';
import { imagesFor } from '../../sandbox/image/contents.ts';
import { rayImage, rayImageNames } from '../../sandbox/image/ray-version.ts';
import type { Manifest } from '../../simulate/store.ts';
import { JOB_KINDS, type JobKind } from './job-kinds.ts';

/** One job, and the other objects in its file. */
export interface Demo {
  job: Manifest;
  kind: JobKind;
  family: Family;
  others: Manifest[];
}

export async function readDemo(file: string): Promise<Demo> {
  const manifests = await readManifests([file]);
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

/** The containers of each pod template in `value`, the main one first. Nothing has validated them yet. */
function podsIn(value: unknown): Container[][] {
  return podSpecsIn(value).map((spec) =>
    [spec.containers, spec.initContainers].flat().filter((each): each is Container => isObject(each)),
  );
}

const containersOf = ({ job, others }: Demo) => podsIn([job, others]).flat();

/** Replaces, throughout the file, the images of the job's main containers. Sidecars keep theirs. */
export function replaceImage(demo: Demo, image: string): void {
  const main = new Set(podsIn(demo.job).map(([first]) => first?.image));
  for (const container of containersOf(demo)) if (main.has(container.image)) container.image = image;
}

/** The operator chooses probes, among other things, by the version that a RayJob declares. */
export function replaceRayVersion({ job }: Demo, rayVersion: string): void {
  const cluster = valueAt(job, ['spec', 'rayClusterSpec']);
  if (isObject(cluster)) cluster.rayVersion = rayVersion;
}

/** Puts the sandbox's image in place of Ray's others, and returns those. An image that is not there is an error. */
export function useSandboxImages(demo: Demo, rayVersion: string): string[] {
  const built = rayImage(rayVersion);
  const replaced = new Set<string>();
  for (const container of containersOf(demo)) {
    const { image } = container;
    if (!image) continue;
    container.imagePullPolicy = 'IfNotPresent';
    if (rayImageNames(rayVersion).includes(image) || /(^|\/)rayproject\/ray(-ml)?([:@]|$)/.test(image)) {
      if (image !== built) replaced.add(image);
      container.image = built;
    } else if (!Object.hasOwn(imagesFor(rayVersion), image)) {
      throw new UserError(
        `the sandbox cannot pull ${image}. Use its own Ray and MPI image with --image ${built}, ` +
          'another cluster with --context NAME, or `muster sandbox up` and `muster sandbox load`',
      );
    }
  }
  return [...replaced];
}
