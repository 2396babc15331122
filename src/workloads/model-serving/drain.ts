// A ModelServing serves in whole groups.
import { parseSpec } from '../../api/schema.ts';
import type { DrainRules } from '../../common/drains/rules.ts';
import { isLive } from '../../common/pods/state.ts';
import { type ModelServing, modelServings, specSchema } from './api.ts';
import { type Group, isGroupReady, isStaying, podsOf, sizeOf } from './groups.ts';
import { groupName, LABELS } from './names.ts';
import { observe } from './observe.ts';

/** The pods of an instance that is being scaled away are selected too, for as long as they run. */
function podCount({ instances }: Group): number {
  const sizes = instances.map((one) => (isStaying(one) ? sizeOf(one) : podsOf(one).filter(isLive).length));
  return sizes.reduce((sum, size) => sum + size, 0);
}

export const servingDrainRules: DrainRules<ModelServing> = {
  kind: modelServings,
  serving(serving, seen) {
    const { name } = serving.metadata;
    const replicas = observe(serving, seen, []).groups.map((group) => ({
      name: groupName(serving, group),
      size: podCount(group),
      pods: group.instances.filter(isStaying).flatMap(podsOf),
      isWhole: isGroupReady(group),
    }));
    return [
      {
        name: `${name}-modelserving`,
        noun: 'group',
        labels: { [LABELS.name]: name },
        replicaLabel: LABELS.group,
        wanted: parseSpec(specSchema, serving.spec).spec?.replicas ?? replicas.length,
        replicas,
      },
    ];
  },
};
