// What pods ask of the scheduler, including the GPUs that they claim through Dynamic Resource Allocation.
import type { Pod } from '../api/objects.ts';
import type { Claims } from '../common/gpus/claims.ts';
import { effectiveRequests, isGpuResource } from '../common/pods/requests.ts';
import { add, sumAmounts, toNumber, ZERO } from '../lib/quantity.ts';

export { CLAIM_KINDS, Claims, isAboutDevices } from '../common/gpus/claims.ts';

/** In cores, bytes and devices. */
export interface Demand {
  pods: number;
  cpu: number;
  memory: number;
  gpus: number;
}

export function demandOf(pods: readonly Pod[], claims: Claims): Demand {
  const amounts = sumAmounts(pods.map(({ spec }) => effectiveRequests(spec)));
  const gpus = [...amounts].reduce((sum, [name, each]) => (isGpuResource(name) ? add(sum, each) : sum), ZERO);
  const amount = (name: string) => toNumber(amounts.get(name) ?? ZERO);
  return {
    pods: pods.length,
    cpu: amount('cpu'),
    memory: Math.round(amount('memory')),
    gpus: toNumber(gpus) + claims.gpusOf(pods).gpus,
  };
}

/** Pods, CPU, memory and GPUs, as text. */
export function demandCells({ pods, cpu, memory, gpus }: Demand): string[] {
  const rounded = (value: number, digits: number) => String(Number(value.toFixed(digits)));
  const power = [4, 3, 2, 1].find((each) => memory >= 1024 ** each) ?? 0;
  const unit = ['', 'Ki', 'Mi', 'Gi', 'Ti'][power] ?? '';
  return [String(pods), rounded(cpu, 3), rounded(memory / 1024 ** power, 2) + unit, rounded(gpus, 2)];
}
