import type { PodTemplate } from '../../../api/objects.ts';
import { containerRequests, isGpuResource } from '../../../common/pods/requests.ts';
import { add, type Amounts, formatQuantity, scaleAmounts, sumAmounts, ZERO } from '../../../lib/quantity.ts';
import { containersOf, wantedPods, wantedWorkers } from './groups.ts';
import { MAX_INT32, type RayClusterSpec, type RayClusterStatus } from './schema.ts';

function requestsOf(template: PodTemplate): Amounts {
  return sumAmounts(containersOf(template).map(containerRequests));
}

/** The status fields that only add up the spec. A count of zero is left out. */
export function desiredTotals(spec: RayClusterSpec): RayClusterStatus {
  const groups = (spec.workerGroupSpecs ?? []).filter(({ suspend }) => !suspend);
  const podsAt = (bound: 'minReplicas' | 'maxReplicas') => {
    const sum = groups.reduce((pods, group) => pods + group[bound] * group.numOfHosts, 0);
    return Math.min(sum, MAX_INT32) || undefined;
  };
  const requested = sumAmounts([
    requestsOf(spec.headGroupSpec.template),
    ...groups.map((group) => scaleAmounts(requestsOf(group.template), wantedPods(group))),
  ]);
  const total = (counts: (name: string) => boolean) =>
    formatQuantity(
      [...requested].reduce((sum, [name, amount]) => (counts(name) ? add(sum, amount) : sum), ZERO),
    );
  return {
    desiredWorkerReplicas: wantedWorkers(spec) || undefined,
    minWorkerReplicas: podsAt('minReplicas'),
    maxWorkerReplicas: podsAt('maxReplicas'),
    desiredCPU: total((name) => name === 'cpu'),
    desiredMemory: total((name) => name === 'memory'),
    desiredGPU: total(isGpuResource),
    desiredTPU: total((name) => name === 'google.com/tpu'),
  };
}
