import { pods, services } from '../../../api/core-kinds.ts';
import { isOwnerless, type KubeObject, type Pod } from '../../../api/objects.ts';
import { adopt, type Patch } from '../../../plan/actions.ts';
import type { Seen } from '../../../plan/seen.ts';
import { CLUSTER_LABEL } from '../labels.ts';
import { podNamePrefix } from '../names.ts';
import { isUnstamped } from './revisions.ts';
import { workerServiceOf } from './services.ts';

/** What a restore or an orphaning delete left. The children that are kept by name are adopted when they are kept. */
export function clusterOrphans(cluster: KubeObject, seen: Seen): Patch[] {
  const { name } = cluster.metadata;
  const stem = podNamePrefix(name, 'head').replace(/-head-$/, '');
  // Labels alone could be anybody's. KubeRay's pods have no stamp, and are known by their generated names.
  const isOperatorMade = (pod: Pod) => !isUnstamped(pod) || pod.metadata.generateName?.startsWith(stem);
  const left = seen
    .list(pods, { label: CLUSTER_LABEL, value: name })
    .filter((pod) => isOwnerless(pod) && isOperatorMade(pod));
  const service = workerServiceOf(name, seen);
  return [...adopt(pods, left, cluster), ...adopt(services, service ? [service] : [], cluster)];
}
