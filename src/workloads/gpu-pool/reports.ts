import {
  type Condition,
  findCondition,
  STALLED,
  withCondition,
  withoutCondition,
} from '../../api/conditions.ts';
import { type Cause, oneLine, stuck } from '../../plan/cause.ts';

/** Why a node or a workload says that it is stuck. */
export function stalledCause(status: { conditions?: Condition[] } | undefined): Cause | undefined {
  const condition = findCondition(status?.conditions, STALLED);
  return condition && stuck(condition.reason, condition.message);
}

/** A condition that is present, and true, only while there is something to tell. */
export function withNotice(
  conditions: readonly Condition[] | undefined,
  notice: { type: string; reason: string; about: readonly string[]; saying: string },
  now: number,
): Condition[] {
  const { type, reason, about, saying } = notice;
  if (about.length === 0) return withoutCondition(conditions, type);
  return withCondition(
    conditions,
    { type, status: true, reason, message: oneLine(`${saying}: ${about.join(', ')}`) },
    now,
  );
}

export function withUnsupported(
  conditions: readonly Condition[] | undefined,
  fields: readonly string[],
  now: number,
) {
  const saying = "these need TensorFusion's own controllers, and have no effect";
  return withNotice(
    conditions,
    { type: 'UnsupportedFields', reason: 'NotPartOfMuster', about: fields, saying },
    now,
  );
}
