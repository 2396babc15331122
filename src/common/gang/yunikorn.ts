import { specHash } from '../../api/hash.ts';
import { annotationOf, labelOf, type Labels } from '../../api/objects.ts';
import { isObject, parseJson } from '../../lib/json.ts';
import { formatAmounts } from '../../lib/quantity.ts';
import { effectiveRequests } from '../pods/requests.ts';
import type { Gang, GangRole } from './gang.ts';
import type { GangScheduler } from './scheduler.ts';

const TASK_GROUPS = 'yunikorn.apache.org/task-groups';

/** YuniKorn holds room with placeholder pods, which must be placed by the same rules as the real ones. */
function taskGroup({ name, count, spec }: GangRole) {
  const { nodeSelector, tolerations, affinity, topologySpreadConstraints } = spec;
  const minResource = formatAmounts(effectiveRequests(spec));
  return {
    name,
    minMember: count,
    minResource,
    nodeSelector,
    tolerations,
    affinity,
    topologySpreadConstraints,
  };
}

function taskGroups({ owner, roles }: Gang): string {
  return (
    annotationOf(owner, TASK_GROUPS) ?? JSON.stringify(roles.filter(({ count }) => count > 0).map(taskGroup))
  );
}

function namesIn(list: string): unknown[] | undefined {
  const groups = parseJson(list);
  return Array.isArray(groups) && groups.every(isObject) ? groups.map(({ name }) => name) : undefined;
}

/** Without one, YuniKorn would take all of a namespace's pods for one application, with one gang. */
function applicationId({ owner, name }: Gang): string {
  return `${name.slice(0, 52)}-${specHash([owner.metadata.namespace, name])}`;
}

export const yunikorn: GangScheduler = {
  name: 'yunikorn',
  schedulerName: 'yunikorn',
  kinds: [],
  features: ['queue', 'timeoutSeconds'],
  objects: () => [],

  podChanges(gang, role) {
    const chosenId = labelOf(gang.owner, 'yunikorn.apache.org/app-id');
    const queue = gang.queue || labelOf(gang.owner, 'yunikorn.apache.org/queue');
    if (gang.optedIn === false) return { labels: { applicationId: chosenId, queue } };
    const groups = taskGroups(gang);
    return {
      labels: { applicationId: chosenId ?? applicationId(gang), queue },
      annotations: {
        [TASK_GROUPS]: groups,
        'yunikorn.apache.org/task-group-name': namesIn(groups)?.includes(role) ? role : undefined,
        'yunikorn.apache.org/schedulingPolicyParameters': gang.timeoutSeconds
          ? `placeholderTimeoutInSeconds=${gang.timeoutSeconds}`
          : undefined,
      },
    };
  },

  problems({ owner, optedIn }) {
    const own = annotationOf(owner, TASK_GROUPS);
    if (optedIn === false || own === undefined || namesIn(own)) return [];
    const message = 'must be a JSON list of task groups; remove it to have them computed';
    return [{ field: `metadata.annotations.${TASK_GROUPS}`, message }];
  },

  delegation: (gang): Labels => (gang.optedIn === false ? {} : { [TASK_GROUPS]: taskGroups(gang) }),
};
