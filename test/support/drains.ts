// Workloads that ask for protection from drains, and a stand-in for the eviction API to use in a `Simulation`.
import { pods } from '../../src/api/core-kinds.ts';
import { budgets } from '../../src/common/drains/budgets.ts';
import { isAvailable, isReady } from '../../src/common/pods/state.ts';
import { selects } from '../../src/inspect/diff/drain/evictions.ts';
import { FAMILIES } from '../../src/operator/families.ts';
import { Simulation } from '../../src/simulate/simulation.ts';

export const keeping = (value) => ({
  namespace: 'default',
  annotations: { 'muster.dev/min-available': value },
});
export const unevictable = (value = 'true') => ({
  namespace: 'default',
  annotations: { 'muster.dev/do-not-evict': value },
});

const PLANNERS = {
  controllers: FAMILIES.flatMap((family) => family.controllers({ flags: {}, env: {} })),
  definitions: FAMILIES.flatMap((family) => family.definitions),
};

export class DrainSimulation extends Simulation {
  constructor(...manifests) {
    super({ ...PLANNERS, healthyAnswers: true, serves: ({ kind }) => kind !== 'Route' });
    this.edit(...manifests);
  }

  edit(...manifests) {
    this.now += 1000;
    for (const manifest of manifests) this.apply(manifest);
    this.settle();
  }

  get pods() {
    return this.store.list(pods);
  }
  get budgets() {
    return this.store.list(budgets);
  }
  pod = (pattern) => this.pods.find(({ metadata }) => metadata.name.match(pattern));

  /** The status that Kubernetes gives a budget with a whole number. */
  statusOf(budget) {
    const selected = this.pods.filter((pod) => selects(budget, pod));
    const [currentHealthy, desiredHealthy] = [selected.filter(isAvailable).length, budget.spec.minAvailable];
    const disruptionsAllowed = Math.max(currentHealthy - desiredHealthy, 0);
    return { expectedPods: selected.length, currentHealthy, desiredHealthy, disruptionsAllowed };
  }

  /** Says whether the pod was evicted. The operator does not run. */
  evict(pod) {
    const [budget, second] = this.budgets.filter((each) => selects(each, pod));
    const isFree = !isReady(pod) && budget?.spec.unhealthyPodEvictionPolicy === 'AlwaysAllow';
    if (second || (budget && !isFree && this.statusOf(budget).disruptionsAllowed === 0)) return false;
    this.store.delete(pod);
    return true;
  }
}
