// Pods that KubeRay made are taken over as they are: they get the hashes of the present spec, and so count as current.
import { pods } from '../../../api/core-kinds.ts';
import { annotationOf, type Labels, type Pod, sortedByKey } from '../../../api/objects.ts';
import { isFinished } from '../../../common/pods/state.ts';
import { takeoverOf } from '../../../common/takeover.ts';
import { annotate, remove } from '../../../plan/actions.ts';
import { deletionEvents, OPERATOR_VERSION, VERSION_ANNOTATION } from '../names.ts';
import { RECREATE_HASH_ANNOTATION, TEMPLATE_HASH_ANNOTATION } from './names.ts';
import type { Validated } from './observe.ts';
import type { GroupPlan } from './plan/running.ts';
import type { Hashes } from './revisions.ts';

/** Undefined for a head that Muster has not taken over yet: KubeRay's hash cannot be compared with ours. */
export function recreateHashOf(head: Pod): string | undefined {
  const isOurs = annotationOf(head, VERSION_ANNOTATION) === OPERATOR_VERSION;
  return isOurs ? annotationOf(head, RECREATE_HASH_ANNOTATION) : undefined;
}

/** The annotations of a new head, or of the live `head`, which keeps those that it has. */
export function headHashes(hashes: Hashes, head?: Pod): Labels {
  return {
    [TEMPLATE_HASH_ANNOTATION]: (head && annotationOf(head, TEMPLATE_HASH_ANNOTATION)) ?? hashes.head,
    [RECREATE_HASH_ANNOTATION]: (head && recreateHashOf(head)) ?? hashes.cluster,
    [VERSION_ANNOTATION]: OPERATOR_VERSION,
  };
}

/**
 * Deletes the pods of groups that the spec no longer has. KubeRay lets such pods run, so those that it left may be in use:
 * they are reported, and held until the spec is next edited. The hold is stored in place of their template hash.
 */
export function planRemovedGroups({ cluster: { metadata, spec }, children, hashes }: Validated): GroupPlan[] {
  const current = new Set(spec.workerGroupSpecs?.map(({ groupName }) => groupName));
  // The autoscaler's edits raise the generation too, but leave the hash as it is.
  const version = `spared-${spec.enableInTreeAutoscaling ? hashes.cluster : String(metadata.generation)}`;
  const isHeld = (pod: Pod) =>
    !isFinished(pod) && takeoverOf(version, annotationOf(pod, TEMPLATE_HASH_ANNOTATION), true)?.isHeld;
  const change = (pod: Pod) =>
    isHeld(pod)
      ? annotate(pods, pod, { [TEMPLATE_HASH_ANNOTATION]: version })
      : remove(pods, pod, deletionEvents('WorkerPod'));
  return sortedByKey(children.workers)
    .filter(([name]) => !current.has(name))
    .map(([name, members]) => ({
      name,
      removed: true,
      changes: members.map(change),
      pods: [],
      outdated: members.filter(isHeld),
      ready: true,
    }));
}
