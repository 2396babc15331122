// What a job must remember. `kubectl replace` drops its annotations, so its ConfigMap has them too.
import type * as z from 'zod';
import { type Action, annotate } from '../../model/actions.ts';
import { configMaps } from '../../model/core-kinds.ts';
import { parseJson } from '../../model/json.ts';
import { annotationOf, type Labels } from '../../model/objects.ts';
import { isOwnedBy } from '../../model/ownership.ts';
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
