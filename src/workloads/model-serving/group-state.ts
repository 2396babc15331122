// What pods do not show after a restart: which groups and instances there are, at which revision, whether a missing
// pod was lost or is yet to be made, and which deletions are under way. Alike neighbours share one entry.
import * as z from 'zod';
import { sortedByKey } from '../../api/objects.ts';
import { jsonAnnotation } from '../../common/annotations.ts';
import { MAX_PODS_PER_WORKLOAD } from '../../common/validation.ts';
import type { Commit } from '../../plan/controller.ts';
import { restoreNameOf } from '../../plan/stored-state.ts';
import type { ModelServing } from './api.ts';
import {
  type Group,
  GROUP_STATES,
  type Instance,
  INSTANCE_STATES,
  isStaying,
  MAX_GROUPS,
  newGroup,
  newInstance,
} from './groups.ts';

/** A spec has at most four, and each rollout under way can leave as many behind. */
const MAX_ROLES = 100;

export interface GroupState {
  groups: Group[];
  /** The `schedulerName` that the groups were last planned under. */
  scheduler?: string;
  /** When the newest pod that is to be deleted was created. A later pod of the same name is kept. */
  deletingUpTo?: string;
  /** The generation at which no rollout may start, because it is the one that was taken over. */
  heldAt?: number;
  /** The Volcano queue that was last asked for, until no PodGroup is left in it. */
  queue?: string;
}

const ranges = z.string().regex(/^\d{1,9}(-\d{1,9})?(,\d{1,9}(-\d{1,9})?)*$/);
const schema = z.object({
  uid: z.string(),
  generation: z.number(),
  scheduler: z.string().optional(),
  doomedUpTo: z.string().optional(),
  heldAt: z.number().optional(),
  queue: z.string().optional(),
  groups: z.array(
    z.tuple([
      ranges,
      z.enum(GROUP_STATES),
      z.string(),
      z.array(z.tuple([ranges, z.enum(INSTANCE_STATES), z.string(), z.string()])),
    ]),
  ),
});

type StoredGroups = z.output<typeof schema>['groups'];
export const GROUP_STATE = jsonAnnotation('muster.dev/roster', schema);

/** `[0, 1, 2, 5]` is `0-2,5`. */
function formatRanges(ordinals: readonly number[]): string {
  const runs: [number, number][] = [];
  for (const ordinal of ordinals.toSorted((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run?.[1] === ordinal - 1) run[1] = ordinal;
    else runs.push([ordinal, ordinal]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(',');
}

function runsIn(text: string): { first: number; length: number }[] {
  return text.split(',').map((run) => {
    const [first = 0, last = first] = run.split('-').map(Number);
    return { first, length: Math.max(last - first + 1, 0) };
  });
}

const countIn = (text: string) => runsIn(text).reduce((sum, { length }) => sum + length, 0);
const ordinalsIn = (text: string) =>
  runsIn(text).flatMap(({ first, length }) => Array.from({ length }, (_, offset) => first + offset));

function entries<T extends { ordinal: number }>(
  units: readonly T[],
  describe: (unit: T) => unknown[],
): unknown[] {
  const alike = new Map<string, { description: unknown[]; ordinals: number[] }>();
  for (const unit of units) {
    const description = describe(unit);
    const key = JSON.stringify(description);
    const entry = alike.get(key) ?? { description, ordinals: [] };
    alike.set(key, entry);
    entry.ordinals.push(unit.ordinal);
  }
  return sortedByKey(alike).map(([, { description, ordinals }]) => [formatRanges(ordinals), ...description]);
}

export function groupStateCommit({ metadata }: ModelServing, state: GroupState): Commit {
  const { uid, generation = 0 } = metadata;
  const { scheduler, deletingUpTo: doomedUpTo, heldAt, queue } = state;
  const groups = entries(state.groups, (group) => [
    group.state,
    group.revision,
    entries(group.instances, ({ state, revision, role }) => [state, revision, role]),
  ]) as StoredGroups;
  return {
    annotations: GROUP_STATE.write({ uid, generation, scheduler, doomedUpTo, heldAt, queue, groups }),
  };
}

/** There is room for all groups to be leaving, and as many that replace them. */
function isPlausible(stored: StoredGroups): boolean {
  let [groups, units] = [0, 0];
  for (const [ordinals, , , members] of stored) {
    groups += countIn(ordinals);
    units += countIn(ordinals) * members.reduce((sum, [each]) => sum + countIn(each), 1);
  }
  const roles = new Set(stored.flatMap(([, , , members]) => members.map(([, , , role]) => role)));
  return groups <= 2 * MAX_GROUPS && units <= 4 * MAX_PODS_PER_WORKLOAD && roles.size <= MAX_ROLES;
}

function expand(stored: StoredGroups): Group[] {
  return stored.flatMap(([ordinals, state, revision, members]) =>
    ordinalsIn(ordinals).map((ordinal) => {
      const instances = members.flatMap(([ordinals, state, revision, role]) =>
        ordinalsIn(ordinals).map((ordinal) => ({ ...newInstance(role, ordinal, revision), state })),
      );
      return { ...newGroup(ordinal, revision, instances), state };
    }),
  );
}

/**
 * State that is missing, damaged, another object's or older than the status reads as empty. Nothing restarts for that:
 * the groups are then taken from their pods, as in a takeover.
 */
export function readGroupState(serving: ModelServing): GroupState {
  const stored = GROUP_STATE.read(serving);
  if (!stored || !isPlausible(stored.groups)) return { groups: [] };
  const { uid, generation, heldAt, doomedUpTo: deletingUpTo, ...rest } = stored;
  const groups = expand(stored.groups);
  if (uid === serving.metadata.uid) {
    const isStale = generation < (serving.status?.observedGeneration ?? 0);
    return isStale ? { groups: [] } : { ...rest, heldAt, deletingUpTo, groups };
  }
  if (restoreNameOf(serving) === undefined) return { groups: [] };
  // A restore counts generations from 1 again. It keeps the revisions, and a pod that it left out was not lost.
  const restored = groups.filter(isStaying).map(({ ordinal, revision, instances }) => {
    const forming = instances.filter(isStaying).map((each): Instance => ({ ...each, state: 'forming' }));
    return newGroup(ordinal, revision, forming);
  });
  return { groups: restored, queue: stored.queue, heldAt: heldAt === generation ? 1 : undefined };
}
