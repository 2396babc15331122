// The pods of a group that has left the spec are deleted. KubeRay lets them run, so those that it left may be in use:
// they are reported, and spared until the spec is next edited.
import { pods } from '../../../api/core-kinds.ts';
import { annotationOf, compareText, type Pod } from '../../../api/objects.ts';
import { isFinished } from '../../../common/pods/state.ts';
import { annotate, remove } from '../../../plan/actions.ts';
import { deletionEvents } from '../names.ts';
import type { GroupPlan, Validated } from './observe.ts';
import { TEMPLATE_HASH_ANNOTATION } from './revisions.ts';

export function planFormerGroups({ cluster, census, revisions }: Validated): GroupPlan[] {
  const { metadata, spec } = cluster;
  const current = new Set(spec.workerGroupSpecs?.map(({ groupName }) => groupName));
  // The autoscaler's own edits are not the user's.
  const mark = `spared-${spec.enableInTreeAutoscaling ? revisions.cluster : String(metadata.generation)}`;
  const isSpared = (pod: Pod) =>
    !isFinished(pod) && (annotationOf(pod, TEMPLATE_HASH_ANNOTATION) ?? mark) === mark;
  return [...census.workers]
    .filter(([name]) => !current.has(name))
    .toSorted(([a], [b]) => compareText(a, b))
    .map(([name, members]) => ({
      name,
      former: true,
      changes: members.map((pod) =>
        isSpared(pod)
          ? annotate(pods, pod, { [TEMPLATE_HASH_ANNOTATION]: mark })
          : remove(pods, pod, deletionEvents('WorkerPod')),
      ),
      pods: [],
      outdated: members.filter(isSpared),
      ready: true,
    }));
}
