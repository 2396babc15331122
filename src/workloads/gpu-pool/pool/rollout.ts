// A pool's numbered revisions are its `componentConfig`.
import { findCondition } from '../../../api/conditions.ts';
import { ifStalled } from '../../../common/rollout/parts.ts';
import { ROLLOUT_PAUSED } from '../../../common/rollout/settings.ts';
import { stalledCause } from '../../../plan/cause.ts';
import type { Progress, Rollout } from '../../../plan/rollout.ts';
import type { GpuPool } from './api.ts';
import { summarize } from './status.ts';

const WAITS_FOR_USER = new Set([ROLLOUT_PAUSED, 'AutoUpdateOff', 'TargetsLeftBehind']);

function progress(pool: GpuPool): Progress {
  const { rollout } = summarize(pool);
  const behind = (pool.status?.conditions ?? []).filter(
    ({ type, status }) => type.endsWith('Synced') && status === 'False',
  );
  // A node that is down for reasons of its own holds up no rollout.
  const stalled =
    stalledCause(pool.status)?.reason === 'NodesNotRunning' ? undefined : ifStalled(pool.status);
  const moving = behind.find(({ reason }) => !WAITS_FOR_USER.has(reason));
  const cause = moving ?? behind[0];
  if (stalled || !cause) return stalled ?? { state: 'Complete', message: 'every target has its config' };
  return {
    state: moving ? 'Progressing' : 'Waiting',
    reason: cause.reason,
    message: `${rollout}; ${cause.message}`,
  };
}

export const poolRollout: Rollout<GpuPool> = {
  contentOf: ({ spec }) => ({ componentConfig: spec?.componentConfig }),
  identify: (content) => content,
  restore: ({ spec }, { componentConfig }) => ({ ...spec, componentConfig }),
  observedGeneration: ({ status }) => findCondition(status?.conditions, 'Ready')?.observedGeneration,
  progress,
};
