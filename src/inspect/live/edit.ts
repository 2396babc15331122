// What `kubectl apply` would store, found by a dry run.
import type { Kind } from '../../api/kind.ts';
import { annotationOf, type KubeObject, LAST_APPLIED } from '../../api/objects.ts';
import { pathOf } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import {
  applyMergePatch,
  isObject,
  type JsonObject,
  parseJson,
  replacement,
  sameJson,
} from '../../lib/json.ts';
import { schemaFor, withDefaults } from '../../simulate/defaults.ts';
import type { Manifest } from '../../simulate/store.ts';
import type { World } from './world.ts';

export interface ApplyOptions {
  serverSide?: boolean;
  fieldManager?: string;
  forceConflicts?: boolean;
}

export type Edit = { stored: Manifest; isGuessed: boolean; refusal?: undefined } | { refusal: string };

function lastApplied(live: KubeObject): JsonObject {
  const { spec, metadata } = (parseJson(annotationOf(live, LAST_APPLIED)) ?? {}) as Partial<Manifest>;
  return { spec, metadata: { labels: metadata?.labels ?? {}, annotations: metadata?.annotations ?? {} } };
}

/** kubectl's three-way merge: the file's fields, and null for those that only the last applied file had. */
function patchFor(
  live: KubeObject,
  { spec, metadata: { labels = {}, annotations = {} } }: Manifest,
): unknown {
  return replacement(lastApplied(live), { spec, metadata: { labels, annotations } });
}

/** A user who may only read gets the same merge made here, without the server's rules and webhooks. */
export async function dryRun(
  manifest: Manifest,
  live: KubeObject | undefined,
  kind: Kind,
  world: World,
  options: ApplyOptions,
): Promise<Edit> {
  const { name = '', namespace } = manifest.metadata;
  const query = { dryRun: 'All', fieldValidation: 'Strict' };
  const path = pathOf(kind, { name, namespace });
  const patch = (type: string, body: unknown, more = {}) =>
    world.client.json<Manifest>({
      method: 'PATCH',
      path,
      query: { ...query, ...more },
      headers: { 'content-type': type },
      body: JSON.stringify(body),
    });
  const send = () => {
    const { serverSide, fieldManager = 'kubectl', forceConflicts: force } = options;
    if (serverSide) return patch('application/apply-patch+yaml', manifest, { fieldManager, force });
    return live
      ? patch('application/merge-patch+json', patchFor(live, manifest))
      : world.client.create(kind, manifest, query);
  };
  try {
    return { stored: await send(), isGuessed: false };
  } catch (error) {
    if (!hasStatus(error, 400, 403, 404, 409, 422)) throw error;
    // The namespace may be in the same files.
    const isBeyondUs = error.status === 404 || /cannot (patch|create) resource/.test(error.message);
    if (!isBeyondUs) return { refusal: error.message };
    const merged = live ? applyMergePatch(live, patchFor(live, manifest)) : manifest;
    return {
      stored: withDefaults(merged, schemaFor(manifest, world.planners.definitions)) as Manifest,
      isGuessed: true,
    };
  }
}

export interface FieldChange {
  field: string;
  from?: string;
  to?: string;
}

/** A value is shown only where it cannot be a password: not in env, commands, scripts or configuration. */
const SHOWN_TEXT =
  /(\.(image|imagePullPolicy|restartPolicy|type|schedule|timeZone|rayVersion|name|groupName|schedulerName)|\.(requests|limits|labels|nodeSelector)\..*|Policy)$/;

function shown(value: unknown, field: string): string | undefined {
  if (value === undefined) return undefined;
  const isShown =
    typeof value === 'string' ? SHOWN_TEXT.test(field) && value.length <= 120 : typeof value !== 'object';
  return isShown ? String(value as string | number | boolean) : '…';
}

export function fieldChanges(before: unknown, after: unknown, field: string): FieldChange[] {
  if (sameJson(before, after) || field.endsWith(LAST_APPLIED)) return [];
  if (Array.isArray(before) && Array.isArray(after)) {
    const length = Math.max(before.length, after.length);
    return Array.from({ length }, (_, index) =>
      fieldChanges(before[index], after[index], `${field}[${index}]`),
    ).flat();
  }
  const [from = {}, to = {}] = [before, after];
  const isWhole = (before === undefined || after === undefined) && !field.startsWith('metadata');
  if (isWhole || !isObject(from) || !isObject(to))
    return [{ field, from: shown(before, field), to: shown(after, field) }];
  const keys = new Set([...Object.keys(from), ...Object.keys(to)]);
  return [...keys].flatMap((key) => fieldChanges(from[key], to[key], `${field}.${key}`));
}
