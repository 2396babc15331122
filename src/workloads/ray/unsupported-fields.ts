// A CRD from a newer KubeRay keeps fields that Muster's own would drop. They have no effect, so the resource says so.
import { type Condition, findCondition, setConditions, whileTrue } from '../../api/conditions.ts';
import type { ResourceDefinition } from '../../api/crd.ts';
import { isTerminating, type KubeObject } from '../../api/objects.ts';
import { fieldPath, parseSpec } from '../../api/schema.ts';
import { isObject, valueAt } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { listSome, oneLine } from '../../plan/cause.ts';
import { type Controller, warningEvent } from '../../plan/controller.ts';
import { rayJobs } from './job/api.ts';

const UNSUPPORTED_FIELDS = 'UnsupportedFields';
/** KubeRay 1.8 has this field, and makes no standby head either. */
const STANDBY_HEAD = 'activePassiveHeadOptions';

type Reporting = KubeObject & { spec?: unknown; status?: { conditions?: Condition[] } };

/** As a typed client or a CRD's default leaves a field that nobody set. */
const asksForNothing = (value: unknown) => !value || (Array.isArray(value) && value.length === 0);

/** What parsing dropped. It returns Kubernetes' own types as they are, and their fields reach the pods. */
function* unsupported(stored: unknown, parsed: unknown, path: (string | number)[]): Iterable<string> {
  if (stored === parsed) return;
  if (parsed === undefined) {
    if (!asksForNothing(stored)) yield fieldPath(path);
  } else if (Array.isArray(stored) && Array.isArray(parsed)) {
    for (const [index, item] of stored.entries()) yield* unsupported(item, parsed[index], [...path, index]);
  } else if (isObject(stored)) {
    if (path.at(-1) === STANDBY_HEAD && stored.enabled) yield fieldPath([...path, 'enabled']);
    for (const [key, field] of Object.entries(stored))
      yield* unsupported(field, valueAt(parsed, [key]), [...path, key]);
  }
}

/** The controller, also reporting such fields in a Warning Event and, where the kind has conditions, in one of those. */
export function withUnsupportedFields(
  controller: Controller,
  definitions: readonly ResourceDefinition[],
): Controller {
  const schema = definitions.find(({ kind }) => kind === controller.kind)?.versions[0]?.spec;
  if (!schema) throw new Error(`${controller.kind.kind} has no definition`);
  const fieldsOf = memoize((stored: object) => [
    ...unsupported(stored, parseSpec(schema, stored).spec ?? stored, ['spec']),
  ]);
  return {
    ...controller,
    plan(resource: Reporting, seen, notes) {
      const plan = controller.plan(resource, seen, notes);
      const fields = isObject(resource.spec) ? fieldsOf(resource.spec) : [];
      const reported = findCondition(resource.status?.conditions, UNSUPPORTED_FIELDS);
      if ((fields.length === 0 && !reported) || isTerminating(resource)) return plan;

      const message = oneLine(`Muster does not support these, so they have no effect: ${listSome(fields)}`);
      const isNews = fields.length > 0 && reported?.message !== message;
      const warns = isNews && !controller.summarize?.(resource).outcome;
      const events = [...(plan.events ?? []), ...(warns ? [warningEvent(UNSUPPORTED_FIELDS, message)] : [])];
      if (controller.kind === rayJobs) return { ...plan, events };
      const status = (plan.status as Reporting['status']) ?? resource.status;
      const update = whileTrue(fields.length > 0 && { reason: 'NoEffect', message });
      const conditions = setConditions(status?.conditions, { [UNSUPPORTED_FIELDS]: update }, seen.now);
      return { ...plan, events, status: { ...status, conditions } };
    },
  };
}
