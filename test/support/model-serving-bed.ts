import { onTestFinished } from 'vitest';
import { findCondition, isTrue } from '../../src/api/conditions.ts';
import { pods } from '../../src/api/core-kinds.ts';
import { watch } from '../../src/kube/watch.ts';
import { modelServings } from '../../src/workloads/model-serving/api.ts';
import { testBed, until } from './cluster.ts';
import { modelServing, readyGroups } from './model-serving.ts';

/** A test bed whose operator runs only ModelServings. Its methods are about the one called `name`. */
export async function servingBed({ name = 'llm', ...options } = {}) {
  const bed = await testBed({ flags: { controllers: 'modelserving' }, ...options });
  /** Undefined while it is behind the spec. */
  const status = async () => {
    const { metadata, status } = await bed.get(modelServings, name);
    return status?.observedGeneration === metadata.generation ? status : undefined;
  };
  return Object.assign(bed, {
    status,
    serve: (spec) => bed.create(modelServing({ name, schedulerName: 'default-scheduler', ...spec })),
    edit: (spec) => bed.patch(modelServings, name, { spec }),
    untilStalled: () => until(async () => findCondition((await status())?.conditions, 'Stalled')),
    untilAvailable: (count) =>
      until(async () => {
        const now = await status();
        const isThere = (now?.availableReplicas ?? 0) === count && (now?.updatedReplicas ?? 0) === count;
        return isThere && isTrue(now?.conditions, 'Available') && now;
      }),

    /** Counts the ready groups of `size` pods after every change to any pod, from now on. */
    async watchReadyGroups(size) {
      const live = new Map();
      const counts: number[] = [];
      const count = () => void counts.push(readyGroups([...live.values()], size).length);
      const stop = new AbortController();
      onTestFinished(() => stop.abort());
      void watch(
        bed.client,
        pods,
        { signal: stop.signal, namespace: bed.namespace },
        {
          listed(all) {
            live.clear();
            for (const pod of all) live.set(pod.metadata.uid, pod);
            count();
          },
          changed: (pod) => (live.set(pod.metadata.uid, pod), count()),
          deleted: (pod) => (live.delete(pod.metadata.uid), count()),
        },
      );
      await until(() => counts.length);
      return counts;
    },
  });
}
