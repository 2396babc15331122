import { labelOf } from '../../../api/objects.ts';
import { earliest } from '../../../lib/time.ts';
import { annotate, evict } from '../../../plan/actions.ts';
import { workloads } from '../api/workload.ts';
import { allotmentsOf } from '../client/allotment.ts';
import { clientProblems } from '../client/inject.ts';
import { clientsOf } from '../client/pods.ts';
import { HASH } from '../labels.ts';
import { type Brood, broodsOf, type ClientTarget } from './brood.ts';
import type { Component, Fleet } from './component.ts';

/** Its targets are pods. It evicts them, their owners make new ones, and the webhook gives those the new config. */
export const client: Component<'client'> = {
  name: 'client',

  problems: clientProblems,

  podHashes: ({ pool, seen }) => clientsOf(pool, seen).map((pod) => labelOf(pod, HASH)),

  fleet(estate, ledger): Fleet<ClientTarget> {
    const { broods, strays } = broodsOf(clientsOf(estate.pool, estate.seen), estate, ledger);
    const allotments = estate.workloads.flatMap((workload) =>
      allotmentsOf(workload).map(([key, allotment]) => ({ workload, key, allotment })),
    );

    return {
      targets: [...broods.flatMap((brood) => brood.targets), ...strays],
      wakeAt: earliest(...broods.flatMap(({ evictions }) => evictions.nextAt ?? [])),
      alsoInUse: allotments.map(({ allotment }) => allotment.from),

      admit(chosen, batch) {
        const counts = new Map<Brood, number>();
        for (const { brood } of chosen) if (brood) counts.set(brood, (counts.get(brood) ?? 0) + 1);
        return [...counts].map(([brood, count]) => brood.admit(count, batch));
      },

      upkeep({ rolling, finished }) {
        const evictions = rolling
          ? broods.flatMap((brood) => brood.evictions.due).map((pod) => evict(pod))
          : [];
        const pins = broods.flatMap((brood) => brood.pin() ?? []);
        if (!finished) return [...pins, ...evictions];
        const needed = new Set(broods.filter((brood) => brood.isBehind).map((brood) => brood.key));
        // An owner that is between pods keeps its config, unless a rollout would have replaced that anyway.
        const spent = allotments.filter(
          ({ key, allotment }) => !needed.has(key) && (rolling || allotment.from === ledger.target),
        );
        return [...pins, ...spent.map(({ workload, key }) => annotate(workloads, workload, { [key]: null }))];
      },
    };
  },
};
