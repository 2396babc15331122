import { kindOf } from '../../api/kind.ts';
import { minMembers } from './gang.ts';
import { type PodGroup, reservedResources } from './objects.ts';
import type { GangScheduler } from './scheduler.ts';

export const coschedulingPodGroups = kindOf<PodGroup>('scheduling.x-k8s.io/v1alpha1', 'PodGroup');

/** The coscheduling plugin of scheduler-plugins. It runs under whatever name its installer chose. */
export const coscheduling: GangScheduler = {
  name: 'scheduler-plugins',
  schedulerName: 'scheduler-plugins-scheduler',
  kinds: [coschedulingPodGroups],
  features: ['timeoutSeconds', 'resources'],

  objects(gang, seen) {
    if (gang.optedIn === false) return [];
    const { name, labels, annotations, timeoutSeconds } = gang;
    const spec = {
      // The CRD refuses 0, and 1 holds back no pod either.
      minMember: Math.max(minMembers(gang), 1),
      minResources: reservedResources(gang, seen.get(coschedulingPodGroups, name)),
      scheduleTimeoutSeconds: timeoutSeconds || undefined,
    };
    const owns = Object.keys(spec).map((field) => `spec.${field}`);
    return [{ kind: coschedulingPodGroups, draft: { metadata: { name, labels, annotations }, spec }, owns }];
  },

  podChanges: ({ name, optedIn }) =>
    optedIn === false ? {} : { labels: { 'scheduling.x-k8s.io/pod-group': name } },
};
