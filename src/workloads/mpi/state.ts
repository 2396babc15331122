// What a job must remember. `kubectl replace` drops its annotations, so its ConfigMap has them too.
import type * as z from 'zod';
import { configMaps } from '../../api/core-kinds.ts';
import { annotationOf, isOwnedBy, type Labels } from '../../api/objects.ts';
import { parseJson } from '../../lib/json.ts';
import { type Action, annotate } from '../../plan/actions.ts';
import { configName } from './names.ts';
import type { Found } from './runtime.ts';

export const STATE = { retries: 'muster.dev/retries', attempt: 'muster.dev/attempt' };

function filesOf({ job, seen }: Found) {
  const live = seen.get(configMaps, configName(job));
  return live && isOwnedBy(live, job.owner) ? [live] : [];
}

/** Each copy that can be read, the job's own first. */
export function recall<T>(found: Found, key: string, schema: z.ZodType<T>): T[] {
  return [found.job.resource, ...filesOf(found)].flatMap(
    (holder) => schema.safeParse(parseJson(annotationOf(holder, key))).data ?? [],
  );
}

export function copyState(found: Found, state: Labels): Action[] {
  return filesOf(found).map((live) => annotate(configMaps, live, state));
}
