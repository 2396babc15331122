// A cluster's numbered revisions are its worker groups.
import { findCondition } from '../../../api/conditions.ts';
import { annotationOf } from '../../../api/objects.ts';
import { itemsOf, without, withPresent } from '../../../common/rollout/parts.ts';
import { type JsonObject, valueAt } from '../../../lib/json.ts';
import type { Progress, Rollout } from '../../../plan/rollout.ts';
import { originOf, type RayCluster } from './api/index.ts';
import { ROLLOUT_ANNOTATION } from './names.ts';
import { OUTDATED_PODS, ROLLING_OUT, summarize } from './status.ts';

export const GROUP_SIZE = ['replicas', 'minReplicas', 'maxReplicas', 'scaleStrategy'];
/** None of these goes into a pod. */
const SCALING = [...GROUP_SIZE, 'suspend', 'idleTimeoutSeconds', 'priority'];

/** The pods that `scaleStrategy` names are gone by the time of an undo. */
export function groupsToKeep(clusterSpec: unknown): JsonObject[] {
  return itemsOf(valueAt(clusterSpec, ['workerGroupSpecs'])).map((group) =>
    without(group, ['scaleStrategy']),
  );
}

function progress(cluster: RayCluster): Progress {
  const { conditions, reason, readyWorkerReplicas = 0, desiredWorkerReplicas = 0 } = cluster.status ?? {};
  if (reason) return { state: 'Stuck', message: reason };
  const { state } = summarize(cluster);
  if (state.startsWith('Suspend')) return { state: 'Waiting', message: 'the cluster is suspended' };
  const outdated = findCondition(conditions, OUTDATED_PODS);
  if (outdated?.reason === ROLLING_OUT) return { state: 'Progressing', message: outdated.message };
  // The message names a group unless only the head is outdated, which is no part of a revision.
  if (outdated?.message.includes(' group '))
    return { state: 'Waiting', reason: outdated.reason, message: outdated.message };
  const head = state === 'HeadDown' ? ', and the head is not' : '';
  const message = `${readyWorkerReplicas} of ${desiredWorkerReplicas} workers are ready${head}`;
  return { state: state === 'Ready' ? 'Complete' : 'Progressing', message };
}

export const clusterRollout: Rollout<RayCluster> = {
  applies: (cluster) => originOf(cluster) === 'RayCluster',
  contentOf: ({ spec }) => ({ workerGroupSpecs: groupsToKeep(spec) }),
  identify: ({ workerGroupSpecs }) => itemsOf(workerGroupSpecs).map((group) => without(group, SCALING)),
  restore: ({ spec }, { workerGroupSpecs }) => ({
    ...spec,
    workerGroupSpecs: withPresent(workerGroupSpecs, spec?.workerGroupSpecs, 'groupName', SCALING),
  }),
  undoNote: "Only the worker groups go back. If the head's image changed with them, change it back yourself.",
  observedGeneration: ({ status }) => status?.observedGeneration,
  progress,
  // Otherwise an edit replaces no pod by itself.
  defersFirst: (cluster) =>
    annotationOf(cluster, ROLLOUT_ANNOTATION) === undefined &&
    cluster.spec?.upgradeStrategy?.type !== 'Recreate',
};
