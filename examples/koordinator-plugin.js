// A gang scheduler that Muster does not have built in:
//
//   muster run --plugin examples/koordinator-plugin.js --batch-scheduler koordinator
import { formatAmounts, minMembers, minResources } from 'muster-operator';

/** @type {import('muster-operator').Kind} */
const podGroups = {
  group: 'scheduling.sigs.k8s.io',
  version: 'v1alpha1',
  kind: 'PodGroup',
  plural: 'podgroups',
};

/** @type {import('muster-operator').GangScheduler} */
const koordinator = {
  name: 'koordinator',
  schedulerName: 'koord-scheduler',
  kinds: [podGroups],
  features: ['queue', 'timeoutSeconds', 'resources'],

  objects(gang) {
    const spec = {
      minMember: Math.max(minMembers(gang), 1),
      minResources: formatAmounts(minResources(gang)),
      scheduleTimeoutSeconds: gang.timeoutSeconds,
    };
    const metadata = { name: gang.name, labels: gang.labels };
    return [
      { kind: podGroups, draft: { metadata, spec }, owns: Object.keys(spec).map((field) => `spec.${field}`) },
    ];
  },

  podChanges: (gang) => ({
    labels: {
      'pod-group.scheduling.sigs.k8s.io': gang.name,
      'quota.scheduling.koordinator.sh/name': gang.queue,
    },
  }),
};

/** @type {import('muster-operator').Plugin} */
export default { schedulers: [koordinator] };
