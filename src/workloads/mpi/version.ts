// The two runtimes give different contents to children of the same names, so a job must keep to one for life.
// The version that it is read in says nothing of that where the CRD serves both.
import { annotationOf, labelOf, type Pod } from '../../api/objects.ts';
import { LABELS, OPERATOR_NAMES } from './names.ts';
import type { MpiJob } from './resource.ts';
import { type Version, VERSIONS } from './schema.ts';

export const PINNED = 'muster.dev/mpi-runtime';

export function pin(job: MpiJob, version: Version): Record<string, string> {
  return { [PINNED]: `${version}@${job.metadata.uid}` };
}

/** Undefined for a job that Muster has yet to act on. */
export function pinnedVersion(job: MpiJob): Version | undefined {
  return VERSIONS.find((version) => annotationOf(job, PINNED)?.startsWith(`${version}@`));
}

export function versionOf(job: MpiJob, pods: readonly Pod[] = []): Version {
  const madeBy = pods[0] && labelOf(pods[0], LABELS.operator);
  return (
    VERSIONS.find((version) => OPERATOR_NAMES[version] === madeBy) ??
    pinnedVersion(job) ??
    VERSIONS.find((version) => version === job.spec?.runtime) ??
    (job.apiVersion.endsWith('/v1') ? 'v1' : 'v2beta1')
  );
}
