import { UserError } from '../lib/user-error.ts';

/** For each minor release that Muster supports, the one that the sandbox fetches. */
const RELEASES = new Map([
  ['1.30', '1.30.3'],
  ['1.31', '1.31.4'],
  ['1.32', '1.32.3'],
  ['1.33', '1.33.4'],
  ['1.34', '1.34.3'],
]);

export const KUBERNETES_VERSIONS = [...RELEASES.keys()];
export const NEWEST_KUBERNETES = '1.34';

export function releaseOf(version: string): string {
  const release = RELEASES.get(version);
  if (release) return release;
  throw new UserError(
    `the sandbox has no Kubernetes ${version}; choose from ${KUBERNETES_VERSIONS.join(', ')}`,
  );
}
