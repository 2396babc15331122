// PodDisruptionBudgets. They count pods, and these kinds have no scale to count against, so each has a whole number.
import type { IPodDisruptionBudget } from 'kubernetes-models/policy/v1';
import { kindOf } from '../../api/kind.ts';
import { compareText, type Draft, type Labels, type Stored } from '../../api/objects.ts';
import type { Replica, Replicas } from './rules.ts';

export type Budget = Stored<IPodDisruptionBudget>;

export const budgets = kindOf<Budget>('policy/v1', 'PodDisruptionBudget');

/** Allows no eviction while there are at most `count` such pods, whether they are ready or not. */
export function noEvictions(name: string, labels: Labels, count: number): Draft<Budget> {
  return { metadata: { name }, spec: { selector: { matchLabels: labels }, minAvailable: count } };
}

/** A pod that is not ready serves nothing, and would hold up the repair of its node. */
export function whileReady(budget: Draft<Budget>): Draft<Budget> {
  return { ...budget, spec: { ...budget.spec, unhealthyPodEvictionPolicy: 'AlwaysAllow' } };
}

/**
 * Keeps `least` replicas whole. Each evicted pod may break another replica, so the budget lets as many pods go as there
 * are replicas to spare:
 *
 *   minAvailable = least + the sum, over the selected replicas, of all their pods but one
 *
 * That holds however old the budget is, so it also does while the operator is down. Once enough others are whole, a
 * broken replica is left out: its other pods may then go, and do not count against the rest.
 *
 * `leaving` has the UIDs of pods that are about to be deleted, which the budget would still count as ready.
 */
export function servingBudget(set: Replicas, least: number, leaving: ReadonlySet<string>): Draft<Budget> {
  const isLeaving = ({ pods }: Replica) => pods.some(({ metadata }) => leaving.has(metadata.uid));
  const serves = (replica: Replica) => replica.isWhole && !isLeaving(replica);
  const hasEnough = set.replicas.filter(serves).length >= least;
  const leftOut: string[] = [];
  let minAvailable = least;
  for (const replica of set.replicas) {
    if (hasEnough && replica.name && replica.size > 1 && !serves(replica)) leftOut.push(replica.name);
    else minAvailable += Math.max(replica.size - 1, 0) + Number(replica.isWhole && isLeaving(replica));
  }
  const others = { key: set.replicaLabel, operator: 'NotIn', values: leftOut.sort(compareText) };
  const selector = { matchLabels: set.labels, ...(leftOut.length > 0 && { matchExpressions: [others] }) };
  return whileReady({ metadata: { name: set.name }, spec: { selector, minAvailable } });
}
