import type { INodeSelector, INodeSelectorRequirement } from 'kubernetes-models/v1';
import type { Node } from '../../../api/core-kinds.ts';
import type { Validator } from '../../../common/validation.ts';

const integer = (text: string | undefined) => (/^[+-]?\d+$/.test(text ?? '') ? Number(text) : Number.NaN);

export function matches(
  { operator, values = [] }: { operator: string; values?: string[] },
  actual: string | undefined,
): boolean {
  if (operator === 'In') return actual !== undefined && values.includes(actual);
  if (operator === 'NotIn') return actual === undefined || !values.includes(actual);
  if (operator === 'Exists') return actual !== undefined;
  if (operator === 'DoesNotExist') return actual === undefined;
  if (operator === 'Gt') return integer(actual) > integer(values[0]);
  return operator === 'Lt' && integer(actual) < integer(values[0]);
}

/** As the scheduler reads one: any term, all of its requirements, and an empty term matches nothing. */
export function selects(selector: INodeSelector | undefined, { metadata }: Node): boolean {
  const labels = new Map(Object.entries(metadata.labels ?? {}));
  return (selector?.nodeSelectorTerms ?? []).some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((each) => matches(each, labels.get(each.key))) &&
      matchFields.every((each) => matches(each, metadata.name)),
  );
}

function checkRequirement(v: Validator, { operator, values = [] }: INodeSelectorRequirement): void {
  if (operator === 'In' || operator === 'NotIn') {
    if (values.length === 0) v.add('values', `${operator} needs at least one`);
  } else if (operator === 'Exists' || operator === 'DoesNotExist') {
    if (values.length > 0) v.add('values', `${operator} takes none`);
  } else if (operator === 'Gt' || operator === 'Lt') {
    if (values.length !== 1 || Number.isNaN(integer(values[0])))
      v.add('values', `${operator} needs one whole number`);
  } else v.add('operator', 'must be In, NotIn, Exists, DoesNotExist, Gt or Lt');
}

/** A faulty selector would match nothing, and so empty the pool. */
export function checkSelector(v: Validator, selector: INodeSelector | undefined): void {
  for (const [termIndex, term] of (selector?.nodeSelectorTerms ?? []).entries())
    for (const list of ['matchExpressions', 'matchFields'] as const)
      for (const [index, requirement] of (term[list] ?? []).entries()) {
        const at = v.at('nodeSelectorTerms', termIndex, list, index);
        if (list === 'matchFields' && requirement.key !== 'metadata.name')
          at.add('key', 'must be metadata.name');
        else checkRequirement(at, requirement);
      }
}
