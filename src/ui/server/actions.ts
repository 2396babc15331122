// Suspend, resume, rerun and undo: first a forecast, which writes nothing, and then the very action that was forecast.
import { HTTPException } from 'hono/http-exception';
import type { KubeObject } from '../../api/objects.ts';
import { compare } from '../../inspect/diff/apply.ts';
import type { Impact } from '../../inspect/diff/impact.ts';
import { diffLines } from '../../inspect/diff/print.ts';
import type { Snapshot } from '../../inspect/live/snapshot.ts';
import { planUndo, undo } from '../../manage/rollout/undo.ts';
import { paintFor } from '../../inspect/terminal/text.ts';
import { UserError } from '../../lib/user-error.ts';
import { applyEdit, editFor } from '../../manage/edits.ts';
import type { Action, Basis, Forecast } from '../api.ts';

const MAX_PODS = 10_000;

const linesOf = (impact: Impact) => diffLines(impact, paintFor({}, {}));

export async function forecast(
  action: Action,
  workload: KubeObject,
  snapshot: Snapshot,
  { now, toRevision }: { now: number; toRevision?: number },
): Promise<Forecast> {
  const { uid, generation } = workload.metadata;
  if (action === 'undo') {
    const options = { toRevision, now, maxPods: MAX_PODS };
    const { from, to, impact, warnings } = await planUndo(snapshot, workload, options);
    const effect = `It returns from revision ${from} to the spec of revision ${to}.`;
    return { effect, warnings, lines: linesOf(impact), basis: { uid, generation, revisions: { from, to } } };
  }
  const { manifest, effect } = editFor(action, workload, snapshot.planners);
  const impact = await compare(manifest, snapshot, { maxPods: MAX_PODS, now, related: [] });
  const name = action === 'rerun' ? manifest.metadata.name : undefined;
  return { effect, warnings: [], lines: linesOf(impact), basis: { uid, generation, name } };
}

/** Returns the workload, or after a rerun the new job. */
export async function act(
  action: Action,
  workload: KubeObject,
  snapshot: Snapshot,
  { uid, generation, name, revisions }: Basis,
): Promise<KubeObject> {
  if (uid !== workload.metadata.uid || generation !== workload.metadata.generation)
    throw new HTTPException(409, { message: 'it has changed since the forecast, so nothing was done' });
  if (action !== 'undo') return applyEdit(snapshot, editFor(action, workload, snapshot.planners, { name }));
  if (!revisions) throw new UserError('revisions: give those of the forecast');
  return undo(snapshot, workload, revisions);
}
