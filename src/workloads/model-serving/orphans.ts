// `--cascade=orphan` and a restore from backup leave children without an owner. A ModelServing of the same name takes them up.
import { controllerRevisions, pods, services } from '../../api/core-kinds.ts';
import type { Kind } from '../../api/kind.ts';
import type { KubeObject } from '../../api/objects.ts';
import type { GangScheduler } from '../../common/gang/scheduler.ts';
import { parseTimestamp, SECOND } from '../../lib/time.ts';
import { type Action, adopt, keep, type Patch, remove } from '../../plan/actions.ts';
import type { Plan } from '../../plan/controller.ts';
import type { Seen } from '../../plan/seen.ts';
import { type Children, gangKindsOf } from './children.ts';
import { groupOf, LABELS, placeOf } from './labels.ts';
import { withSortedKeys } from './revisions.ts';
import type { ModelServing } from './schema.ts';

const COLLECTOR_PATIENCE = 3 * SECOND;

/** The label alone is not enough, since a user may put it on a Service or a pod of their own. */
export function orphansOf(serving: ModelServing, seen: Seen, schedulers: readonly GangScheduler[]): Patch[] {
  const { name } = serving.metadata;
  const those = (kind: Kind, isNamedByUs: (object: KubeObject) => boolean) =>
    adopt(kind, seen.list(kind, { label: LABELS.name, value: name }).filter(isNamedByUs), serving);
  return [
    ...those(controllerRevisions, ({ metadata }) => metadata.name.startsWith(`${name}-`)),
    ...[pods, services].flatMap((kind) => those(kind, (object) => placeOf(serving, object) !== undefined)),
    ...gangKindsOf(schedulers, seen).flatMap((kind) =>
      those(kind, (object) => groupOf(serving, object) !== undefined),
    ),
  ];
}

/**
 * The garbage collector cannot orphan a revision whose `data` is not written as Go would write it (see
 * `withSortedKeys`), as Kthena's and Muster 0.1's is not. The deletion then never ends.
 * So a revision that it has not released in time gives way to an ownerless copy.
 */
export function releaseRevisions(
  { metadata }: ModelServing,
  { revisions }: Children,
  now: number,
): Plan<ModelServing> {
  const dueAt = (parseTimestamp(metadata.deletionTimestamp) ?? now) + COLLECTOR_PATIENCE;
  if (now < dueAt) return { wakeAt: dueAt };
  const copyOf = ({ metadata: { name, labels }, data }: Children['revisions'][number]): Action =>
    keep(controllerRevisions, {
      metadata: { name: `${name}-copy`, labels, ownerReferences: [] },
      revision: 1,
      data: withSortedKeys(data) as object,
    });
  return {
    steps: [revisions.map(copyOf), revisions.map((each) => remove<KubeObject>(controllerRevisions, each))],
  };
}
