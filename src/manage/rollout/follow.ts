import type { KubeObject } from '../../api/objects.ts';
import type { Snapshot } from '../../inspect/live/snapshot.ts';
import { titleOf } from '../../inspect/planners.ts';
import { sameJson } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import { WorkloadWatch } from '../workload-watch.ts';
import { rolloutOf, type RolloutStatus } from './history.ts';

export interface Following {
  /** In milliseconds. A rollout that is stuck may yet go on, as when a node is added for its pods. */
  stuckFor: number;
  /** When to give up, by `performance.now()`. */
  until: number;
  changed(status: RolloutStatus): void;
  outage(message: string): void;
}

/** Follows a rollout until it is complete or will not go on by itself, and returns how it stood then. */
export async function followRollout(
  snapshot: Snapshot,
  workload: KubeObject,
  on: Following,
): Promise<RolloutStatus> {
  const watch = await WorkloadWatch.start(snapshot, workload);
  let last: RolloutStatus | undefined;
  let stuckSince: number | undefined;
  let wasReachable = true;
  try {
    for await (const { workload: live } of watch.views()) {
      if (!live) break;
      if (watch.outage && wasReachable) on.outage(watch.outage);
      wasReachable = !watch.outage;
      const [status, now] = [rolloutOf(live, snapshot.planners), performance.now()];
      if (!sameJson(status, last)) on.changed(status);
      stuckSince = status.state === 'Stuck' ? (stuckSince ?? now) : undefined;
      last = status;
      const mayGoOn =
        stuckSince === undefined ? status.state === 'Progressing' : now < stuckSince + on.stuckFor;
      if (!mayGoOn || now >= on.until) return status;
    }
    throw new UserError(`${titleOf(workload)} was deleted`);
  } finally {
    watch.close();
  }
}
