import type { KubeObject } from '../../api/objects.ts';
import { isPaused, PAUSED } from '../../common/rollout/settings.ts';
import type { Snapshot } from '../../inspect/live/snapshot.ts';
import { rolloutFor } from './history.ts';
import { patchWorkload, withRights } from './live.ts';

/** Says whether that changed anything. */
export async function setPaused(snapshot: Snapshot, workload: KubeObject, paused: boolean): Promise<boolean> {
  rolloutFor(workload, snapshot.planners);
  if (isPaused(workload) === paused) return false;
  const metadata = { uid: workload.metadata.uid, annotations: { [PAUSED]: paused ? 'true' : null } };
  await withRights(() => patchWorkload(snapshot, workload, { metadata }));
  return true;
}
