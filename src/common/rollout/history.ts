// A workload's numbered revisions. They are kept in an annotation on the workload itself, so that only those who may
// read its spec can read its earlier ones, and so that the first is saved by a write that is made anyway.
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import * as z from 'zod';
import { specHash } from '../../api/hash.ts';
import { annotationOf, type KubeObject } from '../../api/objects.ts';
import { isObject, type JsonObject, parseJson } from '../../lib/json.ts';
import { timestamp } from '../../lib/time.ts';
import { oneLine } from '../../plan/cause.ts';
import type { Rollout } from '../../plan/rollout.ts';
import { REVISIONS } from '../../plan/stored-state.ts';
import { jsonAnnotation } from '../annotations.ts';
import { CHANGE_CAUSE } from './settings.ts';

/** Anybody who may edit the workload may write the annotation, so what it unpacks to is bounded. */
const MAX_UNPACKED_BYTES = 4 * 2 ** 20;
const MAX_CHANGE_CAUSE = 200;

const revisionSchema = z.object({
  number: z.int().positive(),
  hash: z.string(),
  createdAt: z.string(),
  /** The workload's, when this became its spec. */
  generation: z.number(),
  changeCause: z.string().optional(),
  /** It was once rolled out in full, and ready. */
  completed: z.boolean().optional(),
  /** Its content was too large to keep. */
  omitted: z.boolean().optional(),
});

const historySchema = z.object({
  /** Oldest first. The last is the current one. */
  revisions: z.array(revisionSchema).min(1).max(100),
  /** Each revision's content by its hash: JSON, in Brotli, in base64. Packed together, what they share is kept once. */
  contents: z.string(),
});

export type Revision = z.output<typeof revisionSchema>;
export type History = z.output<typeof historySchema>;
type Contents = Map<string, JsonObject>;

export const HISTORY = jsonAnnotation(REVISIONS, historySchema);

export const currentOf = ({ revisions }: History): Revision => revisions.at(-1) as Revision;

export function revisionHash(rollout: Rollout, resource: KubeObject): string {
  return specHash(rollout.identify(rollout.contentOf(resource)));
}

/** By hash. One that was too large to keep, or is damaged, is missing. */
export function unpack(history: History | undefined): Contents {
  if (!history?.contents) return new Map();
  try {
    const packed = Buffer.from(history.contents, 'base64');
    const all = parseJson(brotliDecompressSync(packed, { maxOutputLength: MAX_UNPACKED_BYTES }).toString());
    const entries = Object.entries(isObject(all) ? all : {});
    return new Map(entries.filter((entry): entry is [string, JsonObject] => isObject(entry[1])));
  } catch {
    return new Map();
  }
}

/** Undefined if it could not be unpacked again. */
function pack(revisions: readonly Revision[], contents: Contents): string | undefined {
  const kept = Object.fromEntries(revisions.map(({ hash }) => [hash, contents.get(hash)]));
  const json = Buffer.from(JSON.stringify(kept));
  if (json.length > MAX_UNPACKED_BYTES) return undefined;
  // The default quality takes a hundred times as long, and the default window takes megabytes for any input.
  const params = {
    [constants.BROTLI_PARAM_QUALITY]: 4,
    [constants.BROTLI_PARAM_LGWIN]: Math.max(Math.ceil(Math.log2(json.length)) + 1, 10),
  };
  return brotliCompressSync(json, { params }).toString('base64');
}

export const sizeOf = (history: History): number => Buffer.byteLength(JSON.stringify(history));

/** The newest earlier revision that completed goes last, since a run of bad releases must not push it out. */
function withoutOldest(revisions: readonly Revision[]): Revision[] {
  const lastGood = revisions.slice(0, -1).findLastIndex(({ completed }) => completed);
  return revisions.toSpliced(lastGood === 0 && revisions.length > 2 ? 1 : 0, 1);
}

export interface Bounds {
  /** Of earlier revisions. */
  limit: number;
  bytes: number;
}

function packWithin(all: Revision[], contents: Contents, { limit, bytes }: Bounds): History {
  let revisions = all;
  while (revisions.length > limit + 1) revisions = withoutOldest(revisions);
  for (; ; revisions = withoutOldest(revisions)) {
    const packed = pack(revisions, contents);
    if (packed && sizeOf({ revisions, contents: packed }) <= bytes) return { revisions, contents: packed };
    if (revisions.length === 1) return { revisions, contents: '' };
  }
}

function withCurrent(history: History, changes: Partial<Revision>): History {
  return { ...history, revisions: history.revisions.with(-1, { ...currentOf(history), ...changes }) };
}

/** Marks the current revision as completed, if the resource's status is about it and says so. */
export function withOutcome(history: History, rollout: Rollout, resource: KubeObject): History {
  const { completed, generation } = currentOf(history);
  if (completed || (rollout.observedGeneration(resource) ?? -1) < generation) return history;
  return rollout.progress(resource).state === 'Complete'
    ? withCurrent(history, { completed: true })
    : history;
}

/** The history whose current revision is the resource's spec. */
export function upToDate(
  before: History | undefined,
  rollout: Rollout,
  resource: KubeObject,
  { now, hash = revisionHash(rollout, resource), ...bounds }: Bounds & { now: number; hash?: string },
): History {
  const changeCause = oneLine(annotationOf(resource, CHANGE_CAUSE) ?? '', MAX_CHANGE_CAUSE) || undefined;
  const { generation = 0 } = resource.metadata;
  if (before && currentOf(before).hash === hash) {
    // A restore from backup starts the generations again.
    const since = Math.min(currentOf(before).generation, generation);
    const history = withCurrent(before, { changeCause, generation: since });
    const isTooLarge = history.contents !== '' && sizeOf(history) > bounds.bytes;
    const fits = history.revisions.length <= bounds.limit + 1 && !isTooLarge;
    return fits ? history : packWithin(history.revisions, unpack(history), bounds);
  }
  // Right after an edit, the status still says how the revision before it fared.
  const isEarlier = (rollout.observedGeneration(resource) ?? generation) < generation;
  const earlier = before && isEarlier ? withOutcome(before, rollout, resource) : before;
  const number = earlier ? currentOf(earlier).number + 1 : 1;
  const revision = { number, hash, createdAt: timestamp(now), generation, changeCause };
  const revisions = earlier?.revisions ?? [];
  const contents = unpack(earlier).set(hash, rollout.contentOf(resource));
  const history = packWithin([...revisions, revision], contents, bounds);
  if (history.contents) return history;
  // One that does not fit even alone must not push out those that do.
  contents.delete(hash);
  return packWithin([...revisions, { ...revision, omitted: true }], contents, bounds);
}
