// Adds the keeping of revisions to a controller.
import { isTerminating, type KubeObject } from '../../api/objects.ts';
import { sameJson, valueAt } from '../../lib/json.ts';
import { type Commit, type Controller, warningEvent } from '../../plan/controller.ts';
import { mergePlans } from '../../plan/merge.ts';
import type { Rollout } from '../../plan/rollout.ts';
import { currentOf, HISTORY, type History, sizeOf, upToDate, withOutcome } from './history.ts';
import { historyLimit, settingWarnings } from './settings.ts';

/** The API server's limit on all of an object's annotations. */
const MAX_ANNOTATION_BYTES = 256 * 1024;
const MAX_HISTORY_BYTES = 64 * 1024;

const TOO_LARGE = warningEvent(
  'RevisionTooLarge',
  'The spec is too large for its revisions to be kept, so an undo may not be possible. Move large values to a ConfigMap.',
);

interface Notes<Inner> {
  inner?: Inner;
  /** It may be ahead of what is stored, and it puts back what `kubectl replace` has dropped. */
  history?: History;
  /** Of the spec that `history` was last compared with. */
  generation?: number;
}

/** Half of the room that the other annotations leave, so that they can still grow. */
export function roomForHistory({ metadata }: KubeObject, commit?: Commit): number {
  const others = Object.entries({ ...metadata.annotations, ...commit?.annotations, [HISTORY.key]: null });
  const used = others.reduce((sum, [key, value]) => sum + key.length + Buffer.byteLength(value ?? ''), 0);
  return Math.min((MAX_ANNOTATION_BYTES - used) / 2, MAX_HISTORY_BYTES);
}

/** An exported manifest that is applied again brings an older history with it. */
function newerOf(stored: History | undefined, noted: History | undefined): History | undefined {
  return stored && (!noted || currentOf(stored).number > currentOf(noted).number) ? stored : noted;
}

/** The current revision is not kept, or has pushed out all the others. */
function isTooLarge(history: History, bytes: number): boolean {
  const { omitted, number } = currentOf(history);
  const isAlone = number > 1 && history.revisions.length === 1 && 2 * sizeOf(history) > bytes;
  return omitted === true || history.contents === '' || isAlone;
}

export function withHistory<R extends KubeObject, Inner>(
  rollout: Rollout<R>,
  controller: Controller<NoInfer<R>, Inner>,
): Controller<R, Notes<Inner>> {
  /** Most workloads are never edited, so how their first revision fared is not worth a write. */
  function canWait(history: History, stored: History | undefined, resource: R): boolean {
    if (currentOf(history).number > 1) return false;
    return stored ? stored.contents === history.contents : rollout.defersFirst?.(resource) === true;
  }

  return {
    ...controller,
    rollout,
    plan(resource, seen, notes) {
      const plan = controller.plan(resource, seen, notes?.inner);
      if (isTerminating(resource) || rollout.applies?.(resource) === false)
        return { ...plan, notes: { inner: plan.notes } };

      const { generation } = resource.metadata;
      const stored = HISTORY.read(resource);
      const bytes = roomForHistory(resource, plan.commit);
      const hash =
        notes?.history && notes.generation === generation ? currentOf(notes.history).hash : undefined;
      const options = { now: seen.now, hash, bytes, limit: historyLimit(resource) };
      let history = upToDate(newerOf(stored, notes?.history), rollout, resource, options);
      const status = plan.status ?? valueAt(resource, ['status']);
      if (!plan.cause) history = withOutcome(history, rollout, { ...resource, status } as R);

      const isSaved = sameJson(history, stored) || canWait(history, stored, resource);
      const write = () => (sizeOf(history) <= bytes ? HISTORY.write(history) : { [HISTORY.key]: null });
      const merged = mergePlans(plan, {
        commit: isSaved ? undefined : { annotations: write() },
        events: [...settingWarnings(resource), ...(isTooLarge(history, bytes) ? [TOO_LARGE] : [])],
      });
      return { ...merged, notes: { inner: plan.notes, history, generation } };
    },
  };
}
