import { type Condition, whileTrue } from '../../api/conditions.ts';
import { type Cause, oneLine, withCause } from '../../plan/cause.ts';

/** The update for a condition that is present only while it has something to list. */
export function whileAny(reason: string, intro: string, list: string) {
  return whileTrue(list !== '' && { reason, message: oneLine(`${intro}: ${list}`) });
}

export function unsupported(fields: readonly string[]) {
  const intro = "these need TensorFusion's own controllers, and have no effect";
  return { UnsupportedFields: whileAny('NotPartOfMuster', intro, fields.join(', ')) };
}

/** A `report` that also fills in the fields which TensorFusion's CRD requires. */
export function reportWith<S extends { conditions?: Condition[] }>(required: S) {
  return ({ status }: { status?: S }, cause: Cause | undefined, now: number): S => ({
    ...required,
    ...status,
    conditions: withCause(status?.conditions, cause, now),
  });
}
