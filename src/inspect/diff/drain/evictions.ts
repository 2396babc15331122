// What the eviction API would answer for each pod of a drain, going by the budgets' present status.
import { findCondition } from '../../../api/conditions.ts';
import { hasLabels, isTerminating, labelOf, type Pod } from '../../../api/objects.ts';
import type { Budget } from '../../../common/drains/budgets.ts';
import { isFinished, isReady } from '../../../common/pods/state.ts';

export interface Refused {
  /** More than one is itself the reason: Kubernetes then evicts nothing. */
  budgets: Budget[];
  /** It passes once pods that were evicted, or are not ready, are ready elsewhere. */
  passes: boolean;
}

export function selects({ metadata, spec }: Budget, pod: Pod): boolean {
  if (!spec?.selector || metadata.namespace !== pod.metadata.namespace) return false;
  const { matchLabels = {}, matchExpressions = [] } = spec.selector;
  return (
    hasLabels(pod, matchLabels) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const value = labelOf(pod, key);
      const matches = value !== undefined && (operator.endsWith('In') ? values.includes(value) : true);
      return matches === (operator === 'In' || operator === 'Exists');
    })
  );
}

/** Why Kubernetes cannot work a budget out, as for a percentage of pods whose owner has no scale. */
export function syncFailureOf({ status }: Budget): string | undefined {
  const condition = findCondition(status?.conditions, 'DisruptionAllowed');
  return condition?.reason === 'SyncFailed' ? condition.message : undefined;
}

/** Whether it would allow an eviction if all its pods were ready. */
export function hasSlack(budget: Budget): boolean {
  const { expectedPods = 0, desiredHealthy = 0 } = budget.status ?? {};
  return !syncFailureOf(budget) && expectedPods > desiredHealthy;
}

function allowsUnready({ spec, status }: Budget): boolean {
  const { currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  const isMet = desiredHealthy > 0 && currentHealthy >= desiredHealthy;
  return isMet || spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow';
}

/** Evicts pods one after another, before any is replaced. */
export class Evictions {
  readonly #left: Map<Budget, number>;
  readonly #hasSlack: (budget: Budget) => boolean;

  constructor(budgets: readonly Budget[], canPass = hasSlack) {
    this.#left = new Map(budgets.map((budget) => [budget, budget.status?.disruptionsAllowed ?? 0]));
    this.#hasSlack = canPass;
  }

  /** `ignored` is a budget that will no longer select the pod. Undefined if the pod is evicted. */
  evict(pod: Pod, ignored?: (budget: Budget) => boolean): Refused | undefined {
    if (isFinished(pod) || isTerminating(pod) || pod.status?.phase === 'Pending') return undefined;
    const budgets = [...this.#left.keys()].filter((each) => selects(each, pod) && !ignored?.(each));
    const [budget] = budgets;
    if (!budget) return undefined;
    if (budgets.length > 1) return { budgets, passes: false };
    if (!isReady(pod) && allowsUnready(budget)) return undefined;
    const left = this.#left.get(budget) ?? 0;
    if (left <= 0) return { budgets, passes: this.#hasSlack(budget) };
    this.#left.set(budget, left - 1);
    return undefined;
  }
}
