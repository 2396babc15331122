import { isOfKind } from '../model/kind.ts';
import { labelOf } from '../model/objects.ts';
import { defaultScheduler, type GangScheduler } from './scheduler.ts';

/** Lets each resource name its scheduler in a label. One without the label has no gang. */
export function chosenByLabel(label: string, schedulers: readonly GangScheduler[]): GangScheduler {
  const names = schedulers.map(({ name }) => name).join(', ');
  return {
    ...defaultScheduler,
    kinds: schedulers.flatMap(({ kinds }) => kinds),
    isKept: (object) =>
      schedulers.every(
        (scheduler) =>
          !scheduler.kinds.some((kind) => isOfKind(kind, object)) || (scheduler.isKept?.(object) ?? true),
      ),
    choose({ owner }) {
      const wanted = labelOf(owner, label);
      if (wanted === undefined) return defaultScheduler;
      const message = `there is no scheduler "${wanted}"; choose from ${names}`;
      return schedulers.find(({ name }) => name === wanted) ?? { field: `metadata.labels.${label}`, message };
    },
  };
}
