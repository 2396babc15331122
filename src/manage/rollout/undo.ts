// Takes a workload back to an earlier revision, by an ordinary edit of its spec.
import { isTerminating, type KubeObject } from '../../api/objects.ts';
import { currentOf, type History, type Revision, unpack } from '../../common/rollout/history.ts';
import { CHANGE_CAUSE, isPaused, PAUSED } from '../../common/rollout/settings.ts';
import { forecast } from '../../inspect/diff/apply.ts';
import { type Impact, SERVE_EDIT } from '../../inspect/diff/impact.ts';
import { Snapshot } from '../../inspect/live/snapshot.ts';
import { type Planners, titleOf } from '../../inspect/planners.ts';
import { hasStatus } from '../../kube/errors.ts';
import { applyMergePatch, replacement, valueAt } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Manifest } from '../../simulate/store.ts';
import { historyOf, rolloutFor } from './history.ts';
import { patchWorkload, reread, withRights } from './live.ts';
import { ownerWarnings } from './owners.ts';

const MAX_PODS = 10_000;
/** Each of the operator's status writes makes a patch of the version before it fail. */
const MAX_TRIES = 10;

export interface UndoPlan {
  from: number;
  to: number;
  impact: Impact;
  warnings: string[];
}

/** By default, the latest other revision that completed, or failing that the latest other one. */
function chooseTarget(history: History, wanted: number | undefined, title: string): Revision {
  const current = currentOf(history);
  const others = history.revisions.filter(({ hash }) => hash !== current.hash);
  if (wanted === undefined) {
    const target = others.findLast(({ completed }) => completed) ?? others.at(-1);
    if (!target) throw new UserError(`${title} has no earlier revision to go back to`);
    return target;
  }
  const target = history.revisions.find(({ number }) => number === wanted);
  const kept = history.revisions.map(({ number }) => number).join(', ');
  if (!target) throw new UserError(`${title} has no revision ${wanted}; it has ${kept}`);
  if (!others.includes(target))
    throw new UserError(`the spec of ${title} is that of revision ${wanted} already`);
  return target;
}

/** The merge patch, and what the forecast should say besides. */
export function undoEdit(live: KubeObject, planners: Planners, wanted: number | undefined) {
  const [rollout, title] = [rolloutFor(live, planners), titleOf(live)];
  if (isTerminating(live)) throw new UserError(`${title} is being deleted`);
  const history = historyOf(live, rollout);
  const target = chooseTarget(history, wanted, title);
  const content = unpack(history).get(target.hash);
  if (!content)
    throw new UserError(
      `revision ${target.number} of ${title} was too large to keep, or is damaged; apply its file`,
    );
  // While paused, the workload would go on running the bad release.
  const annotations = { [CHANGE_CAUSE]: target.changeCause ?? null, [PAUSED]: null };
  const spec = replacement(valueAt(live, ['spec']), rollout.restore(live, content));
  const skipped = history.revisions
    .slice(history.revisions.indexOf(target) + 1, -1)
    .map(({ number }) => number);
  const notes = [
    wanted === undefined &&
      skipped.length > 0 &&
      `Passed over, as never complete or the same as now: revision ${skipped.join(', ')}. Choose one with --to-revision.`,
    !target.completed && `Revision ${target.number} never completed, so it may be a bad release too.`,
    isPaused(live) && 'The rollout is paused, and the undo resumes it.',
    rollout.undoNote,
  ].flatMap((note) => note || []);
  return {
    from: currentOf(history).number,
    to: target.number,
    patch: { metadata: { annotations }, spec },
    notes,
  };
}

/** Writes nothing. A user who may only read gets it too, without the API server's dry run. */
export function planUndo(
  snapshot: Snapshot,
  workload: KubeObject,
  { toRevision, now, maxPods = MAX_PODS }: { toRevision?: number; now: number; maxPods?: number },
): Promise<UndoPlan> {
  return withRights(async () => {
    const live = await reread(snapshot, workload);
    const { from, to, patch, notes } = undoEdit(live, snapshot.planners, toRevision);
    const answer = await patchWorkload(snapshot, live, patch, { dryRun: 'All' }).catch((error: unknown) => {
      if (hasStatus(error, 403) && error.message.includes('cannot patch resource')) return undefined;
      if (!hasStatus(error, 400, 403, 422)) throw error;
      throw new UserError(`the API server would refuse revision ${to} of ${titleOf(live)}: ${error.message}`);
    });
    const { spec, metadata } = (answer ?? applyMergePatch(live, patch)) as Manifest;
    // The operator may have written its own annotations between the two requests.
    const { annotations } = applyMergePatch(live.metadata, patch.metadata) as Manifest['metadata'];
    const stored = { ...live, metadata: { ...metadata, annotations }, spec };
    const fresh = new Snapshot(snapshot.client, snapshot.planners);
    const impact = await forecast({ manifest: stored, stored, live }, answer !== undefined, fresh, {
      now,
      maxPods,
      related: [],
    });
    // Trying a config on a new cluster first is advice for a release, not for the way back from one.
    impact.notes = [...impact.notes.filter((note) => note !== SERVE_EDIT), ...notes];
    return { from, to, impact, warnings: ownerWarnings(live) };
  });
}

/** Refuses if somebody has released another revision since the plan was made. */
export function undo(
  snapshot: Snapshot,
  workload: KubeObject,
  plan: Pick<UndoPlan, 'from' | 'to'>,
): Promise<KubeObject> {
  return withRights(async () => {
    for (let tries = 1; ; tries++) {
      const live = await reread(snapshot, workload);
      const { number } = currentOf(historyOf(live, rolloutFor(live, snapshot.planners)));
      if (number !== plan.from)
        throw new UserError(`${titleOf(live)} has moved on to revision ${number}, so nothing was undone`);
      const { metadata, spec } = undoEdit(live, snapshot.planners, plan.to).patch;
      const { resourceVersion } = live.metadata;
      try {
        return await patchWorkload(snapshot, live, { metadata: { ...metadata, resourceVersion }, spec });
      } catch (error) {
        if (!hasStatus(error, 409) || tries === MAX_TRIES) throw error;
      }
    }
  });
}
