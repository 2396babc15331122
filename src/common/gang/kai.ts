import { kindOf } from '../../api/kind.ts';
import { labelOf } from '../../api/objects.ts';
import { type Gang, minMembers } from './gang.ts';
import type { PodGroup } from './objects.ts';
import type { GangScheduler } from './scheduler.ts';

const kaiPodGroups = kindOf<PodGroup>('scheduling.run.ai/v2alpha2', 'PodGroup');

const QUEUE_LABEL = 'kai.scheduler/queue';
const KEPT_LABEL = 'muster.dev/gang';

const queueOf = ({ queue, owner }: Gang) => queue || labelOf(owner, QUEUE_LABEL);

/** KAI forms one group for a whole resource, and can size it only for the kinds that it knows. */
const needsOwnGroup = ({ subGangs }: Gang) => subGangs !== undefined;

export const kai: GangScheduler = {
  name: 'kai-scheduler',
  schedulerName: 'kai-scheduler',
  kinds: [kaiPodGroups],
  features: ['queue'],

  objects(gang) {
    if (!needsOwnGroup(gang)) return [];
    const metadata = {
      name: gang.name,
      labels: { ...gang.labels, [KEPT_LABEL]: 'true' },
      annotations: gang.annotations,
    };
    const spec = { minMember: Math.max(minMembers(gang), 1), queue: queueOf(gang) ?? 'default-queue' };
    return [{ kind: kaiPodGroups, draft: { metadata, spec }, owns: ['spec.minMember', 'spec.queue'] }];
  },

  podChanges: (gang) => ({
    labels: { [QUEUE_LABEL]: queueOf(gang) },
    annotations: needsOwnGroup(gang)
      ? { 'pod-group-name': gang.name, 'kai.scheduler/skip-podgrouper': 'true' }
      : {},
  }),

  isKept: (group) => labelOf(group, KEPT_LABEL) !== undefined,
};
