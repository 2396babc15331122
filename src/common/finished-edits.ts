// A job that has ended never runs again, so an edit of its spec does nothing. This says so.
import * as z from 'zod';
import { canonical, specHash } from '../api/hash.ts';
import { isTerminating, type KubeObject } from '../api/objects.ts';
import { isObject, sameJson, valueAt } from '../lib/json.ts';
import { listSome } from '../plan/cause.ts';
import { type Controller, warningEvent } from '../plan/controller.ts';
import { mergePlans } from '../plan/merge.ts';
import { jsonAnnotation } from './annotations.ts';

/** A hash of each ignored field, as of the job's end or of the last edit since. */
const ENDED_WITH = jsonAnnotation(
  'muster.dev/ended-with',
  z.object({ generation: z.int().optional(), fields: z.record(z.string(), z.string()) }),
);

/** An object that has an honoured field in it is taken apart, and any other is one field. */
function* hashesIn(value: unknown, field: string, honoured: readonly string[]): Iterable<[string, string]> {
  if (honoured.includes(field)) return;
  if (!isObject(value) || !honoured.some((each) => each.startsWith(`${field}.`)))
    yield [field, specHash(value)];
  else for (const [key, inner] of Object.entries(value)) yield* hashesIn(inner, `${field}.${key}`, honoured);
}

/** `honoured` are the fields that still count after the end, such as `spec.ttlSecondsAfterFinished`. */
export function warnsOfIgnoredEdits<R extends KubeObject, Notes>(
  controller: Controller<R, Notes>,
  honoured: readonly string[],
): Controller<R, Notes> {
  return {
    ...controller,
    stateAnnotations: [...(controller.stateAnnotations ?? []), ENDED_WITH.key],
    plan(job, seen, notes) {
      const plan = controller.plan(job, seen, notes);
      const { generation, name } = job.metadata;
      const before = ENDED_WITH.read(job);
      const hasEnded = controller.summarize?.(job).outcome !== undefined;
      // A new CRD may add defaults, which is no edit, and leaves the generation alone.
      if (!hasEnded || isTerminating(job) || (before && before.generation === generation)) return plan;
      const fields = Object.fromEntries(hashesIn(canonical(valueAt(job, ['spec'])), 'spec', honoured));
      if (sameJson(fields, before?.fields)) return plan;
      const edited = Object.keys({ ...before?.fields, ...fields }).filter(
        (key) => before && before.fields[key] !== fields[key],
      );
      const message =
        `the job has ended, so the edit of ${listSome(edited)} has no effect; ` +
        `to run it again as it now is: muster rerun ${job.kind.toLowerCase()}/${name}`;
      return mergePlans<R, Notes>(plan, {
        commit: { annotations: ENDED_WITH.write({ generation, fields }) },
        events: edited.length > 0 ? [warningEvent('EditIgnored', message)] : [],
      });
    },
  };
}
