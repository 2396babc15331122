// Which Ray is in the sandbox's image, and what the image is called.

export const DEFAULT_RAY_VERSION = '2.61.0';
/** The default of Muster's first release. Manifests that were written for that one name its image. */
export const FIRST_RAY_VERSION = '2.54.0';

export const rayImage = (version: string) => `muster.local/ray:${version}`;

/** All are names of one image, so that a manifest need not change with the sandbox's Ray. */
export function rayImageNames(version: string): string[] {
  return [...new Set([version, DEFAULT_RAY_VERSION, FIRST_RAY_VERSION])].map(rayImage);
}
