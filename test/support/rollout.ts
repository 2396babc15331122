// `muster rollout` on a workload in a `Simulation`.
import { plannersFor } from '../../src/cli/commands/setup.ts';
import { PAUSED } from '../../src/common/rollout/settings.ts';
import { revisionsOf, rolloutOf } from '../../src/manage/rollout/history.ts';
import { undoEdit } from '../../src/manage/rollout/undo.ts';

export const planners = await plannersFor({});

/** About the first workload of a kind. */
export function rolloutIn(sim, kind) {
  const rollout = {
    get live() {
      return sim.store.list(kind)[0];
    },
    get status() {
      return rolloutOf(rollout.live, planners);
    },
    get rows() {
      return revisionsOf(rollout.live, planners);
    },
    /** Numbers, with a `+` after each that completed. */
    get revisions() {
      return rollout.rows.map(({ number, completed }) => `${number}${completed ? '+' : ''}`).join(' ');
    },
    annotate(annotations) {
      sim.store.patch(rollout.live, { metadata: { annotations } });
      sim.settle();
    },
    pause: (paused = true) => rollout.annotate({ [PAUSED]: paused ? 'true' : null }),
    undo(to?) {
      const edit = undoEdit(rollout.live, planners, to);
      sim.store.patch(rollout.live, edit.patch);
      sim.settle();
      return edit;
    },
  };
  return rollout;
}
