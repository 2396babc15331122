import { type Condition, findCondition, STALLED, whileTrue } from '../../api/conditions.ts';
import { type Cause, oneLine, stuck, withCause } from '../../plan/cause.ts';

type WithConditions = { conditions?: Condition[] };

/** Why a node or a workload says that it is stuck. */
export function stalledCause(status: WithConditions | undefined): Cause | undefined {
  const condition = findCondition(status?.conditions, STALLED);
  return condition && stuck(condition.reason, condition.message);
}

/** The update for a condition that is present only while it has something to list. */
export function whileAny(reason: string, intro: string, list: string) {
  return whileTrue(list !== '' && { reason, message: oneLine(`${intro}: ${list}`) });
}

export function unsupported(fields: readonly string[]) {
  const intro = "these need TensorFusion's own controllers, and have no effect";
  return { UnsupportedFields: whileAny('NotPartOfMuster', intro, fields.join(', ')) };
}

/** A `report` that also fills in the fields which TensorFusion's CRD requires. */
export function reportWith<S extends WithConditions>(required: S) {
  return ({ status }: { status?: S }, cause: Cause | undefined, now: number): S => ({
    ...required,
    ...status,
    conditions: withCause(status?.conditions, cause, now),
  });
}
