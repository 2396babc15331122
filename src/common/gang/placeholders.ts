// YuniKorn holds room with placeholder pods, which must land where the real ones may. Given the real pods' labels they
// would get their Services' traffic, and anti-affinity would keep each real pod off its own placeholder's node. So they
// get those labels under other keys, and the rules that select the gang's own pods are rewritten to match.
import type { IPodAffinityTerm, IPodAntiAffinity } from 'kubernetes-models/v1';
import { specHash } from '../../api/hash.ts';
import type { Labels } from '../../api/objects.ts';
import { formatAmounts } from '../../lib/quantity.ts';
import { effectiveRequests } from '../pods/requests.ts';
import type { Gang, GangRole } from './gang.ts';

interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}
type Rule = Pick<IPodAffinityTerm, 'labelSelector' | 'matchLabelKeys' | 'mismatchLabelKeys'>;

/** On the real pods. It lets a placeholder avoid every pod that they avoid, except for themselves. */
export const GANG_LABEL = 'muster.dev/gang-id';
export const gangLabelOf = ({ name }: Gang): string => specHash(name);

const placeholderKey = (key: string) => `muster.dev/placeholder-${specHash(key)}`;
const labelsOf = ({ metadata }: GangRole) => new Map(Object.entries(metadata?.labels ?? {}));

function holds({ key, operator, values = [] }: Requirement, labels: ReadonlyMap<string, string>): boolean {
  if (operator === 'Exists' || operator === 'DoesNotExist')
    return labels.has(key) === (operator === 'Exists');
  return values.some((value) => value === labels.get(key)) === (operator === 'In');
}

/** All that a rule asks of other pods. Undefined if that depends on a label that differs among the role's pods. */
function requirementsOf(rule: Rule, labels: ReadonlyMap<string, string>): Requirement[] | undefined {
  const { labelSelector: { matchLabels = {}, matchExpressions = [] } = {} } = rule;
  const { matchLabelKeys = [], mismatchLabelKeys = [] } = rule;
  if (![...matchLabelKeys, ...mismatchLabelKeys].every((key) => labels.has(key))) return undefined;
  const like = (operator: string) => (key: string) => ({ key, operator, values: [labels.get(key) ?? ''] });
  return [
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    ...matchExpressions,
    ...matchLabelKeys.map(like('In')),
    ...mismatchLabelKeys.map(like('NotIn')),
  ];
}

function mapTerms(terms: IPodAntiAffinity | undefined, map: (term: IPodAffinityTerm) => IPodAffinityTerm[]) {
  return (
    terms && {
      requiredDuringSchedulingIgnoredDuringExecution:
        terms.requiredDuringSchedulingIgnoredDuringExecution?.flatMap(map),
      preferredDuringSchedulingIgnoredDuringExecution:
        terms.preferredDuringSchedulingIgnoredDuringExecution?.flatMap(({ weight, podAffinityTerm }) =>
          map(podAffinityTerm).map((term) => ({ weight, podAffinityTerm: term })),
        ),
    }
  );
}

/** The value of the annotation `yunikorn.apache.org/task-groups`. */
export function taskGroupsOf(gang: Gang) {
  const roles = gang.roles.filter(({ count }) => count > 0);
  const allLabels = roles.map(labelsOf);
  const selectedKeys = new Set<string>();
  const notOurs = { key: GANG_LABEL, operator: 'NotIn', values: [gangLabelOf(gang)] };

  function rewrite<T extends Rule>(rule: T, role: GangRole, { avoids = false } = {}): T[] {
    if (!rule.labelSelector) return [rule];
    const requirements = requirementsOf(rule, labelsOf(role));
    if (!requirements) return [];
    const selecting = (matchExpressions: Requirement[]): T => ({
      ...rule,
      labelSelector: { matchExpressions },
      matchLabelKeys: undefined,
      mismatchLabelKeys: undefined,
    });
    if (!allLabels.some((labels) => requirements.every((each) => holds(each, labels))))
      return [selecting(requirements)];
    for (const { key } of requirements) selectedKeys.add(key);
    const ofPlaceholders = requirements.map((each) => ({ ...each, key: placeholderKey(each.key) }));
    // A real pod has none of the other keys, which is all that NotIn and DoesNotExist ask.
    const own = selecting([...ofPlaceholders, { key: GANG_LABEL, operator: 'DoesNotExist' }]);
    return avoids ? [own, selecting([...requirements, notOurs])] : [own];
  }

  const rules = roles.map((role) => {
    const { nodeSelector, tolerations, affinity, topologySpreadConstraints } = role.spec;
    return {
      nodeSelector,
      tolerations,
      affinity: affinity && {
        nodeAffinity: affinity.nodeAffinity,
        podAffinity: mapTerms(affinity.podAffinity, (term) => rewrite(term, role)),
        podAntiAffinity: mapTerms(affinity.podAntiAffinity, (term) => rewrite(term, role, { avoids: true })),
      },
      topologySpreadConstraints: topologySpreadConstraints?.flatMap((rule) => rewrite(rule, role)),
    };
  });
  return roles.map((role, index) => {
    const selected = [...labelsOf(role)].filter(([key]) => selectedKeys.has(key));
    const labels: Labels = Object.fromEntries(selected.map(([key, value]) => [placeholderKey(key), value]));
    return {
      name: role.name,
      minMember: role.count,
      minResource: formatAmounts(effectiveRequests(role.spec)),
      labels: selected.length > 0 ? labels : undefined,
      ...rules[index],
    };
  });
}
