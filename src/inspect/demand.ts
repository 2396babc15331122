import type { Pod } from '../api/objects.ts';
import { effectiveRequests, isGpuResource } from '../common/pods/requests.ts';
import { add, type Quantity, sumAmounts, toNumber, ZERO } from '../lib/quantity.ts';
import type { Claims } from './claims.ts';

/** What some pods ask of the scheduler: cores, bytes and devices. */
export interface Demand {
  pods: number;
  cpu: number;
  memory: number;
  gpus: number;
}

export function demandOf(pods: readonly Pod[], claims: Claims): Demand {
  const amounts = sumAmounts(pods.map(({ spec }) => effectiveRequests(spec)));
  const gpus = [...amounts].reduce<Quantity>(
    (sum, [name, each]) => (isGpuResource(name) ? add(sum, each) : sum),
    ZERO,
  );
  const amount = (name: string) => toNumber(amounts.get(name) ?? ZERO);
  return {
    pods: pods.length,
    cpu: amount('cpu'),
    memory: Math.round(amount('memory')),
    gpus: toNumber(gpus) + claims.gpusOf(pods).gpus,
  };
}
