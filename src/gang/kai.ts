import { labelOf } from '../model/objects.ts';
import type { GangScheduler } from './scheduler.ts';

const QUEUE_LABEL = 'kai.scheduler/queue';

/** KAI forms its own groups, from the resource that owns the pods. */
export const kai: GangScheduler = {
  name: 'kai-scheduler',
  schedulerName: 'kai-scheduler',
  kinds: [],
  features: ['queue'],
  objects: () => [],
  podChanges: ({ queue, owner }) => ({ labels: { [QUEUE_LABEL]: queue || labelOf(owner, QUEUE_LABEL) } }),
};
