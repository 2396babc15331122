import { pods } from '../../../api/core-kinds.ts';
import { isOwnedBy, isTerminating, type KubeObject, labelOf, type Pod } from '../../../api/objects.ts';
import { isFinished } from '../../../common/pods/state.ts';
import type { Seen } from '../../../plan/seen.ts';
import { CLUSTER_LABEL, GROUP_LABEL } from '../labels.ts';
import { bestHeadFirst, isHead } from './head.ts';

/** The pods that carry a cluster's label, sorted out in one sweep. */
export interface Census {
  /** All that the cluster owns. No other is ever counted, changed or deleted. */
  owned: Pod[];
  /** The best first, and those that are terminating last. */
  heads: Pod[];
  /** By group. A terminating worker is left out, so one that never goes holds nothing up. */
  workers: Map<string, Pod[]>;
  /** Has this cluster's labels and another owner, or none. The head Service would select it too. */
  foreignHead: Pod | undefined;
}

export function takeCensus({ metadata }: KubeObject, seen: Seen): Census {
  const census: Census = { owned: [], heads: [], workers: new Map(), foreignHead: undefined };
  for (const pod of seen.list(pods, { label: CLUSTER_LABEL, value: metadata.name })) {
    if (!isOwnedBy(pod, metadata)) {
      if (isHead(pod) && !isFinished(pod)) census.foreignHead = pod;
      continue;
    }
    census.owned.push(pod);
    if (isHead(pod)) census.heads.push(pod);
    else if (!isTerminating(pod)) {
      const name = labelOf(pod, GROUP_LABEL) ?? '';
      const group = census.workers.get(name);
      if (group) group.push(pod);
      else census.workers.set(name, [pod]);
    }
  }
  census.heads.sort(bestHeadFirst);
  return census;
}
