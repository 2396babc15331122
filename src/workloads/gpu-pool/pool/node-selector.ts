import type { INodeSelector, INodeSelectorRequirement } from 'kubernetes-models/v1';
import type { Node } from '../../../api/core-kinds.ts';
import type { Problem } from '../../../api/objects.ts';

const integer = (text: string | undefined) => (/^[+-]?\d+$/.test(text ?? '') ? Number(text) : Number.NaN);

function holdsFor({ operator, values = [] }: INodeSelectorRequirement, actual: string | undefined): boolean {
  switch (operator) {
    case 'In':
      return actual !== undefined && values.includes(actual);
    case 'NotIn':
      return actual === undefined || !values.includes(actual);
    case 'Exists':
      return actual !== undefined;
    case 'DoesNotExist':
      return actual === undefined;
    case 'Gt':
      return integer(actual) > integer(values[0]);
    case 'Lt':
      return integer(actual) < integer(values[0]);
    default:
      return false;
  }
}

/** As the scheduler reads one: any term, all of its requirements, and an empty term matches nothing. */
export function selects(selector: INodeSelector | undefined, { metadata }: Node): boolean {
  const labels = new Map(Object.entries(metadata.labels ?? {}));
  return (selector?.nodeSelectorTerms ?? []).some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((each) => holdsFor(each, labels.get(each.key))) &&
      matchFields.every((each) => holdsFor(each, metadata.name)),
  );
}

function faultOf({ operator, values = [] }: INodeSelectorRequirement): Problem | undefined {
  const unless = (fine: boolean, message: string) => (fine ? undefined : { field: 'values', message });
  if (operator === 'In' || operator === 'NotIn')
    return unless(values.length > 0, `${operator} needs at least one`);
  if (operator === 'Exists' || operator === 'DoesNotExist')
    return unless(values.length === 0, `${operator} takes none`);
  if (operator === 'Gt' || operator === 'Lt')
    return unless(
      values.length === 1 && !Number.isNaN(integer(values[0])),
      `${operator} needs one whole number`,
    );
  return { field: 'operator', message: 'must be In, NotIn, Exists, DoesNotExist, Gt or Lt' };
}

/** A faulty selector would match nothing, and so empty the pool. */
export function selectorProblems(selector: INodeSelector | undefined): Problem[] {
  return (selector?.nodeSelectorTerms ?? []).flatMap((term, termIndex) =>
    (['matchExpressions', 'matchFields'] as const).flatMap((list) =>
      (term[list] ?? []).flatMap((requirement, index) => {
        const unknownField = list === 'matchFields' && requirement.key !== 'metadata.name';
        const fault = unknownField
          ? { field: 'key', message: 'must be metadata.name' }
          : faultOf(requirement);
        const path = `spec.nodeManagerConfig.nodeSelector.nodeSelectorTerms[${termIndex}].${list}[${index}]`;
        return fault ? [{ ...fault, field: `${path}.${fault.field}` }] : [];
      }),
    ),
  );
}
