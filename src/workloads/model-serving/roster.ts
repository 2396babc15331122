// What pods cannot tell after a restart: which groups and instances there are, at which revision, whether a missing
// pod was lost or is yet to be made, and which deletions are under way. Alike neighbours share one entry.
import * as z from 'zod';
import { annotationOf, compareText } from '../../api/objects.ts';
import { MAX_PODS_PER_WORKLOAD } from '../../common/validation.ts';
import { parseJson } from '../../lib/json.ts';
import type { Commit } from '../../plan/controller.ts';
import { restoreNameOf } from '../../plan/stored-state.ts';
import {
  emptyInstance,
  type Group,
  GROUP_STATES,
  INSTANCE_STATES,
  isStaying,
  MAX_GROUPS,
  newGroup,
} from './groups.ts';
import type { ModelServing } from './schema.ts';

export const ROSTER_ANNOTATION = 'muster.dev/roster';
/** A spec has at most four, and each rollout under way can leave as many behind. */
const MAX_ROLES = 100;

export interface Roster {
  groups: Group[];
  /** The `schedulerName` that the groups were last planned under. */
  scheduler?: string;
  /** When the newest pod that is to be deleted was created. It spares any later pod of the same name. */
  doomedUpTo?: string;
  /** The generation at which no rollout may start, because it is the one that was taken over. */
  heldAt?: number;
  /** The Volcano queue that was last asked for, until no PodGroup is left in it. */
  queue?: string;
}

const ranges = z.string().regex(/^\d{1,9}(-\d{1,9})?(,\d{1,9}(-\d{1,9})?)*$/);
const storedRoster = z.object({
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
  return [...alike]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, { description, ordinals }]) => [formatRanges(ordinals), ...description]);
}

export function rosterCommit(
  { metadata }: ModelServing,
  { groups, scheduler, doomedUpTo, heldAt, queue }: Roster,
): Commit {
  const text = JSON.stringify({
    uid: metadata.uid,
    generation: metadata.generation,
    scheduler,
    doomedUpTo,
    heldAt,
    queue,
    groups: entries(groups, (group) => [
      group.state,
      group.revision,
      entries(group.instances, ({ state, revision, role }) => [state, revision, role]),
    ]),
  });
  return { annotations: { [ROSTER_ANNOTATION]: text } };
}

type StoredGroups = z.output<typeof storedRoster>['groups'];

/** There is room for a full fleet that is leaving, and another that replaces it. */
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
        ordinalsIn(ordinals).map((ordinal) => ({ ...emptyInstance(role, ordinal), state, revision })),
      );
      return { ...newGroup(ordinal, revision, instances), state };
    }),
  );
}

/**
 * A roster that is missing, damaged, another object's or older than the status, as when an exported manifest is applied again, reads
 * as empty. Nothing restarts for that: the groups are then taken from their pods, as in a takeover.
 */
export function readRoster(serving: ModelServing): Roster {
  const stored = storedRoster.safeParse(parseJson(annotationOf(serving, ROSTER_ANNOTATION))).data;
  if (!stored || !isPlausible(stored.groups)) return { groups: [] };
  const { uid, generation, heldAt } = stored;
  if (uid === serving.metadata.uid)
    return generation < (serving.status?.observedGeneration ?? 0)
      ? { groups: [] }
      : { ...stored, groups: expand(stored.groups) };
  if (restoreNameOf(serving) === undefined) return { groups: [] };
  // A restore counts generations from 1 again. It keeps the revisions, and a pod that it left out was not lost.
  const groups = expand(stored.groups)
    .filter(isStaying)
    .map(({ ordinal, revision, instances }) =>
      newGroup(
        ordinal,
        revision,
        instances.filter(isStaying).map((each) => ({ ...each, state: 'forming' })),
      ),
    );
  return { groups, queue: stored.queue, heldAt: heldAt === generation ? 1 : undefined };
}
