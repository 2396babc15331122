// What a RayJob's spec says of its cluster.
import type { Labels, Metadata } from '../../../api/objects.ts';
import { parseSpec } from '../../../api/schema.ts';
import { SHARED_STATE_ANNOTATIONS } from '../../../plan/stored-state.ts';
import type { Blueprint } from '../cluster/resource.ts';
import { rayClusterSpec, type StoredClusterSpec } from '../cluster/schema.ts';
import { CLUSTER_LABEL, NO_HEAD_RESTART_ANNOTATION, originLabels } from '../labels.ts';
import { type RayJobSpec, SUBMISSION_MODES, type SubmissionMode } from './api.ts';
import { STATE_ANNOTATIONS } from './names.ts';

export const MODE_LABEL = 'ray.io/job-submission-mode';
/** Leaves room for the cluster's suffix and for the names made from that. */
export const MAX_NAME_LENGTH = 47;

type Named = Metadata & { name: string };

export interface ClusterDraft {
  metadata: Named;
  spec: StoredClusterSpec;
}

/** KubeRay 1.2 called InteractiveMode UserMode. */
export function modeNamed(name: string | undefined): SubmissionMode | undefined {
  const wanted = name === 'UserMode' ? 'InteractiveMode' : name || 'K8sJobMode';
  return SUBMISSION_MODES.find((mode) => mode === wanted);
}

/** Undefined for a job with a cluster of its own, and empty for a selector that names none. */
export function selectedCluster({ clusterSelector = {} }: RayJobSpec): string | undefined {
  return Object.keys(clusterSelector).length > 0 ? (clusterSelector[CLUSTER_LABEL] ?? '') : undefined;
}

/** Of generated names. An older KubeRay accepted names that a cluster's cannot begin with. */
export function namePrefix({ metadata }: { metadata: Named }): string {
  return `${metadata.name.slice(0, MAX_NAME_LENGTH).replaceAll('.', '-').replace(/^\d/, 'r')}-`;
}

export function jobOriginLabels(metadata: Named): Labels {
  return originLabels({ kind: 'RayJob', metadata });
}

export function clusterMetadata(job: Named, spec: RayJobSpec, name: string): Named {
  const mode = modeNamed(spec.submissionMode);
  const inherited = Object.entries(job.annotations ?? {}).filter(
    ([key]) => !STATE_ANNOTATIONS.includes(key) && !SHARED_STATE_ANNOTATIONS.includes(key),
  );
  return {
    name,
    namespace: job.namespace,
    labels: { ...job.labels, ...jobOriginLabels(job), ...(mode && { [MODE_LABEL]: mode }) },
    annotations: {
      ...Object.fromEntries(inherited),
      // A new head would bring a new sidecar, which would run the job again.
      ...(mode === 'SidecarMode' && { [NO_HEAD_RESTART_ANNOTATION]: 'true' }),
    },
  };
}

/** Undefined for a spec that is malformed, which the cluster's own status reports. */
export function blueprintOf({ metadata, spec: stored }: ClusterDraft): Blueprint | undefined {
  const { spec } = parseSpec(rayClusterSpec, stored);
  return spec && { metadata, spec };
}
