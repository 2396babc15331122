import type { Container, PodSpec } from '../../api/objects.ts';
import { type Amounts, maxAmounts, parseAmounts, sumAmounts } from '../../lib/quantity.ts';

/** A resource with a limit and no request is requested at its limit, which is how GPUs are usually asked for. */
export function containerRequests({ resources }: Pick<Container, 'resources'>): Amounts {
  return parseAmounts({ ...resources?.limits, ...resources?.requests });
}

/** What the scheduler charges for one pod. */
export function effectiveRequests(spec: PodSpec): Amounts {
  let sidecars: Amounts = new Map();
  const whileStarting: Amounts[] = [];
  for (const container of spec.initContainers ?? []) {
    const running = sumAmounts([sidecars, containerRequests(container)]);
    whileStarting.push(running);
    if (container.restartPolicy === 'Always') sidecars = running;
  }
  const whileRunning = sumAmounts([...spec.containers.map(containerRequests), sidecars]);
  // A pod-level request replaces the containers' figure; a pod-level limit stands in only where they have none.
  const requested = new Map([
    ...parseAmounts(spec.resources?.limits),
    ...maxAmounts([whileRunning, ...whileStarting]),
    ...parseAmounts(spec.resources?.requests),
  ]);
  return sumAmounts([requested, parseAmounts(spec.overhead)]);
}

/** Any vendor's whole GPU, or a slice of an NVIDIA one. */
export function isGpuResource(name: string): boolean {
  return name.endsWith('gpu') || /^nvidia\.com\/mig-\d+g\.\d+gb$/.test(name);
}
