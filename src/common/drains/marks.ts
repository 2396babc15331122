// The label by which a job's budget selects its pods, and the annotations that keep node autoscalers away from them.
// They are patched in, so that they can be set on a running job and no template's hash covers them.
import { pods } from '../../api/core-kinds.ts';
import { annotationOf, type KubeObject, labelOf, type Labels, type Pod } from '../../api/objects.ts';
import { removalOf } from '../../lib/json.ts';
import { type Action, patch } from '../../plan/actions.ts';

const FOR_AUTOSCALERS: Labels = {
  'karpenter.sh/do-not-disrupt': 'true',
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
};
/** Which of those Muster set. One that came from the pod's template is neither changed nor removed. */
const ADDED = 'muster.dev/protection-annotations';

const labelKey = ({ kind }: KubeObject) => `muster.dev/protected-${kind.toLowerCase()}`;

export const protectionLabels = (job: KubeObject): Labels => ({ [labelKey(job)]: job.metadata.name });

export const isMarked = (pod: Pod, job: KubeObject): boolean => labelOf(pod, labelKey(job)) !== undefined;

export function mark(pod: Pod, job: KubeObject): Action {
  const missing = Object.entries(FOR_AUTOSCALERS).filter(([key]) => annotationOf(pod, key) === undefined);
  const added = annotationOf(pod, ADDED) ?? missing.map(([key]) => key).join(',');
  const annotations = { ...Object.fromEntries(missing), [ADDED]: added };
  return patch(pods, pod, { metadata: { labels: protectionLabels(job), annotations } });
}

export function unmark(pod: Pod, job: KubeObject): Action {
  const added = Object.keys(FOR_AUTOSCALERS).filter((key) => annotationOf(pod, ADDED)?.includes(key));
  const metadata = { labels: removalOf([labelKey(job)]), annotations: removalOf([...added, ADDED]) };
  return patch(pods, pod, { metadata });
}
