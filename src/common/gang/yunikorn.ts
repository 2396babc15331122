import { specHash } from '../../api/hash.ts';
import { annotationOf, labelOf, type Labels, oldestFirst, type Pod } from '../../api/objects.ts';
import { isObject, parseJson } from '../../lib/json.ts';
import { activeMembers, type Gang, settingOf } from './gang.ts';
import { GANG_LABEL, gangLabelOf, taskGroupsOf } from './placeholders.ts';
import type { GangScheduler } from './scheduler.ts';

const NAME = 'yunikorn';
const APP_ID = 'yunikorn.apache.org/app-id';
const TASK_GROUPS = 'yunikorn.apache.org/task-groups';
const PARAMETERS = 'yunikorn.apache.org/schedulingPolicyParameters';
/** Tells a RayJob's cluster that the job has had another. */
const REPEAT = 'muster.dev/gang-repeat';

/** YuniKorn failed it, unstarted, because its gang did not get all its room in time. */
export const hasTimedOut = (pod: Pod): boolean => pod.status?.reason === 'ResourceReservationTimeout';

/** In the order in which YuniKorn looks. */
const idOf = (pod: Pod) => labelOf(pod, APP_ID) || annotationOf(pod, APP_ID) || labelOf(pod, 'applicationId');

const isRepeat = ({ isRepeat, owner }: Gang) => isRepeat || annotationOf(owner, REPEAT) !== undefined;

const taskGroups = (gang: Gang) =>
  annotationOf(gang.owner, TASK_GROUPS) ?? JSON.stringify(taskGroupsOf(gang));

function namesIn(list: string): unknown[] | undefined {
  const groups = parseJson(list);
  return Array.isArray(groups) && groups.every(isObject) ? groups.map(({ name }) => name) : undefined;
}

/** Unless told to be hard, YuniKorn places the pods one by one after its timeout. Of two values it takes the last. */
function parametersOf(gang: Gang): string {
  const timeout = gang.timeoutSeconds && `placeholderTimeoutInSeconds=${gang.timeoutSeconds}`;
  const all = ['gangSchedulingStyle=Hard', settingOf(gang, 'annotations', PARAMETERS), timeout];
  return all.filter(Boolean).join(' ');
}

export const yunikorn: GangScheduler = {
  name: NAME,
  schedulerName: NAME,
  kinds: [],
  features: ['queue', 'timeoutSeconds'],
  objects: () => [],

  /**
   * YuniKorn reserves room once for an application, and remembers its ID for 30 seconds after its last pod. So a gang
   * that starts from nothing gets a new ID, and a pod that is made beside others takes theirs.
   */
  identify(gang, seen) {
    const { owner, name, optedIn } = gang;
    if (optedIn === false) return labelOf(owner, APP_ID);
    const members = gang.members?.() ?? [];
    const failed = new Set(members.filter(hasTimedOut).map(idOf));
    const joined = activeMembers(gang, NAME).filter((pod) => idOf(pod) && !failed.has(idOf(pod)));
    if (joined[0]) return idOf(joined.reduce((a, b) => (oldestFirst(a, b) > 0 ? a : b)));
    const chosen = settingOf(gang, 'labels', APP_ID);
    if (chosen && members.length === 0 && !isRepeat(gang)) return chosen;
    const suffix = specHash([owner.metadata.namespace, name, seen.suffix('gang')]);
    return `${(chosen ?? name).slice(0, 52)}-${suffix}`;
  },

  podChanges(gang, role) {
    const { id, owner } = gang;
    const queue = gang.queue || labelOf(owner, 'yunikorn.apache.org/queue');
    if (gang.optedIn === false) return { labels: { applicationId: id, queue } };
    const groups = taskGroups(gang);
    // A template's own ID would outrank ours, and take its pods out of the gang.
    const { metadata } = gang.roles.find(({ name }) => name === role) ?? {};
    const outranking = (map: Labels | undefined) => ({ [APP_ID]: map?.[APP_ID] && id });
    return {
      labels: { applicationId: id, queue, [GANG_LABEL]: gangLabelOf(gang), ...outranking(metadata?.labels) },
      annotations: {
        [TASK_GROUPS]: groups,
        'yunikorn.apache.org/task-group-name': namesIn(groups)?.includes(role) ? role : undefined,
        [PARAMETERS]: parametersOf(gang),
        ...outranking(metadata?.annotations),
      },
    };
  },

  problems({ owner, optedIn }) {
    const own = annotationOf(owner, TASK_GROUPS);
    if (optedIn === false || own === undefined || namesIn(own)) return [];
    const message = 'must be a JSON list of task groups; remove it to have them computed';
    return [{ field: `metadata.annotations.${TASK_GROUPS}`, message }];
  },

  whereToLook: ({ id, optedIn }) =>
    optedIn === false
      ? undefined
      : `Its reasons are on its placeholders, the pods labelled ${APP_ID}=${id}. If there are none, check that it runs.`,

  delegation: (gang): Labels =>
    gang.optedIn === false
      ? {}
      : { [TASK_GROUPS]: taskGroups(gang), ...(isRepeat(gang) && { [REPEAT]: 'true' }) },
};
